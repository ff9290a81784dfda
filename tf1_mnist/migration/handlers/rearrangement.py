"""Expresses a selection of elements with few reshapes, slices, flips, repeats and transposes."""

import itertools
import logging
import math

import numpy as np

from tf1_mnist.migration.ir.layers import Layer, Options, create_flip, create_reshape
from tf1_mnist.migration.ir.nodes import Shape

_logger = logging.getLogger(__name__)


def rearrange_elements(source: Layer, indices: np.ndarray) -> Layer:
    """Return the layers that compute `example.ravel()[indices]` for each example.

    Args:
        source: The layer whose result is rearranged.
        indices: Indices into one flattened example of `source`.

    Returns:
        The last of the layers. Its shape is that of `indices`.
    """
    flat_indices = indices.ravel()
    source_size = math.prod(source.shape)
    if np.array_equal(flat_indices, np.arange(source_size)):
        return create_reshape(source, indices.shape)
    for axis, count in enumerate(indices.shape):
        if count > 1 and not np.ptp(indices, axis).any():
            unrepeated = rearrange_elements(source, indices.take([0], axis))
            return Layer("ops.repeat", [unrepeated], indices.shape, [count], {"axis": axis + 1})
    for shape in source.shape, _infer_strided_shape(flat_indices, source_size):
        if shape and (layer := _rearrange_axes(create_reshape(source, shape), flat_indices)):
            return create_reshape(layer, indices.shape)
    _logger.debug("No slice or transpose selects these elements of %r: gathering", source.op_name)
    options: Options = {"indices": flat_indices.tolist(), "axis": 1}
    flattened = create_reshape(source, (source_size,))
    gathered = Layer("ops.take", [flattened], flat_indices.shape, options=options)
    return create_reshape(gathered, indices.shape)


def _infer_strided_shape(flat_indices: np.ndarray, source_size: int) -> Shape | None:
    """Return the shape whose strides are the steps by which `flat_indices` advance, if any."""
    strides = {source_size, 1}
    while len(flat_indices) > 1:
        steps = np.diff(flat_indices)
        strides.add(abs(int(steps[0])))
        # Keep the first index of each run of equal steps, which leaves the next axis outward.
        step_changes = np.flatnonzero(steps != steps[0])
        run_length = step_changes[0] + 1 if step_changes.size else len(flat_indices)
        flat_indices = flat_indices[::run_length]
    stride_pairs = list(itertools.pairwise(sorted(strides, reverse=True)))
    if any(inner == 0 or outer % inner for outer, inner in stride_pairs):
        return None
    return tuple(outer // inner for outer, inner in stride_pairs)


def _rearrange_axes(source: Layer, flat_indices: np.ndarray) -> Layer | None:
    """Select `flat_indices` by slicing, flipping and permuting `source`, if that is possible."""
    all_axes = list(range(len(source.shape)))
    coordinates = np.unravel_index(flat_indices, source.shape)
    selections = [np.unique(axis_coordinates) for axis_coordinates in coordinates]
    if any(len(set(np.diff(selection))) > 1 for selection in selections):
        return None  # A slice has a constant step.
    varying_axes = [axis for axis in all_axes if len(selections[axis]) > 1]
    constant_axes = [axis for axis in all_axes if axis not in varying_axes]
    flipped_axes = [axis for axis in varying_axes if coordinates[axis][0] != selections[axis][0]]
    # The outermost axis is the one whose coordinate changes last.
    axis_order = sorted(
        varying_axes, key=lambda axis: -np.argmax(coordinates[axis] != coordinates[axis][0])
    )

    sliced = np.arange(math.prod(source.shape)).reshape(source.shape)[np.ix_(*selections)]
    rearranged = np.flip(sliced, tuple(flipped_axes)).transpose(axis_order + constant_axes)
    if not np.array_equal(rearranged.ravel(), flat_indices):
        return None

    layer, remaining_axes = source, all_axes
    if sliced.shape != source.shape:
        subscripts = list(map(_create_subscript, selections, source.shape))
        remaining_axes = [axis for axis in all_axes if isinstance(subscripts[axis], slice)]
        shape = tuple(len(selections[axis]) for axis in remaining_axes)
        layer = Layer("slice", [layer], shape, arguments=subscripts)
    for axis in flipped_axes:
        layer = create_flip(layer, remaining_axes.index(axis) + 1)
    if axis_order == varying_axes:
        return layer
    source_axes = dict(zip(varying_axes, axis_order, strict=True))
    permutation = [remaining_axes.index(source_axes.get(axis, axis)) for axis in remaining_axes]
    shape = tuple(layer.shape[axis] for axis in permutation)
    return Layer("Permute", [layer], shape, arguments=[tuple(axis + 1 for axis in permutation)])


def _create_subscript(selection: np.ndarray, size: int) -> int | slice:
    """Return the shortest subscript for evenly spaced, ascending indices on an axis of `size`."""
    first, last = int(selection[0]), int(selection[-1])
    if len(selection) == 1 and size > 1:
        return -1 if last == size - 1 else first
    step = int(selection[1]) - first if len(selection) > 1 else 1
    stop = last + 1 if last + step < size else None
    return slice(first or None, stop, step if step > 1 else None)
