"""Handles a program's outermost model calls: real, from a cache, or sampled as an evaluation."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tf1_mnist.instrumentation.rewrite_probe.framework import (
    Framework,
    Location,
    iterate_leaves,
    map_leaves,
)

_MAX_COMPUTED_ROWS = 256
_TRUNCATED_ROW_COUNT = 31  # A prime, so that no other axis of an output has this length by chance.
_MAX_CACHE_SIZE = 256


@dataclass(eq=False)
class ModelCall:
    """One call of a model by the program itself.

    Attributes:
        framework: The model's framework.
        model: The module or layer.
        function: The framework's own call, bound to the model.
        args: The positional arguments.
        kwargs: The keyword arguments.
        is_training: Whether the model is in training mode.
        site: Identifies the calls from one place in the program, in one mode.
        location: That place's innermost line.
        is_cached: Whether the outputs came from the cache, and so are not this call's.
    """

    framework: Framework
    model: Any
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    is_training: bool
    site: Hashable = None
    location: Location = None
    is_cached: bool = False

    def list_tensors(self) -> list[Any]:
        """Return the tensors among the arguments."""
        return list(filter(self.framework.is_tensor, iterate_leaves([self.args, self.kwargs])))

    def count_rows(self) -> int:
        """Return the length of the first tensor argument."""
        return next((tensor.shape[0] for tensor in self.list_tensors() if len(tensor.shape)), 0)

    def run(self) -> Any:
        """Call the model."""
        return self.function(*self.args, **self.kwargs)

    def truncate_rows(self) -> ModelCall:
        """Return the same call on the first few rows of its batch."""
        row_count = self.count_rows()
        indices = np.arange(min(row_count, _TRUNCATED_ROW_COUNT))
        args, kwargs = self._take_rows([self.args, self.kwargs], row_count, indices)
        return ModelCall(self.framework, self.model, self.function, args, kwargs, self.is_training)

    def run_cheaply(self) -> Any:
        """Return outputs of the right shapes. Those of a large batch repeat its first rows'."""
        row_count = self.count_rows()
        if row_count <= _MAX_COMPUTED_ROWS:
            return self.run()
        try:
            outputs = self.truncate_rows().run()
        except Exception:
            return self.run()  # The model needs the whole batch.
        tensors = filter(self.framework.is_tensor, iterate_leaves(outputs))
        if any(_has_derived_axis(tuple(tensor.shape)) for tensor in tensors):
            return self.run()
        indices = np.arange(row_count) % _TRUNCATED_ROW_COUNT
        return self._take_rows(outputs, _TRUNCATED_ROW_COUNT, indices)

    def _take_rows(self, structure: Any, row_count: int, indices: np.ndarray) -> Any:
        def take_rows(value: Any) -> Any:
            is_batch = self.framework.is_tensor(value) and tuple(value.shape[:1]) == (row_count,)
            return self.framework.take_rows(value, indices) if is_batch else value

        return map_leaves(take_rows, structure)


class OutputCache:
    """The outputs of each model, by mode and by the shapes of its arguments."""

    def __init__(self) -> None:
        self._outputs: dict[Hashable, tuple[Any, Any]] = {}

    def get_outputs(self, call: ModelCall, compute: Callable[[], Any]) -> Any:
        """Return new tensors with the cached outputs for `call`. `compute` fills the cache."""
        framework, inputs = call.framework, call.list_tensors()
        flags = [
            value
            for value in iterate_leaves([call.args, call.kwargs])
            if isinstance(value, (bool, str))
        ]
        key = id(call.model), call.is_training, *flags, *(tuple(tensor.shape) for tensor in inputs)
        if key not in self._outputs:
            if len(self._outputs) >= _MAX_CACHE_SIZE:
                del self._outputs[next(iter(self._outputs))]
            # The entry keeps the model alive, so that no other model gets its id.
            self._outputs[key] = call.model, compute()
        return map_leaves(
            lambda value: (
                framework.detach_output(value, inputs) if framework.is_tensor(value) else value
            ),
            self._outputs[key][1],
        )


def _has_derived_axis(shape: tuple[int, ...]) -> bool:
    axes = shape[1:] if shape[:1] == (_TRUNCATED_ROW_COUNT,) else shape
    return any(length and length % _TRUNCATED_ROW_COUNT == 0 for length in axes)
