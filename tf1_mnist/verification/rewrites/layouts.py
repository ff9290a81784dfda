"""Pairs the rewrite's variables with the original's, and converts them to TensorFlow 1's layout."""

import collections
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tf1_mnist.instrumentation.probe.fingerprints import squeeze_shape
from tf1_mnist.verification.rewrites.recordings import Fields, Values

Shape = tuple[int, ...]
_Transform = Callable[[np.ndarray], np.ndarray]

# For each of the target's gates, its index in the framework's kernel. Keras and PyTorch order an
# LSTM's gates i, f, c, o. A GRU's are z, r, h in Keras, and r, z, h in PyTorch.
_TF1_GATE_ORDERS = {
    ("keras", 4): (0, 2, 1, 3),
    ("torch", 4): (0, 2, 1, 3),
    ("keras", 3): (1, 0, 2),
}
_KERAS2_GATE_ORDERS = {("torch", 3): (1, 0, 2)}
_TF1_FORGET_GATE = 2


@dataclass(frozen=True)
class Layout:
    """The choices that the variables' roles and shapes leave open.

    Attributes:
        channels_first: `(positions, channels)` of each feature map that the rewrite flattens with
            its channels first.
        has_tf1_cells: Whether the original's recurrent cells have TF1's layout, and not Keras 2's.
        forget_bias: What the original's LSTM cells add to their forget gate.
        transposes_squares: Whether a square matrix of no known role is transposed.
        swaps: Pairs of the original's variables whose counterparts are exchanged.
    """

    channels_first: frozenset[tuple[int, int]] = frozenset()
    has_tf1_cells: bool = True
    forget_bias: float = 1.0
    transposes_squares: bool = False
    swaps: tuple[tuple[str, str], ...] = ()

    def restore_channel_order(self, array: np.ndarray, axes: Sequence[int]) -> np.ndarray:
        """Return `array` with each flattened feature map among `axes` in TensorFlow's order."""
        orders = {
            position_count * channel_count: (channel_count, position_count)
            for position_count, channel_count in sorted(self.channels_first)
        }
        for axis in axes:
            if (length := array.shape[axis]) in orders:
                array = array.take(np.arange(length).reshape(orders[length]).T.ravel(), axis)
        return array


@dataclass(frozen=True)
class VariableView:
    """An array that is computed from the rewrite's variables, and may be one of the original's.

    Attributes:
        blocks: The arrays are stacked along their first axis. Each is the sum of some variables.
        size: The number of values in the result.
        orientations: The transforms of a variable to try, until the original's shape fits.
        columns: Selects and reorders the last axis.
        offset: What the original adds to these values in its graph.
    """

    blocks: tuple[tuple[int, ...], ...]
    size: int
    orientations: tuple[_Transform, ...] = (np.asarray,)
    columns: np.ndarray | None = None
    offset: np.ndarray | None = None

    @property
    def indices(self) -> list[int]:
        """The indices of the variables that it is computed from."""
        return [index for block in self.blocks for index in block]

    def compute(self, values: Values, shape: Shape, *, is_gradient: bool = False) -> np.ndarray:
        """Return the array for the rewrite's `values` or gradients, in the original's `shape`."""
        first = next(values[index] for index in self.indices if index in values)
        fitting = (
            f for f in self.orientations if squeeze_shape(f(first).shape) == squeeze_shape(shape)
        )
        orient = next(fitting, self.orientations[0])
        parts = []
        for block in self.blocks:
            terms = [orient(values[index]) for index in block if index in values]
            # The terms of a sum all have the gradient of the sum.
            parts.append(terms[0] if is_gradient else functools.reduce(np.add, terms))
        array = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if self.columns is not None:
            array = array[..., self.columns]
        if self.offset is not None and not is_gradient:
            array = array - self.offset
        return array.reshape(shape)


@dataclass(frozen=True)
class RewriteVariable:
    """A variable of the rewrite, with the `optimizers` that train it."""

    index: int
    fields: Fields
    shape: Shape
    optimizers: frozenset[int]


@dataclass(frozen=True)
class OriginalVariable:
    """A variable of the original, with the `optimizers` that train it."""

    name: str
    shape: Shape
    optimizers: frozenset[int]


