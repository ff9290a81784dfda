"""Handlers for matrix products."""

import re
import string

import numpy as np

from tf1_mnist.migration.handlers.context import ConversionContext
from tf1_mnist.migration.handlers.registry import register_handler
from tf1_mnist.migration.handlers.views import MixedExamplesError, View
from tf1_mnist.migration.ir.nodes import Node, UnsupportedError, derive_weight

_EQUATION_PATTERN = re.compile(r"([a-z]+),([a-z]+)->([a-z]+)")


@register_handler("MatMul")
def convert_matmul(context: ConversionContext, node: Node) -> View:
    """Add a Dense, an EinsumDense if the kernel varies by position, or `ops.matmul`."""
    left, right = node.inputs
    is_transposed = [
        bool(node.attributes.get("transpose_a") or node.attributes.get("adj_x")),
        bool(node.attributes.get("transpose_b") or node.attributes.get("adj_y")),
    ]

    def get_operand_view(index: int) -> View:
        view = context.node_views[node.inputs[index]]
        return view.swapaxes(-1, -2) if is_transposed[index] else view

    if left.is_data and right.is_data:
        inputs = [context.views.materialize_view(get_operand_view(index)) for index in (0, 1)]
        layer = context.add_layer(node, "ops.matmul", inputs, shape=node.shape[1:])
        return context.views.get_view(layer)

    # In `kernel @ data`, the features are the rows of the data.
    data_index, kernel_index, feature_axis = (1, 0, -2) if right.is_data else (0, 1, -1)
    kernel = node.inputs[kernel_index]
    matrix_shape = kernel.shape[-2:]
    if np.ptp(kernel.value.reshape(-1, *matrix_shape), axis=0).any():
        return _add_einsum_dense(context, node, *_get_matmul_subscripts(node, is_transposed))
    if len(kernel.shape) > 2:  # One matrix is tiled over the batch.
        kernel = derive_weight(lambda value: value.reshape(-1, *matrix_shape)[0], kernel)
    if is_transposed[kernel_index] != right.is_data:  # Dense expects (features, units).
        kernel = derive_weight(np.transpose, kernel)
    return _add_dense(context, node, get_operand_view(data_index), feature_axis, kernel)


@register_handler("Einsum")
def convert_einsum(context: ConversionContext, node: Node) -> View:
    """Add a Dense if one axis is multiplied by a matrix, or else an EinsumDense or `ops.einsum`."""
    equation = node.attributes["equation"]
    match = _EQUATION_PATTERN.fullmatch(equation)
    if match is None:
        reason = f"the equation {equation!r} does not have two operands with lower-case subscripts"
        raise UnsupportedError(node.op, node.name, reason)
    left_axes, right_axes, output_axes = match.groups()
    left, right = node.inputs
    if left.is_data and right.is_data:
        inputs = [context.materialize_node(operand) for operand in node.inputs]
        arguments = equation, ..., ...
        layer = context.add_layer(node, "ops.einsum", inputs, arguments, shape=node.shape[1:])
        return context.views.get_view(layer)
    contracted_axis, new_axes = right_axes[0], right_axes[1:]
    dense_axes = left_axes.replace(contracted_axis, new_axes)
    if right.is_data or len(new_axes) != 1 or set(output_axes) != set(dense_axes):
        return _add_einsum_dense(context, node, [left_axes, right_axes], output_axes)
    feature_axis = left_axes.index(contracted_axis)
    view = _add_dense(context, node, context.node_views[left], feature_axis, right)
    return view.transpose([dense_axes.index(axis) for axis in output_axes])


def _get_matmul_subscripts(node: Node, is_transposed: list[bool]) -> tuple[list[str], str]:
    """Return the einsum subscripts of a batched MatMul's operands, and those of its output."""
    batch_axes = string.ascii_lowercase[: len(node.shape) - 2]
    operand_axes = []
    for index, matrix_axes in enumerate(("xy", "yz")):
        missing_rank = len(node.shape) - len(node.inputs[index].shape)
        ordered_axes = matrix_axes[::-1] if is_transposed[index] else matrix_axes
        operand_axes.append(batch_axes[missing_rank:] + ordered_axes)
    return operand_axes, f"{batch_axes}xz"


def _add_dense(
    context: ConversionContext, node: Node, view: View, feature_axis: int, kernel: Node
) -> View:
    (source,), restore_layout = context.views.materialize_along_axis([view], feature_axis)
    units = kernel.shape[1]
    shape = (*source.shape[:-1], units)
    return restore_layout(
        context.add_layer(node, "Dense", [source], [units], weights={"kernel": kernel}, shape=shape)
    )


def _add_einsum_dense(
    context: ConversionContext, node: Node, operand_axes: list[str], output_axes: str
) -> View:
    """Add a product with one kernel for each position, as between capsules."""
    data_index, kernel_index = (1, 0) if node.inputs[1].is_data else (0, 1)
    view, data_axes = context.node_views[node.inputs[data_index]], operand_axes[data_index]
    kernel, kernel_axes = node.inputs[kernel_index], operand_axes[kernel_index]
    batch_axis = context.views.find_batch_axis(view)
    if batch_axis is None or data_axes[batch_axis] not in output_axes:
        raise MixedExamplesError
    batch = data_axes[batch_axis]
    if batch in kernel_axes:  # The kernel is tiled over the batch.
        tiled_axis = kernel_axes.index(batch)
        kernel = derive_weight(lambda value: value.take(0, tiled_axis), kernel)
    data_axes = data_axes.replace(batch, "")
    kernel_axes = kernel_axes.replace(batch, "")
    example_axes = output_axes.replace(batch, "")
    equation = f"{batch}{data_axes},{kernel_axes}->{batch}{example_axes}"
    source = context.views.materialize_view(np.moveaxis(view, batch_axis, 0))
    shape = tuple(node.shape[output_axes.index(axis)] for axis in example_axes)
    layer = context.add_layer(
        node, "EinsumDense", [source], [equation, shape], weights={"kernel": kernel}, shape=shape
    )
    return np.moveaxis(context.views.get_view(layer), 0, output_axes.index(batch))
