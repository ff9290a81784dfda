"""Passes that remove redundant ops. Each returns a node's replacement, or None."""

import numpy as np

from tf1_mnist.migration.ir.nodes import SLICING_OPS, Attributes, Node, create_constant
from tf1_mnist.migration.rewriters.matching import Pattern, match_pattern
from tf1_mnist.migration.tracing.op_execution import execute_op

_MAX_CONCAT_INPUTS = 16
_IDENTITY_PATTERNS: list[Pattern] = [
    ("Mul", "x", 1),
    ("Div", "x", 1),
    ("Add", "x", 0),
    ("Sub", "x", 0),
]
_SPACE_TO_BATCH: Pattern = ("SpaceToBatchND", "x", "rates", "paddings")
_DILATED_2D_PATTERNS: list[Pattern] = [
    ("BatchToSpaceND", (op, _SPACE_TO_BATCH, "kernel"), "block_shape", "crops")
    for op in ("Conv2D", "DepthwiseConv2dNative")
]
_DILATED_1D_PATTERN: Pattern = (
    "BatchToSpaceND",
    ("Squeeze", ("Conv2D", ("ExpandDims", _SPACE_TO_BATCH, "axis"), "kernel")),
    "block_shape",
    "crops",
)


def rewrite_slice_of_concat(node: Node) -> Node | None:
    """Replace a slice that equals one input of a Concat or Pack, as in a cell's state, by it."""
    if node.op not in SLICING_OPS:
        return None
    concat = node.data_inputs[0]
    if concat.op not in ("Concat", "Pack") or len(concat.inputs) > _MAX_CONCAT_INPUTS:
        return None
    # Give each element a unique id, and see which ids the slice selects.
    element_ids = []
    offset = 0
    for operand in concat.inputs:
        if operand.value.dtype.kind == "f":
            ids = offset + np.arange(operand.value.size, dtype=float)
            element_ids.append(ids.reshape(operand.shape))
        else:  # The axis of a Concat.
            element_ids.append(operand.value)
        offset += operand.value.size
    selected_ids = node.compute_on_data(concat.compute(*element_ids))
    for operand, ids in zip(concat.inputs, element_ids, strict=True):
        if np.array_equal(ids, selected_ids):
            return operand
    return None


def rewrite_dilated_convolution(node: Node) -> Node | None:
    """Replace a convolution between SpaceToBatchND and BatchToSpaceND by a dilated one.

    The ops had no `dilations` attribute before TensorFlow 1.5, and later versions rarely used it.
    """
    for captures in match_pattern(node, *_DILATED_2D_PATTERNS):
        images, convolution = captures["x"], node.inputs[0]
        dilated = node.create_replacement(convolution.op, [images, captures["kernel"]])
        dilated.attributes = _get_dilated_attributes(
            convolution,
            rates=captures["rates"].value.tolist(),
            preserves_size=images.shape[1:3] == node.shape[1:3],
        )
        return dilated
    for captures in match_pattern(node, _DILATED_1D_PATTERN):
        sequence, convolution = captures["x"], node.inputs[0].inputs[0]
        attributes = _get_dilated_attributes(
            convolution,
            rates=[1, *captures["rates"].value.tolist()],
            preserves_size=sequence.shape[1] == node.shape[1],
        )
        (images,) = execute_op("ExpandDims", [sequence, captures["axis"]], node.name)
        inputs = [images, captures["kernel"]]
        dilated = Node("Conv2D", inputs, node.value[:, None], node.name, attributes)
        return execute_op("Squeeze", [dilated], node.name, squeeze_dims=[1])[0]
    return None


def _get_dilated_attributes(
    convolution: Node, *, rates: list[int], preserves_size: bool
) -> Attributes:
    padding = "SAME" if preserves_size else "VALID"
    return convolution.attributes | {"dilations": [1, *rates, 1], "padding": padding}


def rewrite_identity_arithmetic(node: Node) -> Node | None:
    """Remove a multiplication or division by 1, and an addition or subtraction of 0."""
    if any(operand.op == "State" for operand in node.inputs):  # Its zeros are only assumed.
        return None
    for captures in match_pattern(node, *_IDENTITY_PATTERNS):
        if captures["x"].shape == node.shape:
            return captures["x"]
    return None


def rewrite_zero_matmul(node: Node) -> Node | None:
    """Fold a product with `tf.zeros`, an idiom for an initial state of the batch's size."""
    if node.op == "MatMul" and node.inputs[1].fill_value == 0:
        return create_constant(node.value)
    return None
