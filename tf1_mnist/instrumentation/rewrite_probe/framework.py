"""The interface through which the recorder handles any framework's tensors and variables."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Optional, Protocol

import numpy as np

Location = Optional[tuple[str, int]]


@dataclass
class ModelVariable:
    """A floating-point variable of the rewrite.

    Attributes:
        handle: The framework's object, whose identity identifies the variable.
        name: The name that the framework gives it.
        role: What its layer uses it for, such as "linear" or "recurrent_kernel". Empty if unknown.
        layer: The name of its recurrent layer, for the variables of one.
        framework: "keras" or "torch", which decides the layout that the role implies.
        location: Where the program created its layer.
        read: Returns its value.
        write: Sets its value.
    """

    handle: object
    name: str
    role: str
    layer: str
    framework: str
    location: Location
    read: Callable[[], np.ndarray]
    write: Callable[[np.ndarray], object]


class Framework(Protocol):
    """The tensor operations that the recorder needs."""

    def is_tensor(self, value: object) -> bool:
        """Return whether `value` is a tensor with concrete values."""

    def to_numpy(self, tensor: Any) -> np.ndarray:
        """Return the values of `tensor`."""

    def is_recording_gradients(self) -> bool:
        """Return whether a gradient may be taken of what is computed now."""

    def detach_output(self, output: Any, inputs: list[Any]) -> Any:
        """Return a copy of a cached `output`, as if it were computed from `inputs`."""

    def take_rows(self, tensor: Any, indices: np.ndarray) -> Any:
        """Return the rows of `tensor` at `indices`."""

    def list_variables(self, model: Any) -> list[ModelVariable]:
        """Return the variables of `model`."""


def iterate_leaves(structure: Any) -> Iterator[Any]:
    """Yield the values in nested lists, tuples and dicts."""
    if isinstance(structure, dict):
        structure = list(structure.values())
    if isinstance(structure, (list, tuple)):
        for value in structure:
            yield from iterate_leaves(value)
    else:
        yield structure


def map_leaves(function: Callable[[Any], Any], structure: Any) -> Any:
    """Return nested lists, tuples and dicts with `function` applied to each value."""
    if isinstance(structure, dict):
        return {key: map_leaves(function, value) for key, value in structure.items()}
    if not isinstance(structure, (list, tuple)):
        return function(structure)
    values = [map_leaves(function, value) for value in structure]
    is_named_tuple = hasattr(structure, "_fields")
    return type(structure)(*values) if is_named_tuple else type(structure)(values)
