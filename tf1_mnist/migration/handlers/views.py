"""Tracks which element of which layer's result each element of a graph's tensor is.

Every element of every layer's result has an integer id, and a view is an array of ids with the
shape of the graph's tensor. An op that only moves elements is executed on the ids. Any sequence of
reshapes, transposes and slices thus creates no layers until a handler materializes the view.
"""

import bisect
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from tf1_mnist.migration.handlers.rearrangement import rearrange_elements
from tf1_mnist.migration.ir.layers import Layer, Options, create_reshape
from tf1_mnist.migration.ir.nodes import Shape

View: TypeAlias = np.ndarray
RestoreLayout: TypeAlias = Callable[[Layer], View]
"""Takes a layer that was applied to materialized views, and returns its view in their layout."""


class MixedExamplesError(Exception):
    """A view does not consist of one part for each example, all with the same layout."""


class _ElementLocations(NamedTuple):
    """Three arrays with the shape of a view."""

    layer_indices: np.ndarray
    example_indices: np.ndarray
    offsets: np.ndarray
    """The index in the flattened example."""


class ViewTable:
    """Assigns consecutive ranges of ids to layers, and converts views back to layers."""

    def __init__(self, batch_size: int) -> None:
        self._batch_size = batch_size
        self._layers: list[Layer] = []
        self._id_boundaries = [0]  # The first id of each layer, and then the next free id.
        self._first_ids: dict[Layer, int] = {}
        self._materialized: dict[tuple[Shape, bytes], Layer] = {}

    def get_view(self, layer: Layer) -> View:
        """Return the view of the whole result of `layer`, with the batch axis first."""
        shape = (self._batch_size, *layer.shape)
        return self._get_first_id(layer) + np.arange(math.prod(shape)).reshape(shape)

    def get_source_layer(self, view: View) -> Layer:
        """Return the layer to which the first element of `view` belongs."""
        return self._layers[bisect.bisect(self._id_boundaries, view.flat[0]) - 1]

    def find_batch_axis(self, view: View) -> int | None:
        """Return the axis that enumerates the examples in order, if there is one."""
        example_indices = self._locate_elements(view).example_indices
        expected = np.arange(self._batch_size)
        for axis, size in enumerate(view.shape):
            if size == len(expected) and (np.moveaxis(example_indices, axis, -1) == expected).all():
                return axis
        return None

    def find_feature_axis(self, view: View) -> int:
        """Return the axis of `view` that is the last axis of its source layer, or else -1."""
        feature_shape = self.get_source_layer(view).shape[-1:]
        for axis in reversed(range(view.ndim)):
            size = view.shape[axis]
            if (size,) == feature_shape and (size == 1 or _get_stride(view, axis) == 1):
                return axis
        return -1

    def find_source_axis_order(self, view: View) -> list[int]:
        """Return the axes of `view` in the order of its source layer, the batch axis first.

        Raises:
            MixedExamplesError: If the view has no batch axis.
        """
        batch_axis = self.find_batch_axis(view)
        if batch_axis is None:
            raise MixedExamplesError
        other_axes = [axis for axis in range(view.ndim) if axis != batch_axis]
        if all(view.shape[axis] != 1 for axis in other_axes):  # Otherwise a stride is undefined.
            other_axes.sort(key=lambda axis: -abs(_get_stride(view, axis)))
        return [batch_axis, *other_axes]

    def materialize_view(self, view: View) -> Layer:
        """Return a layer whose result is `view`, adding reshapes, slices and the like as needed.

        Raises:
            MixedExamplesError: If the batch axis is not the first, or examples differ in layout.
        """
        if self.find_batch_axis(view) != 0:
            raise MixedExamplesError
        key = view.shape, view[0].tobytes()
        if key not in self._materialized:
            layer_indices, _, offsets = self._locate_elements(view)
            if (layer_indices != layer_indices[0]).any() or (offsets != offsets[0]).any():
                raise MixedExamplesError
            self._materialized[key] = self._assemble_example(layer_indices[0], offsets[0])
        return self._materialized[key]

    def materialize_along_axis(
        self, views: Sequence[View], axis: int, *, is_time_distributed: bool = True
    ) -> tuple[list[Layer], RestoreLayout]:
        """Return the inputs for a layer that operates on one axis, which it expects to be last.

        If the views consist of whole rows of their source layers, those layers are used directly.

        Args:
            views: The operands, all of one shape.
            axis: The axis of the views on which the layer operates.
            is_time_distributed: Whether the layer treats time steps independently. It is then
                applied to the whole sequence even if the views are a single step, so that the
                calls of an unrolled loop become one call.

        Returns:
            One layer for each view, and a function that restores the layout of the views.

        Raises:
            MixedExamplesError: If the views cannot be split into examples.
        """
        views = [np.moveaxis(view, axis, -1) for view in views]
        sources = [self.get_source_layer(view) for view in views]
        rows = self._find_common_rows(views, sources)
        leading_shape = sources[0].shape[:-1]
        is_sequence = is_time_distributed and len(leading_shape) == 1
        row_count = self._batch_size * math.prod(leading_shape)
        if rows is None or not (is_sequence or rows.size == row_count):
            layers, restore_layout = self.materialize_by_example(views, trailing_rank=1)
            return layers, lambda layer: np.moveaxis(restore_layout(layer), -1, axis)
        row_indices = rows[..., None]

        def select_rows(layer: Layer) -> View:
            width = layer.shape[-1]
            ids = self._get_first_id(layer) + row_indices * width + np.arange(width)
            return np.moveaxis(ids, -1, axis)

        return sources, select_rows

    def materialize_by_example(
        self, views: Sequence[View], *, trailing_rank: int
    ) -> tuple[list[Layer], RestoreLayout]:
        """Return the inputs for a layer that operates on the last axes of the views.

        Args:
            views: The operands, with equal leading axes. These may merge the batch axis with
                others, as after a reshape to `(batch * time, features)`.
            trailing_rank: The number of last axes to preserve.

        Returns:
            One layer for each view, and a function that restores the layout of the views.

        Raises:
            MixedExamplesError: If the views cannot be split into examples.
        """
        first_view = views[0]
        if self.find_batch_axis(first_view) == 0 and first_view.ndim > trailing_rank:
            return [self.materialize_view(view) for view in views], self.get_view
        leading_shape = first_view.shape[: first_view.ndim - trailing_rank]
        row_count = math.prod(leading_shape)
        rows_per_example, remainder = divmod(row_count, self._batch_size)
        if remainder:
            raise MixedExamplesError
        first_column = first_view.reshape(row_count, -1)[:, 0]
        row_order = np.argsort(self._locate_elements(first_column).example_indices, kind="stable")
        row_axes = (rows_per_example,) if rows_per_example > 1 else ()

        def group_rows(view: View) -> Layer:
            row_shape = view.shape[len(leading_shape) :]
            rows = view.reshape(-1, *row_shape)[row_order]
            return self.materialize_view(rows.reshape(self._batch_size, *row_axes, *row_shape))

        def ungroup_rows(layer: Layer) -> View:
            row_shape = layer.shape[len(row_axes) :]
            rows = self.get_view(layer).reshape(-1, *row_shape)[np.argsort(row_order)]
            return rows.reshape(*leading_shape, *row_shape)

        return [group_rows(view) for view in views], ungroup_rows

    def _get_first_id(self, layer: Layer) -> int:
        """Return the layer's first id, allocating its range on first use."""
        if layer not in self._first_ids:
            first_id = self._first_ids[layer] = self._id_boundaries[-1]
            self._layers.append(layer)
            self._id_boundaries.append(first_id + self._batch_size * math.prod(layer.shape))
        return self._first_ids[layer]

    def _locate_elements(self, view: View) -> _ElementLocations:
        # Only the layers between the smallest and the largest id need to be searched.
        first_index = bisect.bisect(self._id_boundaries, view.min()) - 1
        last_index = bisect.bisect(self._id_boundaries, view.max())
        boundaries = np.array(self._id_boundaries[first_index : last_index + 1])
        indices = np.searchsorted(boundaries, view, "right") - 1
        example_sizes = np.diff(boundaries) // self._batch_size
        example_indices, offsets = np.divmod(view - boundaries[indices], example_sizes[indices])
        return _ElementLocations(first_index + indices, example_indices, offsets)

    def _assemble_example(self, layer_indices: np.ndarray, offsets: np.ndarray) -> Layer:
        """Build the layer for one example, concatenating where the source layer changes."""
        shape = layer_indices.shape
        for axis, size in enumerate(shape):
            slices = np.moveaxis(layer_indices, axis, 0).reshape(size, -1)
            source_changes = (slices[1:] != slices[:-1]).all(axis=1)
            if split_points := (np.flatnonzero(source_changes) + 1).tolist():
                index_parts = np.split(layer_indices, split_points, axis)
                offset_parts = np.split(offsets, split_points, axis)
                parts = list(map(self._assemble_example, index_parts, offset_parts))
                options: Options = {} if axis == len(shape) - 1 else {"axis": axis + 1}
                return Layer("Concatenate", parts, shape, options=options)
        if np.ptp(layer_indices):  # No axis separates the sources.
            flattened = self._assemble_example(layer_indices.ravel(), offsets.ravel())
            return create_reshape(flattened, shape)
        return rearrange_elements(self._layers[layer_indices.flat[0]], offsets)

    def _find_common_rows(self, views: list[View], sources: list[Layer]) -> np.ndarray | None:
        """Return the row indices if each view selects the same whole rows from its source."""
        rows = self._find_rows(views[0], sources[0])
        if rows is None:
            return None
        for view, source in zip(views[1:], sources[1:], strict=True):
            if source.shape[:-1] != sources[0].shape[:-1]:
                return None
            other_rows = self._find_rows(view, source)
            if other_rows is None or not np.array_equal(rows, other_rows):
                return None
        return rows

    def _find_rows(self, view: View, source: Layer) -> np.ndarray | None:
        """Return the index in `source` of each row of `view`, if all are whole rows of it."""
        if source.shape[-1:] != view.shape[-1:]:
            return None
        width = view.shape[-1]
        offsets = view - self._get_first_id(source)
        rows = offsets[..., 0] // width
        if rows.min() < 0 or rows.max() >= self._batch_size * math.prod(source.shape[:-1]):
            return None
        return rows if (offsets == rows[..., None] * width + np.arange(width)).all() else None


def _get_stride(view: View, axis: int) -> int:
    """Return the difference between the first two ids along `axis`."""
    line = view[tuple(slice(None) if other == axis else 0 for other in range(view.ndim))]
    return int(line[1] - line[0])
