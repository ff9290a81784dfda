"""Follows values through a graph."""

from collections.abc import Collection, Iterable

from tf1_mnist.tf_compat.imports import Tensor

_IGNORES_VALUES = {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"}


def sources(tensors: Iterable[Tensor], given: Collection[Tensor] = ()) -> set[Tensor]:
    """The tensors, and all those whose values go into them, short of what feeds `given`."""
    found, waiting = set(), list(tensors)
    while waiting:
        if (tensor := waiting.pop()) not in found:
            found.add(tensor)
            if tensor not in given and tensor.op.type not in _IGNORES_VALUES:
                waiting += tensor.op.inputs
    return found


def results(tensors: Iterable[Tensor], within: Collection[Tensor]) -> set[Tensor]:
    """The tensors, and all those in `within` that their values go into."""
    found, waiting = set(), list(tensors)
    while waiting:
        if (tensor := waiting.pop()) not in found:
            found.add(tensor)
            users = (op for op in tensor.consumers() if op.type not in _IGNORES_VALUES)
            waiting += [each for op in users for each in op.outputs if each in within]
    return found


def behind(tensor: Tensor) -> Tensor:
    """The tensor that this one only passes on."""
    while tensor.op.type in ("Identity", "ReadVariableOp", "Cast"):
        tensor = tensor.op.inputs[0]
    return tensor
