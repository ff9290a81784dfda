"""The result of a reader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tf1_mnist.migration.ir.saved_graph import SavedGraph, Values


class Regularizer(NamedTuple):
    """The penalty `l1 * sum(abs(w)) + l2 * sum(w ** 2)`."""

    l1: float
    l2: float


@dataclass(frozen=True)
class LoadedModel:
    """A graph, and what its file holds besides."""

    graph: SavedGraph
    unrestored_tensors: Values = field(default_factory=dict)
    """The checkpoint entries that no variable of the graph is restored from, by key."""
    regularizers: Mapping[str, Regularizer] = field(default_factory=dict)
    """By the variable's op name. Only a Keras file stores them with the layers."""
    notes: Sequence[str] = ()
    """What the reader assumed or dropped, for the user."""
