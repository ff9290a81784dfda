"""Executes single TensorFlow ops, provided that they have no side effects."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.migration.ir.nodes import Attributes, Kernel, Node, UnsupportedError
from tf1_mnist.migration.ir.saved_graph import NodeDef
from tf1_mnist.tf_compat.imports import tf
from tf1_mnist.tf_compat.ops import OpDef, call_raw_op, enter_eager_mode, get_op_def

_CANONICAL_OPS = {
    "AddV2": "Add",
    "BiasAdd": "Add",
    "BiasAddV1": "Add",
    "FusedBatchNormV2": "FusedBatchNorm",
    "FusedBatchNormV3": "FusedBatchNorm",
    "BatchMatMul": "MatMul",
    "BatchMatMulV2": "MatMul",
    "BatchMatMulV3": "MatMul",
    "RealDiv": "Div",
    "ConcatV2": "Concat",
    "SelectV2": "Select",
}
# Rewriters evaluate these ops on operands of other shapes, which BiasAdd would reject.
_NUMPY_KERNELS: dict[str, Kernel] = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply}
_ERROR_DECORATION_PATTERN = re.compile(r"\{\{.*?\}\} ?|\s*\[Op:.*")


class ShapeError(InputError):
    """An op rejects the arrays on which it was executed."""


def is_pure(op_type: str) -> bool:
    """Return whether an op can neither access a file, nor change a variable, nor run Python."""
    op_def = get_op_def(op_type)
    if op_def is None or op_def.is_stateful or "PyFunc" in op_type:
        return False
    arguments = [*op_def.input_arg, *op_def.output_arg]
    return not any(argument.type == tf.string or argument.is_ref for argument in arguments)


def require_op_def(op_type: str, op_name: str) -> OpDef:
    """Return the definition of `op_type`.

    Raises:
        UnsupportedError: If the installed TensorFlow lacks the op. The message names `op_name`.
    """
    op_def = get_op_def(op_type)
    if op_def is None:
        raise UnsupportedError(op_type, op_name, "the installed TensorFlow has no such op")
    return op_def


def read_attributes(node_def: NodeDef, op_def: OpDef) -> Attributes:
    """Return the attributes that `op_def` declares, from `node_def` or else from the defaults."""
    attributes = {}
    for declaration in op_def.attr:
        if declaration.name in node_def.attr:
            attributes[declaration.name] = _decode_attribute(node_def.attr[declaration.name])
        elif declaration.HasField("default_value"):
            attributes[declaration.name] = _decode_attribute(declaration.default_value)
    return attributes


def _decode_attribute(attr_value: Any) -> object:
    field_name = attr_value.WhichOneof("value")
    if field_name == "list":
        return [item for _, items in attr_value.list.ListFields() for item in items]
    if field_name == "s":
        return attr_value.s.decode()
    return getattr(attr_value, field_name or "i")


def execute_op(op_type: str, inputs: Sequence[Node], name: str, **attributes: object) -> list[Node]:
    """Execute a TensorFlow op on the values of `inputs`.

    Args:
        op_type: The op's type. Its variants, such as "AddV2", share one `Node.op`.
        inputs: The operands, with list inputs flattened.
        name: The name of the resulting nodes.
        **attributes: The op's attributes.

    Returns:
        One node for each output.

    Raises:
        UnsupportedError: If the op may have side effects.
        ShapeError: If the op rejects the values.
    """
    if not is_pure(op_type) or not hasattr(tf.raw_ops, op_type):
        raise UnsupportedError(op_type, name, "the op may have side effects, so it is not executed")
    canonical_op = _CANONICAL_OPS.get(op_type, op_type)

    def create_kernel(index: int) -> Kernel:
        return lambda *values: _run_eagerly(op_type, name, attributes, values)[index]

    outputs = _run_eagerly(op_type, name, attributes, [operand.value for operand in inputs])
    return [
        Node(
            canonical_op,
            list(inputs),
            value,
            name,
            attributes=dict(attributes),
            output_index=index,
            compute=_NUMPY_KERNELS.get(canonical_op) or create_kernel(index),
        )
        for index, value in enumerate(outputs)
    ]


def _run_eagerly(
    op_type: str, name: str, attributes: Attributes, values: Sequence[np.ndarray]
) -> list[np.ndarray]:
    options = dict(attributes)
    if "squeeze_dims" in options:
        options["axis"] = options.pop("squeeze_dims")
    with enter_eager_mode():
        tensors = map(tf.constant, values)
        inputs = []
        for argument in require_op_def(op_type, name).input_arg:
            # TensorFlow infers the dtype from the inputs, which allows evaluation in float64.
            options.pop(argument.type_attr, None)
            list_length = options.pop(argument.number_attr, None)
            if list_length is None:
                inputs.append(next(tensors))
            else:
                inputs.append(list(itertools.islice(tensors, list_length)))
        try:
            outputs = call_raw_op(op_type, inputs, options)
        except (tf.errors.OpError, TypeError, ValueError) as error:
            reason = _ERROR_DECORATION_PATTERN.sub("", str(error).strip().splitlines()[0])
            raise ShapeError(f"the {op_type} at {name} fails: {reason}") from None
    return [np.asarray(output) for output in outputs]
