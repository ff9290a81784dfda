"""Infers the batch size, example shape and batch axis with which to trace a graph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from tf1_mnist.data.idx import IMAGE_SIZE, PIXEL_COUNT
from tf1_mnist.migration.ir.nodes import Shape
from tf1_mnist.migration.ir.saved_graph import SavedGraph
from tf1_mnist.tf_compat.imports import tf

PartialShape: TypeAlias = Sequence[int | None]
"""A shape in which None is an unknown size."""

_DEFAULT_BATCH_SIZE = 13  # A prime, so that it is unlikely to equal the size of another axis.
_MAX_BATCH_SIZE = 10_000
_UNBATCHED_SHAPES = ((PIXEL_COUNT,), (IMAGE_SIZE, IMAGE_SIZE, 1), (IMAGE_SIZE, IMAGE_SIZE))
_MNIST_SHAPES = (*_UNBATCHED_SHAPES, (1, IMAGE_SIZE, IMAGE_SIZE))


@dataclass(frozen=True)
class Batch:
    """The layout of the graph's input.

    Attributes:
        size: The number of examples.
        example_shape: The shape of one example.
        axis: The batch axis, or None if the graph takes a single example without one.
    """

    size: int
    example_shape: Shape
    axis: int | None = 0

    def to_graph_layout(self, batch_first: np.ndarray) -> np.ndarray:
        """Convert an array whose first axis is the batch axis to the graph's layout."""
        return batch_first[0] if self.axis is None else np.moveaxis(batch_first, 0, self.axis)


def generate_candidate_batches(
    graph: SavedGraph, input_name: str, output_name: str, input_shape: PartialShape | None
) -> Iterator[Batch]:
    """Yield the input layouts that the graph may accept, the most probable first.

    Args:
        graph: The saved graph.
        input_name: The model's input tensor.
        output_name: The model's output tensor.
        input_shape: The user's shape for a batch, which overrides the shape in the graph.
    """
    declared_shape = graph.get_shape(input_name) or ()
    shape = tuple(input_shape or declared_shape)
    if shape in _UNBATCHED_SHAPES:
        yield Batch(size=1, example_shape=_get_known_sizes(shape), axis=None)

    has_one_unknown_axis = declared_shape.count(None) == 1 and len(declared_shape) == len(shape)
    if has_one_unknown_axis:
        batch_axis = declared_shape.index(None)
    elif len(shape) == 2 and shape[0] == PIXEL_COUNT and shape[1] != PIXEL_COUNT:
        batch_axis = 1  # The examples are columns.
    else:
        batch_axis = 0

    partial_example = shape[:batch_axis] + shape[batch_axis + 1 :]
    if not shape:
        example_shapes = list(_MNIST_SHAPES)
    elif None in partial_example:
        example_shapes = [
            example for example in _MNIST_SHAPES if _is_compatible(example, partial_example)
        ]
    else:
        example_shapes = [_get_known_sizes(partial_example)]

    batch_sizes = _get_known_sizes(shape[batch_axis : batch_axis + 1])
    is_size_fixed = batch_sizes and declared_shape and not has_one_unknown_axis
    if not is_size_fixed:
        batch_sizes = (_DEFAULT_BATCH_SIZE, *(batch_sizes or _find_batch_sizes(graph, output_name)))
    for size in batch_sizes:
        for example_shape in example_shapes:
            yield Batch(size=size, example_shape=example_shape, axis=batch_axis)


def _get_known_sizes(shape: PartialShape) -> Shape:
    return tuple(size for size in shape if size is not None)


def _is_compatible(shape: Shape, partial_shape: PartialShape) -> bool:
    if len(shape) != len(partial_shape):
        return False
    return all(partial in (size, None) for size, partial in zip(shape, partial_shape, strict=True))


def _find_batch_sizes(graph: SavedGraph, output_name: str) -> list[int]:
    """Return the batch sizes that constants, such as a reshape's or an initial state, may fix."""
    sizes = []
    for node_def in graph.list_ancestors([output_name]):
        if node_def.op == "Const":
            value = tf.make_ndarray(node_def.attr["value"].tensor)
            sizes += value.ravel()[:1].tolist() if value.dtype.kind == "i" else value.shape[:1]
    return [size for size in dict.fromkeys(sizes) if 0 < size <= _MAX_BATCH_SIZE]