class Pairing:
    """The rewrite's counterpart of each of the original's variables, under one `Layout`.

    Variables are paired in the order of their first use, among those that have the same size and
    are trained by the same optimizers.

    Attributes:
        layout: The layout.
        views: The counterparts, by the name of the original's variable.
        unpaired_originals: The original's variables that have none.
        unpaired_rewrites: The rewrite's trained variables that are no counterpart.
    """

    def __init__(
        self,
        originals: Sequence[OriginalVariable],
        rewrites: Sequence[RewriteVariable],
        layout: Layout,
    ) -> None:
        self.layout = layout
        self._originals = {variable.name: variable for variable in originals}
        by_index = {variable.index: variable for variable in rewrites}
        queues = collections.defaultdict(list)
        for view in _create_views(rewrites, layout):
            optimizers = frozenset().union(*(by_index[index].optimizers for index in view.indices))
            queues[optimizers, view.size].append(view)
        self.views: dict[str, VariableView] = {}
        self.unpaired_originals: list[OriginalVariable] = []
        for variable in originals:
            if queue := queues[variable.optimizers, math.prod(variable.shape)]:
                self.views[variable.name] = queue.pop(0)
            else:
                self.unpaired_originals.append(variable)
        self.unpaired_rewrites = [
            by_index[view.indices[0]]
            for (optimizers, _), queue in queues.items()
            for view in queue
            if optimizers
        ]
        for first, second in layout.swaps:
            self.views[first], self.views[second] = self.views[second], self.views[first]

    def list_swaps(self) -> Iterator[tuple[tuple[str, str], ...]]:
        """Yield the exchanges of variables that could be each other's, nearest and largest first.

        Two kernels come first with their biases, as for the two heads of a VAE, and then alone.
        """
        successors = dict(itertools.pairwise(self.views))
        groups = collections.defaultdict(list)
        for name in self.views:
            variable = self._originals[name]
            if variable.optimizers:
                groups[math.prod(variable.shape), variable.optimizers].append(name)
        for distance in range(1, max(map(len, groups.values()), default=0)):
            for key in sorted(groups, key=lambda key: -key[0]):
                for first, second in zip(groups[key], groups[key][distance:], strict=False):
                    biases = successors.get(first, first), successors.get(second, second)
                    shapes = {self._originals[name].shape for name in biases}
                    if len(shapes) == 1 and len({first, second, *biases}) == 4:
                        yield (first, second), biases
                    yield ((first, second),)

    def convert_values(self, values: Values, *, is_gradient: bool = False) -> dict[str, np.ndarray]:
        """Return the original's variables, or their gradients, given the rewrite's."""
        arrays = {}
        for name, view in self.views.items():
            if all(any(index in values for index in block) for block in view.blocks):
                array = view.compute(values, self._originals[name].shape, is_gradient=is_gradient)
                axes = range(array.ndim) if array.ndim <= 2 else ()
                arrays[name] = self.layout.restore_channel_order(array, axes)
        return arrays


def _create_views(variables: Sequence[RewriteVariable], layout: Layout) -> Iterator[VariableView]:
    """Yield the views: trained variables in order of use, and the others in that of creation."""

    def get_rank(variable: RewriteVariable) -> tuple[float, int]:
        use_rank = variable.fields["use_rank"] if variable.optimizers else None
        return math.inf if use_rank is None else use_rank, variable.index

    cells = collections.defaultdict(list)
    for variable in variables:
        cells[variable.fields["layer"]].append(variable)
    for variable in sorted(variables, key=get_rank):
        if not (variable.fields["layer"] and variable.fields["role"]):
            orientations = _list_orientations(variable, layout)
            yield VariableView(((variable.index,),), math.prod(variable.shape), orientations)
        elif variable.fields["role"] == "input_kernel":
            yield from _create_cell_views(cells[variable.fields["layer"]], layout)


def _list_orientations(variable: RewriteVariable, layout: Layout) -> tuple[_Transform, ...]:
    rank, role = len(variable.shape), variable.fields["role"]
    if variable.fields["framework"] == "torch" and rank > 2:
        # PyTorch's kernels have their two channel axes first, in the opposite order.
        return (lambda kernel: kernel.transpose(*range(2, rank), 1, 0)), np.asarray
    if rank != 2:
        return (np.asarray,)
    if role == "linear" or (not role and layout.transposes_squares):
        return np.transpose, np.asarray
    return np.asarray, np.transpose


def _create_cell_views(cell: Sequence[RewriteVariable], layout: Layout) -> Iterator[VariableView]:
    by_role: Mapping[str, list[RewriteVariable]] = collections.defaultdict(list)
    for variable in cell:
        by_role[variable.fields["role"]].append(variable)
    (kernel,), (recurrent_kernel,) = by_role["input_kernel"], by_role["recurrent_kernel"]
    biases = tuple(variable.index for variable in by_role["recurrent_bias"])
    framework = kernel.fields["framework"]
    orientations = (np.transpose if framework == "torch" else np.asarray,)
    unit_count, column_count = sorted(recurrent_kernel.shape)
    gate_count = column_count // unit_count
    gate_orders = _TF1_GATE_ORDERS if layout.has_tf1_cells else _KERAS2_GATE_ORDERS
    gates = np.arange(gate_count * unit_count).reshape(gate_count, unit_count)
    gates = gates[list(gate_orders.get((framework, gate_count), range(gate_count)))]

    if not layout.has_tf1_cells:
        for variable in (kernel, recurrent_kernel, *by_role["recurrent_bias"][:1]):
            block = biases if variable.index in biases else (variable.index,)
            yield VariableView((block,), math.prod(variable.shape), orientations, gates.ravel())
        return
    row_count = math.prod(kernel.shape) // column_count + unit_count
    # TF1's GRU has one kernel for its two gates, and one for its candidate.
    for columns in (gates[:2].ravel(), gates[2]) if gate_count == 3 else (gates.ravel(),):
        blocks = (kernel.index,), (recurrent_kernel.index,)
        yield VariableView(blocks, row_count * len(columns), orientations, columns)
        if biases:
            offset = np.zeros((gate_count, unit_count), np.float32)
            offset[_TF1_FORGET_GATE:3] = layout.forget_bias
            yield VariableView(
                (biases,),
                len(columns),
                (lambda bias: bias.reshape(-1, column_count).sum(axis=0),),
                columns,
                offset.ravel() if gate_count == 4 else None,
            )
