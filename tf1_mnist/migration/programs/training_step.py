"""The parts of a captured training step: its batches, its model's output and its loss."""

import statistics
from functools import cached_property
from typing import Any

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.migration.parity_check.graph_side import Batch, GraphCopy
from tf1_mnist.migration.programs.capture import BATCHES, Capture
from tf1_mnist.migration.programs.model_end import model_output, narrows_and_penalties
from tf1_mnist.migration.programs.tensors import results, sources
from tf1_mnist.tf_compat.imports import Tensor

_MOST_EXAMPLES = 100_000
_READS = {"Identity", "ReadVariableOp"}
_OPTIMIZER_STATE = {"accum", "accum_update", "m", "v", "ms", "mg", "mom"}
_OPTIMIZER_STATE |= {"beta1_power", "beta2_power"}


class TrainingStep:
    def __init__(self, capture: Capture, copy: GraphCopy) -> None:
        self.capture, self.copy, self.graph = capture, copy, copy.graph
        if capture.loss is None or capture.gradients.keys() != set(capture.trained):
            raise InputError("It does not train by the gradient of one loss, as `fit` does.")
        self.loss = self.tensor(capture.loss)
        self.batch_size = statistics.mode(capture.sizes[:BATCHES])
        fed = set(map(self.tensor, [*capture.examples, *capture.feeds]))
        forward = sources([self.loss], fed)
        self._check_steady(forward)
        weighted = results(map(self.tensor, capture.trained), forward)
        # The inputs meet the weights before the labels do, and so reach more of what follows.
        reached = {each: results([each], forward) & weighted for each in self._varying(forward)}
        batch = sorted(reached, key=lambda each: -len(reached[each]))
        self.inputs, self.labels = batch[0], batch[1] if batch[1:] else None
        learned, labelled = reached[self.inputs], reached.get(self.labels, set())
        narrows, self.penalties = narrows_and_penalties(self.loss, weighted, learned, labelled)
        self.outputs = model_output(
            narrows, batch, self.batch_size, lambda each: self.evaluate(each).shape
        )
        self.model = sources([self.outputs], fed)

    def reset(self) -> None:
        self.copy.load_variables(self.capture.values)
        self.copy.run(self.initializers)

    @cached_property
    def initializers(self) -> list[str]:
        """The ops that start the optimiser afresh, even if the program restored it."""
        ops = map(self.graph.get_operation_by_name, self.capture.updates)
        state = {
            each.op.name
            for op in ops
            for argument, tensor in zip(op.op_def.input_arg, op.inputs, strict=False)
            if argument.name in _OPTIMIZER_STATE
            for each in sources([tensor])
        }
        # Keras keeps the variables of its metrics out of the collections.
        unlisted = {op.name for op in self.graph.get_operations() if op.type == "VarHandleOp"}
        names = {f"{name}/Assign" for name in state | (unlisted - self.capture.values.keys())}
        return [op.name for op in self.graph.get_operations() if op.name in names]

    def tensor(self, name: str) -> Tensor:
        return self.graph.get_tensor_by_name(name if ":" in name else f"{name}:0")

    @cached_property
    def first_examples(self) -> list[np.ndarray]:
        """Of the program's first batches of the usual size; of fewer, if they are huge."""
        full = [rows for rows in self.capture.first_examples if len(rows) == self.batch_size]
        return full[: max(2, _MOST_EXAMPLES // self.batch_size)]

    def evaluate(
        self, fetches: Any, changes: dict[Tensor, Any] | None = None, rows: int | None = None
    ) -> Any:
        """On the first batch, or on its first `rows`."""
        given = self.capture.feeds | {name: each[:rows] for name, each in self._first_batch.items()}
        feeds = {self.tensor(name): value for name, value in given.items()}
        return self.copy.run(fetches, feeds | (changes or {}))

    @cached_property
    def _first_batch(self) -> dict[str, np.ndarray]:
        return {name: each[self.first_examples[0]] for name, each in self.capture.examples.items()}

    def batch(self, number: int) -> Batch:
        """One of the first batches, with all else that its step is fed."""
        capture, chosen = self.capture, self.first_examples[number]
        feeds = {name: each[chosen] for name, each in capture.examples.items()}
        for name, first in capture.feeds.items():
            series = capture.series.get(name)
            feeds[name] = first if series is None else np.full_like(first, series[number])
        for name, readers in self._assigned.items():
            feeds |= dict.fromkeys(readers, capture.series[name][number])
        labels = None if self.labels is None else feeds.pop(self.labels.name)
        return Batch(feeds.pop(self.inputs.name), labels, feeds)

    @cached_property
    def _assigned(self) -> dict[str, list[str]]:
        """For each variable that the program changes between steps, the tensors that read it."""
        return {
            name: [op.outputs[0].name for op in self.tensor(name).consumers() if op.type in _READS]
            for name, series in self.capture.series.items()
            if name in self.capture.values and (series != series[0]).any()
        }

    def _varying(self, forward: set[Tensor]) -> list[Tensor]:
        """The parts of a batch that the loss reads, but for constant ones such as a zero state."""
        used = [
            self.tensor(name)
            for name, rows in self.capture.examples.items()
            if self.tensor(name) in forward
            and not (isinstance(rows, np.ndarray) and (rows == rows[0]).all())
        ]
        if len(used) not in (1, 2):
            names = ", ".join(tensor.name for tensor in used) or "nothing"
            raise InputError(f"Its loss reads {names} of each batch, not inputs and labels alone.")
        return used

    def _check_steady(self, forward: set[Tensor]) -> None:
        series = self.capture.series
        counters = (name for name, value in self.capture.values.items() if value.dtype.kind == "i")
        for name in [*series, *counters]:
            is_steady = name in series and (series[name] == series[name][0]).all()
            if self.tensor(name) in forward and not is_steady:
                raise InputError(f"Its model or its loss reads {name}, which changes as it trains.")
