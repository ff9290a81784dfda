"""Finds the state of a training step that is not in its variables.

Such a step can be neither traced once into a loop nor restored from a checkpoint. The checks deny
by default: whatever they do not know to be stateless counts as state.
"""

import dis
import re
from collections.abc import Iterable, Iterator, MutableMapping, MutableSequence, MutableSet
from numbers import Number
from types import CodeType, FunctionType

import numpy as np

from tf1_mnist.tf_compat.graph_functions import get_function_nodes, is_stateful_op
from tf1_mnist.tf_compat.imports import Graph, Operation, tf

_GLOBAL_WRITE_OPCODES = {"STORE_GLOBAL", "DELETE_GLOBAL"}
_ATTRIBUTE_OPCODES = {"LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR", "DELETE_ATTR"}
# Stateful ops whose state is a variable, or lasts for one `Session.run`.
_ALLOWED_STATEFUL_OPS = re.compile(
    r"Var(?:Handle|IsInitialized)Op|.*VariableOp|Variable(?:Shape|V2)|Resource(?:Apply|Sparse|"
    r"Scatter|Gather|Strided).*|While|If|Case|StatefulPartitionedCall|Assert|CheckNumerics.*|"
    r"TensorArray.*|Stack.*"
)


def get_step_dependencies(step: FunctionType) -> list[object]:
    """Return the function `step`, its default arguments and the values of its global names."""
    instructions = _iterate_instructions(step.__code__)
    names = [item.argval for item in instructions if item.opname == "LOAD_GLOBAL"]
    return [step, *_get_defaults(step), *map(step.__globals__.get, names)]


def find_python_state(step: object) -> str | None:
    """Describe why calls of `step` may differ, or return `None` if they cannot.

    Args:
        step: A script's `train_on`. It is stateless if it reads only its arguments, constants and
            graph elements, and calls only `session.run`.
    """
    if not isinstance(step, FunctionType) or step.__closure__:
        return "train_on is not a plain function"
    if not all(map(_is_immutable, _get_defaults(step))):
        return "train_on has a mutable default argument"
    for instruction in _iterate_instructions(step.__code__):
        opcode, name = instruction.opname, instruction.argval
        if opcode in _GLOBAL_WRITE_OPCODES:
            return f"train_on assigns the global `{name}`"
        if opcode == "IMPORT_NAME":
            return f"train_on imports `{name}`"
        if opcode in _ATTRIBUTE_OPCODES and name != "run":
            return f"train_on uses the attribute `{name}`"
        if opcode == "LOAD_GLOBAL":
            is_builtin = name not in step.__globals__
            if is_builtin or not _is_immutable(step.__globals__[name]):
                return f"train_on uses `{name}`, which is not a constant or a graph element"
    return None


def has_mutable_container(function: FunctionType) -> bool:
    """Return whether `function` has a list, dict, set or array as a global or default argument."""
    container_types = MutableSequence, MutableMapping, MutableSet, np.ndarray
    return any(isinstance(value, container_types) for value in get_step_dependencies(function))


def find_stateful_op(ops: Iterable[Operation], graph: Graph) -> str | None:
    """Return the type of an op that has state other than variables, such as a random op.

    Args:
        ops: The ops to search.
        graph: Their graph, whose loop and branch bodies are searched too.
    """
    op_types = {op.type for op in ops} | {node.op for node in get_function_nodes(graph)}
    for op_type in sorted(op_types):
        is_allowed = not is_stateful_op(op_type) or _ALLOWED_STATEFUL_OPS.fullmatch(op_type)
        if "PyFunc" in op_type or not is_allowed:
            return op_type
    return None


def _get_defaults(function: FunctionType) -> list[object]:
    return [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]


def _iterate_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_instructions(constant)


def _is_immutable(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_immutable, value))
    return value is None or isinstance(value, (Number, str, tf.Tensor, tf.Operation, tf.Variable))
