"""A run's metrics as TensorBoard events, where TensorBoard is installed."""

import importlib.util
import io
import time
from pathlib import Path

from hiddenranks._common import files
from hiddenranks.train.runs.metrics import Metrics


class EventLog:
    """Events are written with each checkpoint, so a resumed run neither repeats nor lacks any."""

    def __init__(self, folder: Path, steps: int) -> None:
        self._folder, self._logged = folder, steps
        self._path: Path | None = None

    def log(self, metrics: Metrics) -> None:
        if metrics.steps <= self._logged or importlib.util.find_spec("tensorboard") is None:
            return
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.compat.proto.summary_pb2 import Summary
        from tensorboard.summary.writer.record_writer import RecordWriter

        # Not `SummaryWriter`: its thread would answer a full disk with a traceback.
        data, began = io.BytesIO(), time.time() - metrics.seconds
        writer = RecordWriter(data)
        if self._path is None:
            writer.write(Event(wall_time=began, file_version="brain.Event:2").SerializeToString())
        for steps, seconds, scalars in metrics.scalars_after(self._logged):
            values = [Summary.Value(tag=tag, simple_value=each) for tag, each in scalars.items()]
            event = Event(wall_time=began + seconds, step=steps, summary=Summary(value=values))
            writer.write(event.SerializeToString())
        if self._path is None:  # A new file: a killed run's may end in half an event.
            self._folder.mkdir(exist_ok=True)
            self._path = self._folder / f"events.out.tfevents.{time.time():.0f}.{self._logged}"
            files.write(self._path, data.getvalue())
        else:
            with self._path.open("ab") as file:
                file.write(data.getvalue())
        self._logged = metrics.steps
