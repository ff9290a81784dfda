"""Writes a hand-made loss out again, op for op, in `keras.ops`."""

import ast
import collections
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.migration.codegen.keras.formatting import format_literal
from tf1_mnist.migration.programs.tensors import results, sources
from tf1_mnist.tf_compat.imports import Tensor

_UNARY = "Abs Exp Log Log1p Sqrt Rsqrt Square Sigmoid Tanh Relu Softplus Softmax Reciprocal Sign"
_FORMS = {
    **{name: f"ops.{name.lower()}({{0}})" for name in _UNARY.split()},
    **dict.fromkeys(["Add", "AddV2"], "{0} + {1}"),
    **dict.fromkeys(["RealDiv", "Div"], "{0} / {1}"),
    **dict.fromkeys(["Select", "SelectV2"], "ops.where({0}, {1}, {2})"),
    "Sub": "{0} - {1}",
    "Mul": "{0} * {1}",
    "Neg": "-{0}",
    "Pow": "{0} ** {1}",
    "Equal": "ops.equal({0}, {1})",
    "NotEqual": "ops.not_equal({0}, {1})",
    "GatherV2": "ops.take({0}, ops.cast({1}, 'int32'), axis={2})",
    "Greater": "{0} > {1}",
    "GreaterEqual": "{0} >= {1}",
    "Less": "{0} < {1}",
    "LessEqual": "{0} <= {1}",
    "DivNoNan": "ops.divide_no_nan({0}, {1})",
    "Maximum": "ops.maximum({0}, {1})",
    "Minimum": "ops.minimum({0}, {1})",
    "ClipByValue": "ops.clip({0}, {1}, {2})",
    "SquaredDifference": "ops.square({0} - {1})",
    "L2Loss": "ops.sum(ops.square({0})) / 2",
    "LogSoftmax": "ops.log_softmax({0})",
    "StopGradient": "ops.stop_gradient({0})",
    "ArgMax": "ops.argmax({0}, axis={1})",
    "OneHot": "ops.one_hot(ops.cast({0}, 'int32'), {1})",
}
_CROSS_ENTROPIES = {
    "SoftmaxCrossEntropyWithLogits": "ops.categorical_crossentropy",
    "SparseSoftmaxCrossEntropyWithLogits": "ops.sparse_categorical_crossentropy",
}
_REDUCTIONS = {"Sum", "Mean", "Max", "Min"}
_RESHAPES = {"Reshape", "Squeeze", "ExpandDims"}
_UNCHANGED = {"Identity", "CheckNumerics", "PreventGradient", "Print"}
# For each operator, the constant that changes nothing, and the sides on which it may stand.
_NEUTRAL = {
    "Add": (0, 0, 1),
    "AddV2": (0, 0, 1),
    "Sub": (0, 1),
    "Mul": (1, 0, 1),
    "RealDiv": (1, 1),
}
_NAMES = {"Softmax": "probabilities", "Sigmoid": "probabilities", "OneHot": "one_hot"}
_LONGEST_PART = 50
_LARGEST_CONSTANT = 100

Evaluate = Callable[..., Any]
"""Takes tensors, and optionally the number of `rows` to compute them for."""


def function_body(result: Tensor, names: Mapping[Tensor, str], evaluate: Evaluate) -> list[str]:
    """Statements that return the sum of `result`, from labels and outputs with these `names`."""
    writer = _Writer(result, names, evaluate)
    text = writer.text(result)
    total = text if writer.values[result].ndim == 0 else f"ops.sum({text})"
    lines = [*writer.lines, f"return {total}"]
    # Every part was put in brackets. This leaves those that are needed.
    return [ast.unparse(ast.parse(line)).replace("'", '"').replace("e-0", "e-") for line in lines]


def is_squashed(tensor: Tensor) -> bool:
    while tensor.op.type in _RESHAPES | _UNCHANGED:
        tensor = tensor.op.inputs[0]
    return tensor.op.type in ("Softmax", "Sigmoid")


