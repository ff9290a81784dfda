"""A run's TensorBoard events. Each is flushed, so a full disk fails the write that fills it."""

import contextlib
import secrets
import time
from pathlib import Path

from tf1_mnist.tf_compat.imports import Graph, tf
from tf1_mnist.training.history import History

PREFIX = "events.out.tfevents."


def create_file_name() -> str:
    """Create a unique name that TensorBoard recognizes."""
    return f"{PREFIX}{int(time.time())}.{secrets.token_hex(4)}"


class EventFile:
    """An event file that starts with `graph` and continues after step `steps_done`."""

    def __init__(self, path: Path, graph: Graph, steps_done: int) -> None:
        self._records = tf.io.TFRecordWriter(str(path))
        self._write_event(file_version="brain.Event:2")
        self._write_event(graph_def=graph.as_graph_def(add_shapes=True).SerializeToString())
        # Tells TensorBoard to drop what an earlier, killed run logged past its checkpoint.
        self._write_event(
            session_log=tf.SessionLog(status=tf.SessionLog.START), step=steps_done + 1
        )

    def write_latest(self, history: History) -> None:
        """Write the last point of the curve, and the log line of that step if there is one."""
        scalars = {"mean_cost": history.curve[-1][1]}
        if history.lines and history.lines[-1].steps_done == history.steps_done:
            scalars |= {f"log/{key}": value for key, value in history.lines[-1].metrics.items()}
        values = [tf.Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        self._write_event(summary=tf.Summary(value=values), step=history.steps_done)

    def close(self) -> None:
        """Close the file."""
        # Every event is flushed already, so a failure here only repeats an earlier one.
        with contextlib.suppress(tf.errors.OpError):
            self._records.close()

    def _write_event(self, **content: object) -> None:
        self._records.write(tf.Event(wall_time=time.time(), **content).SerializeToString())
        self._records.flush()
