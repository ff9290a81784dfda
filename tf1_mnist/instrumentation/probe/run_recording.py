"""Records what each step of a whole run is given. The data go to disk, so memory does not grow."""

import collections

import numpy as np

from . import fingerprints
from .array_files import write_array_file

EVALUATION = -1
"""The optimizer index under which the inputs of evaluations are recorded."""


class RunRecorder(object):
    """Writes each optimizer's series of scalars, and the fingerprints of its inputs.

    A series is stored as float64 pairs of step index and value, one for each change.
    """

    def __init__(self, event_log):
        self._event_log = event_log
        self._series = {}
        self._inputs = collections.OrderedDict()

    def record_value(self, optimizer, name, step_index, value):
        """Record that the series `name` has `value` from `step_index` on. NaN means absent."""
        if (optimizer, name) not in self._series:
            file_name = "series-%d.bin" % len(self._series)
            self._series[optimizer, name] = _Series(self._event_log.get_path(file_name))
            self._event_log.write_event(
                series={"optimizer": optimizer, "name": name, "file": file_name}
            )
        self._series[optimizer, name].append(step_index, float(value))

    def record_inputs(self, optimizer, step_index, batches):
        """Record the arrays of one step, by name. Each has an example in each row."""
        row_counts = {}
        for name, batch in batches.items():
            if batch.size:
                recorded_name = self._record_batch(optimizer, name, batch)
                row_counts[recorded_name] = len(batch)
        for input_optimizer, name in self._inputs:
            if input_optimizer == optimizer != EVALUATION:
                self.record_value(optimizer, "rows/" + name, step_index, row_counts.get(name, 0))

    def close(self):
        """Complete the files, and describe each input in an event."""
        for series in self._series.values():
            series.file.close()
        for (optimizer, name), recorded_input in self._inputs.items():
            recorded_input.file.close()
            fields = dict(recorded_input.description, optimizer=optimizer, name=name)
            self._event_log.write_event(input=fields)

    def _record_batch(self, optimizer, name, batch):
        recorded_input = self._inputs.get((optimizer, name))
        if recorded_input and recorded_input.example_shape != batch.shape[1:]:
            # Examples of another shape, such as longer sequences, count as another input.
            name = "%s %s" % (name, list(batch.shape[1:]))
        if (optimizer, name) not in self._inputs:
            file_stem = "input-%d" % len(self._inputs)
            self._inputs[optimizer, name] = _Input(self._event_log, file_stem, batch)
        self._inputs[optimizer, name].append(batch)
        return name


class _Series(object):
    def __init__(self, path):
        self.file = open(path, "wb")
        self._last_value = None

    def append(self, step_index, value):
        if repr(value) != self._last_value:  # NaN equals itself as text.
            self._last_value = repr(value)
            self.file.write(np.array([step_index, value]).tobytes())


class _Input(object):
    _MAX_STORED_SIZE = 2**22

    def __init__(self, event_log, file_stem, first_batch):
        self.example_shape = first_batch.shape[1:]
        self.file = open(event_log.get_path(file_stem + ".bin"), "wb")
        axis_orders = fingerprints.list_axis_orders(self.example_shape)
        self._fingerprinter = fingerprints.Fingerprinter(first_batch, axis_orders)
        self._first_batch = np.array(
            first_batch[: max(1, self._MAX_STORED_SIZE // first_batch[0].size)]
        )
        write_array_file(
            event_log.get_path(file_stem + ".arrays"), {}, {"batch": self._first_batch}
        )
        first_rows = self._fingerprinter.flatten_examples(first_batch)
        first_range = [float(first_rows.min()), float(first_rows.max())]
        self.description = {
            "file_stem": file_stem,
            "example_shape": list(self.example_shape),
            "is_one_hot": self._fingerprinter.is_one_hot,
            "is_constant": True,
            "first_range": first_range,
            "range": first_range,
        }

    def append(self, batch):
        rows = self._fingerprinter.flatten_examples(batch)
        self.file.write(self._fingerprinter.compute_fingerprints(rows).tobytes())
        minimum, maximum = self.description["range"]
        self.description["range"] = min(minimum, float(rows.min())), max(maximum, float(rows.max()))
        if self.description["is_constant"]:
            self.description["is_constant"] = np.array_equal(batch, self._first_batch)