class _Writer:
    def __init__(self, result: Tensor, names: Mapping[Tensor, str], evaluate: Evaluate) -> None:
        self._varying = results(names, sources([result], names))
        needed = {each for t in self._varying - names.keys() for each in t.op.inputs} | {result}
        self.values = dict(zip(needed, map(np.asarray, evaluate(list(needed))), strict=True))
        self._uses = collections.Counter(
            each for tensor in self._varying - names.keys() for each in tensor.op.inputs
        )
        *_, outputs = names
        self._learned = results([outputs], self._varying)
        self._evaluate, self._outputs = evaluate, names[outputs]
        self._texts = dict(names)
        self._taken = collections.Counter(names.values())
        self.lines: list[str] = []

    def text(self, tensor: Tensor) -> str:
        if tensor not in self._varying:
            return self._constant(tensor)
        if tensor not in self._texts:
            text = self._operation(tensor.op, tensor)
            long = len(text.replace("(", "").replace(")", "")) > _LONGEST_PART
            worth_a_name = self._uses[tensor] > 1 or tensor.op.type in _NAMES or long
            if worth_a_name and self._uses[tensor] and not text.isidentifier():
                text = self._name(tensor, text)
            self._texts[tensor] = text if text.isidentifier() else f"({text})"
        return self._texts[tensor]

    def _name(self, tensor: Tensor, text: str) -> str:
        rank = self.values[tensor].ndim
        name = _NAMES.get(tensor.op.type) or ("total", "losses", "terms")[min(rank, 2)]
        if text.startswith("ops.clip("):
            name = "clipped"
        self._taken[name] += 1
        name += f"_{self._taken[name]}" * (self._taken[name] > 1)
        self.lines.append(f"{name} = {text}")
        return name

    def _operation(self, op: Any, tensor: Tensor) -> str:
        inputs, first = list(op.inputs), op.inputs[0]
        value, kind = self.values[tensor], op.type
        neutral, *sides = _NEUTRAL.get(kind, (None,))
        for side in sides:
            constant, other = inputs[side], inputs[1 - side]
            idle = constant not in self._varying and (self.values[constant] == neutral).all()
            if idle and self.values[other].shape == value.shape:
                return self.text(other)
        same_shape = self.values[first].shape == value.shape
        is_idle = kind in _UNCHANGED or (kind == "StopGradient" and first not in self._learned)
        if is_idle or (kind in _RESHAPES | _REDUCTIONS and same_shape):
            return self.text(first)
        if kind in _RESHAPES:
            return (
                f"ops.reshape({self.text(first)}, {(-1, *value.shape[1:]) if value.ndim else ()})"
            )
        if kind in _REDUCTIONS:
            axes = self.values[inputs[1]].ravel().tolist()
            axis = f", axis={axes[0] if len(axes) == 1 else tuple(axes)}" * bool(value.ndim)
            keep = ", keepdims=True" * op.get_attr("keep_dims")
            return f"ops.{kind.lower()}({self.text(first)}{axis}{keep})"
        if kind == "Transpose":
            order = self.values[inputs[1]].tolist()
            moved = f"ops.transpose({self.text(first)}, {order})"
            return self.text(first) if order == sorted(order) else moved
        if kind == "Cast":
            before = self.values[first]
            if before.dtype != bool and value.dtype != bool and np.allclose(before, value):
                return self.text(first)
            return f"ops.cast({self.text(first)}, '{value.dtype}')"
        if kind in _CROSS_ENTROPIES:
            logits = self.text(first)
            # Keras would skip a softmax or a sigmoid that comes just before.
            if is_squashed(first):
                logits = f"ops.log_softmax({logits})"
            return f"{_CROSS_ENTROPIES[kind]}({self.text(inputs[1])}, {logits}, from_logits=True)"
        if kind == "AddN":
            terms = (each for each in inputs if each in self._varying or self.values[each].any())
            return " + ".join(map(self.text, terms))
        if kind == "Maximum" and first.op.type == "Minimum" and first in self._varying:
            return _FORMS["ClipByValue"].format(
                *map(self.text, [first.op.inputs[0], inputs[1], first.op.inputs[1]])
            )
        if kind == "Log" and first.op.type == "Softmax" and first in self._varying:
            return _FORMS["LogSoftmax"].format(self.text(first.op.inputs[0]))
        if kind == "DivNoNan" and inputs[1] not in self._varying:
            kind = "Div"
        if kind not in _FORMS or tensor.value_index:
            raise InputError(f"Its loss uses {kind} (at {op.name}), which cannot be written out.")
        return _FORMS[kind].format(*map(self.text, inputs))

    def _constant(self, tensor: Tensor) -> str:
        value = self.values[tensor]
        if (count := self._per_row(tensor)) is not None:
            size = f"batch_size = ops.cast(ops.shape({self._outputs})[0], 'float32')"
            self.lines += [size] * (size not in self.lines)
            return "batch_size" if count == 1 else f"({format_literal(count)} * batch_size)"
        if value.size and (value == value.flat[0]).all():
            return f"({format_literal(value.flat[0])})"
        if value.ndim != 1 or value.size > _LARGEST_CONSTANT:
            raise InputError(f"Its loss uses a table of numbers, {tensor.op.name}.")
        return f"ops.array({format_literal(value.tolist())})"

    def _per_row(self, tensor: Tensor) -> float | None:
        """If this number grows with the batch, by how much for each row."""
        value = self.values[tensor]
        if value.ndim or value.dtype.kind != "f" or tensor.op.type == "Const":
            return None
        try:
            alone = self._evaluate(tensor, rows=1)
        except InputError:  # The graph takes one size of batch only.
            return None
        return None if alone == value else float(alone)
