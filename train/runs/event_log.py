"""A run's metrics as TensorBoard events, where TensorBoard is installed."""

import importlib.util
import io
import time
from collections.abc import Iterator
from pathlib import Path

from hiddenranks._common import files
from hiddenranks.train.runs.metrics import COLUMNS, WINS, Metrics


class EventLog:
    """Events are written with each checkpoint, so a resumed run neither repeats nor lacks any."""

    def __init__(self, folder: Path, metrics: Metrics) -> None:
        """The rows that `metrics` has already are taken to be in earlier files."""
        self.folder, self._metrics, self._began_at = folder, metrics, metrics.steps
        self._rollouts, self._evaluations = metrics.rollouts.saved, metrics.evaluations.saved
        self._exact = metrics.exact.saved
        self._due = metrics.evaluation_due  # so one at the step where it began is still to come
        self._path: Path | None = None

    def _new_scalars(self) -> Iterator[tuple[float, float, dict[str, float]]]:
        metrics = self._metrics
        for steps, seconds, games, wins, *rest in metrics.rollouts.read(self._rollouts).tolist():
            if steps > self._began_at:
                tags = {
                    f"ppo/{name}": at for name, at in zip(COLUMNS[WINS + 1 :], rest, strict=True)
                }
                yield steps, seconds, tags | ({"score": wins / games} if games else {})
        for steps, seconds, index, score, *_ in metrics.evaluations.read(
            self._evaluations
        ).tolist():
            if steps > self._began_at or self._due:
                yield steps, seconds, {f"anchors/{metrics.opponents[int(index)]}": score}
        for steps, seconds, nash_conv in metrics.exact.read(self._exact).tolist():
            yield steps, seconds, {"nash_conv": nash_conv}

    def update(self) -> None:
        if importlib.util.find_spec("tensorboard") is None or not (new := [*self._new_scalars()]):
            return
        metrics = self._metrics
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.compat.proto.summary_pb2 import Summary
        from tensorboard.summary.writer.record_writer import RecordWriter

        # Not `SummaryWriter`: its thread would answer a full disk with a traceback.
        data, began = io.BytesIO(), time.time() - metrics.seconds
        writer = RecordWriter(data)
        if self._path is None:
            writer.write(Event(wall_time=began, file_version="brain.Event:2").SerializeToString())
        for steps, seconds, scalars in new:
            values = [Summary.Value(tag=tag, simple_value=each) for tag, each in scalars.items()]
            event = Event(wall_time=began + seconds, step=int(steps), summary=Summary(value=values))
            writer.write(event.SerializeToString())
        if self._path is None:  # A new file: a killed run's may end in half an event.
            self.folder.mkdir(exist_ok=True)
            self._path = self.folder / f"events.out.tfevents.{time.time():.0f}.{self._began_at}"
            files.write(self._path, data.getvalue())
        else:
            with self._path.open("ab") as file:
                file.write(data.getvalue())
        self._rollouts, self._evaluations = metrics.rollouts.saved, metrics.evaluations.saved
        self._exact = metrics.exact.saved
