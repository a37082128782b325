"""A run's metrics as TensorBoard events, where TensorBoard is installed."""

import importlib.util
import io
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hiddenranks._common import files
from hiddenranks.train.runs.metrics import Metrics


class _Scalars(NamedTuple):
    """The numbers of one event, by their tags."""

    steps: float
    seconds: float
    by_tag: dict[str, float]


class EventLog:
    """The file of TensorBoard events that this sitting of a run writes.

    Events are written with each checkpoint, so a resumed run neither repeats nor lacks any. The
    rows that `metrics` has already are taken to be in earlier files. A name with no slash of its
    own goes under `section`.
    """

    def __init__(self, folder: Path, metrics: Metrics, section: str) -> None:
        self._section = section
        self.folder = folder
        self._metrics = metrics
        self._began_at = metrics.steps
        self._began_with_evaluation_due = metrics.evaluation_due
        self._path: Path | None = None
        self._mark_written()

    def update(self) -> None:
        if importlib.util.find_spec("tensorboard") is None:
            return
        new = list(self._new_scalars())
        if not new:
            return
        data = self._encode(new)
        if self._path is None:  # A new file: a killed run's may end in half an event.
            self.folder.mkdir(exist_ok=True)
            self._path = self.folder / f"events.out.tfevents.{time.time():.0f}.{self._began_at}"
            files.write(self._path, data)
        else:
            with self._path.open("ab") as file:
                file.write(data)
        self._mark_written()

    def _mark_written(self) -> None:
        self._rollouts_written = self._metrics.rollouts.saved
        self._evaluations_written = self._metrics.evaluations.saved
        self._exact_written = self._metrics.exact.saved

    def _new_scalars(self) -> Iterator[_Scalars]:
        metrics = self._metrics
        for cells in metrics.rollouts.read(self._rollouts_written).tolist():
            row = dict(zip(metrics.rollouts.columns, cells, strict=True))
            if row["steps"] > self._began_at:
                yield _Scalars(row.pop("steps"), row.pop("seconds"), self._by_tag(row))
        evaluations = metrics.evaluations.read(self._evaluations_written)
        for steps, seconds, anchor, score, *_ in evaluations.tolist():
            if steps > self._began_at or self._began_with_evaluation_due:
                yield _Scalars(steps, seconds, {f"anchors/{metrics.opponents[int(anchor)]}": score})
        for steps, seconds, nash_conv in metrics.exact.read(self._exact_written).tolist():
            yield _Scalars(steps, seconds, {"nash_conv": nash_conv})

    def _by_tag(self, row: dict[str, float]) -> dict[str, float]:
        games = row.pop("games", 0)
        wins = row.pop("wins", 0)
        by_tag = {
            name if "/" in name else f"{self._section}/{name}": value
            for name, value in row.items()
            if not math.isnan(value)
        }
        return by_tag | {"score": wins / games} if games else by_tag

    def _encode(self, events: list[_Scalars]) -> bytes:
        """Not by `SummaryWriter`, whose thread would answer a full disk with a traceback."""
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.compat.proto.summary_pb2 import Summary
        from tensorboard.summary.writer.record_writer import RecordWriter

        began = time.time() - self._metrics.seconds
        data = io.BytesIO()
        writer = RecordWriter(data)
        if self._path is None:
            writer.write(Event(wall_time=began, file_version="brain.Event:2").SerializeToString())
        for steps, seconds, by_tag in events:
            values = [Summary.Value(tag=tag, simple_value=each) for tag, each in by_tag.items()]
            event = Event(wall_time=began + seconds, step=int(steps), summary=Summary(value=values))
            writer.write(event.SerializeToString())
        return data.getvalue()
