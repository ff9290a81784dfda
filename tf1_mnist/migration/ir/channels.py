"""Rewrites channels-first ops, which a CPU cannot run, as channels-last between transposes."""

import logging
from collections.abc import Iterable, Iterator

from numpy.typing import ArrayLike

from tf1_mnist.tf_compat.graphs import NodeDef
from tf1_mnist.tf_compat.imports import tf

_logger = logging.getLogger(__name__)

_NCHW_TO_NHWC = [0, 2, 3, 1]
_NHWC_TO_NCHW = [0, 3, 1, 2]
_IMAGE_INPUT_INDEX = {"Conv2DBackpropInput": 2} | dict.fromkeys(
    (
        *("Conv2D", "DepthwiseConv2dNative", "MaxPool", "AvgPool", "BiasAdd"),
        *("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"),
    ),
    0,
)


def rewrite_channels_first(nodes: Iterable[NodeDef]) -> Iterator[NodeDef]:
    """Yield equivalent nodes in which every tensor keeps its name and layout.

    The given nodes are not modified.
    """
    nodes = list(nodes)
    rewritten_names = {node.name for node in nodes if _is_channels_first(node)}
    if not rewritten_names:
        yield from nodes
        return
    for original in nodes:
        node = tf.NodeDef.FromString(original.SerializeToString())
        for index, tensor in enumerate(node.input):
            name, _, port = tensor.partition(":")
            if name in rewritten_names and port not in ("", "0"):  # A batch mean or variance.
                node.input[index] = f"{name}/channels_last:{port}"
        if node.name in rewritten_names:
            _logger.debug("Rewriting the NCHW %s at %s as NHWC", node.op, node.name)
            yield from _wrap_in_transposes(node)
        else:
            yield node


def create_constant_node(name: str, value: ArrayLike, dtype: int, frame_tensor: str) -> NodeDef:
    """Create a `Const` node.

    Args:
        name: The node's name.
        value: Its value.
        dtype: Its `DataType` enum value.
        frame_tensor: A tensor in the loop or branch in which the constant must be.
    """
    node = tf.NodeDef(name=name, op="Const", input=["^" + frame_tensor.partition(":")[0]])
    node.attr["dtype"].type = dtype
    node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value, tf.as_dtype(dtype)))
    return node


def _is_channels_first(node: NodeDef) -> bool:
    if node.op not in _IMAGE_INPUT_INDEX or "data_format" not in node.attr:
        return False
    return bool(node.attr["data_format"].s == b"NCHW")


def _wrap_in_transposes(node: NodeDef) -> Iterator[NodeDef]:
    name, image_index = node.name, _IMAGE_INPUT_INDEX[node.op]
    images = node.input[image_index]
    int32 = tf.int32.as_datatype_enum

    def permute_tensor(op: str, name: str, tensor: str, order: list[int]) -> Iterator[NodeDef]:
        yield create_constant_node(f"{name}/order", order, int32, images)
        permuted = tf.NodeDef(name=name, op=op, input=[tensor, f"{name}/order"])
        if op == "Transpose":
            permuted.attr["T"].type = node.attr["T"].type or tf.float32.as_datatype_enum
        else:
            permuted.attr["Tparams"].type = permuted.attr["Tindices"].type = int32
        yield permuted

    yield from permute_tensor("Transpose", f"{name}/images", images, _NCHW_TO_NHWC)
    node.input[image_index] = f"{name}/images"
    if node.op == "Conv2DBackpropInput":
        yield from permute_tensor("Gather", f"{name}/sizes", node.input[0], _NCHW_TO_NHWC)
        node.input[0] = f"{name}/sizes"
    for key in {"strides", "ksize", "dilations", "explicit_paddings"} & set(node.attr):
        sizes = node.attr[key].list.i
        stride = len(sizes) // 4  # explicit_paddings has two entries for each axis, or none.
        sizes[:] = [
            size for axis in _NCHW_TO_NHWC for size in sizes[stride * axis : stride * (axis + 1)]
        ]
    node.name = f"{name}/channels_last"
    node.attr["data_format"].s = b"NHWC"
    yield node
    yield from permute_tensor("Transpose", name, node.name, _NHWC_TO_NCHW)
