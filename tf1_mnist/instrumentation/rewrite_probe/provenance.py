"""Tracks which batches, random draws and model calls each tensor was computed from."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tf1_mnist.instrumentation.rewrite_probe.framework import Location

# A GAN's generator step reuses tensors of the step before. Older sources are dropped, or a running
# total of the loss would keep every batch alive.
_MAX_AGE_STEPS = 1
_serial_numbers = itertools.count()


@dataclass(eq=False)
class Source:
    """Something that a tensor depends on, other than weights.

    Attributes:
        type: "input" for data, "call" for a model call, or the distribution of a standard draw:
            "uniform", "normal" or "truncated_normal".
        value: An array, or the `ModelCall`.
        position: The number of steps that the program had taken when it arose.
        location: Where the program drew it.
        actual_value: For a draw, the values that the program got, after scaling.
    """

    type: str
    value: Any
    position: int
    location: Location = None
    actual_value: np.ndarray | None = None
    serial_number: int = field(default_factory=lambda: next(_serial_numbers))


class Tag(NamedTuple):
    """A tensor's sources, and whether it depends on weights."""

    sources: frozenset[Source]
    is_derived: bool


class Provenance:
    """The tags of live tensors. They are stored outside the tensors, which programs pickle."""

    def __init__(self, get_position: Callable[[], int]) -> None:
        self._get_position = get_position
        self._tags: dict[int, tuple[weakref.ref[Any], Tag]] = {}

    def get_tag(self, tensor: object) -> Tag | None:
        """Return the tag of `tensor`, or None if it is plain data."""
        entry = self._tags.get(id(tensor))
        return entry[1] if entry else None

    def set_tag(self, tensor: object, tag: Tag) -> None:
        """Attach `tag` to `tensor` for as long as it lives."""
        key = id(tensor)
        self._tags[key] = weakref.ref(tensor, lambda _: self._tags.pop(key, None)), tag

    def combine_inputs(
        self,
        inputs: Iterable[Any],
        to_numpy: Callable[[Any], np.ndarray],
        *,
        reads_weights: bool,
    ) -> Tag | None:
        """Return the tag for the outputs of an operation.

        Data become a source where they first meet something that depends on weights, so
        preprocessing is included wherever the program does it.

        Args:
            inputs: The operation's tensors, other than weights.
            to_numpy: Converts one of them.
            reads_weights: Whether the operation has weights as inputs too.
        """
        tagged_inputs = [(tensor, self.get_tag(tensor)) for tensor in inputs]
        is_derived = reads_weights or any(tag and tag.is_derived for _, tag in tagged_inputs)
        position = self._get_position()
        sources: set[Source] = set()
        for tensor, tag in tagged_inputs:
            if tag:
                sources.update(
                    source for source in tag.sources if position - source.position <= _MAX_AGE_STEPS
                )
            if is_derived and not (tag and tag.is_derived) and len(tensor.shape):
                sources.add(Source("input", to_numpy(tensor), position))
        return Tag(frozenset(sources), is_derived) if sources or is_derived else None


def convert_mask_to_uniform(is_kept: np.ndarray, keep_probability: Any) -> np.ndarray:
    """Return uniform draws with which TensorFlow's dropout keeps the same units.

    They lie just beside the threshold, so that another rate gives another mask.
    """
    margin = np.where(is_kept, 1e-3, -1e-3)
    return np.clip(1 - np.asarray(keep_probability) + margin, 0, 0.9999).astype(np.float32)
