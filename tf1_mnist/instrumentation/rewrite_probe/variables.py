"""Numbers the rewrite's variables, and reads and perturbs their values."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from tf1_mnist.instrumentation.rewrite_probe.framework import ModelVariable

_RELATIVE_NOISE = 0.2
_MIN_VECTOR_NOISE = 0.05
_MAX_LAYER_GAIN = 6.0
_MAX_TOTAL_GAIN = 1e3


class VariableRegistry:
    """The variables that have taken part in a training step, each with an index."""

    def __init__(self) -> None:
        self._variables: list[ModelVariable] = []
        self._indices: dict[int, int] = {}
        self._use_ranks: dict[int, int] = {}
        self._random_state = np.random.RandomState(0)

    def record_use(self, handle: object) -> None:
        """Record that a forward pass reads the variable `handle`, to order the variables by use."""
        self._use_ranks.setdefault(id(handle), len(self._use_ranks))

    def add_variables(self, variables: Iterable[ModelVariable]) -> list[int]:
        """Register the `variables` that are new, and return the index of each."""
        indices = []
        for variable in variables:
            index = self._indices.setdefault(id(variable.handle), len(self._variables))
            if index == len(self._variables):
                self._variables.append(variable)
            indices.append(index)
        return indices

    def find_indices(self, variables: Iterable[ModelVariable]) -> list[int] | None:
        """Return the index of each of `variables`, or None if one is not registered."""
        indices = [self._indices.get(id(variable.handle), -1) for variable in variables]
        return None if -1 in indices else indices

    def read_values(self, indices: Iterable[int] | None = None) -> dict[int, np.ndarray]:
        """Return copies of the values of the variables at `indices`, by default of all."""
        indices = range(len(self._variables)) if indices is None else indices
        return {index: np.array(self._variables[index].read()) for index in indices}

    def write_values(self, values: dict[int, np.ndarray]) -> None:
        """Set the variables at the indices that are the keys of `values`."""
        for index, value in values.items():
            self._variables[index].write(value)

    def add_noise(self, values: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
        """Return `values` with noise, so that no zeros or ones hide a part of the model."""
        noisy_values = {}
        for index, value in values.items():
            min_scale = 0.3 * value.size**-0.25 if value.ndim > 1 else _MIN_VECTOR_NOISE
            scale = max(_RELATIVE_NOISE * value.std(), min_scale)
            noise = scale * self._random_state.standard_normal(value.shape)
            noisy_values[index] = np.asarray(value + noise, value.dtype)
        return noisy_values

    def enlarge_hidden_layers(self, values: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
        """Return `values` with larger kernels, which reach the limit of a `relu6` or a clip.

        The last kernel shrinks to match, so that the loss does not saturate.
        """
        kernel_indices = [index for index, value in values.items() if value.ndim > 1]
        kernel_indices.sort(key=lambda i: self._use_ranks.get(id(self._variables[i].handle), 0))
        if len(kernel_indices) < 2:
            return values
        # A recurrent cell's output is bounded, so its gain does not reach the next layer.
        gain_count = sum(not self._variables[index].layer for index in kernel_indices[:-1])
        factor = min(_MAX_LAYER_GAIN, _MAX_TOTAL_GAIN ** (1 / max(1, gain_count)))
        factors = dict.fromkeys(kernel_indices, factor) | {kernel_indices[-1]: factor**-gain_count}
        return {index: value * factors.get(index, 1) for index, value in values.items()}

    def describe_variables(self) -> list[dict[str, Any]]:
        """Return the event fields of each variable, in the order of their indices."""
        return [
            {
                "name": variable.name,
                "role": variable.role,
                "layer": variable.layer,
                "framework": variable.framework,
                "location": variable.location,
                "use_rank": self._use_ranks.get(id(variable.handle)),
            }
            for variable in self._variables
        ]
