"""Finds where a graph's model ends and its loss begins."""

import heapq
from collections.abc import Callable, Collection

from tf1_mnist.errors import InputError
from tf1_mnist.migration.programs.tensors import sources
from tf1_mnist.tf_compat.imports import Tensor

_BEGINS_LOSS = {"Softmax", "LogSoftmax", "Log", "Exp"}
_ENDS_LAYER = {
    *("Relu", "Relu6", "Elu", "Selu", "LeakyRelu", "Sigmoid", "Tanh", "Softplus", "Softsign"),
    *("MaxPool", "AvgPool", "Merge"),
}


def narrows_and_penalties(
    loss: Tensor, weighted: set[Tensor], learned: set[Tensor], labelled: set[Tensor]
) -> tuple[list[Tensor], list[Tensor]]:
    """The tensors after the last layer that all of the model passes, and the weights' own terms.

    `weighted` tensors depend on weights. Of those, `learned` ones read the inputs too, and
    `labelled` ones the labels.
    """

    def is_a_loss(tensor: Tensor) -> bool:
        return tensor is loss or tensor in labelled or tensor.shape.rank == 0

    narrows: list[Tensor] = []
    penalties: dict[Tensor, None] = {}
    waiting, seen = [(-loss.op._id, 0, loss)], {loss}
    while waiting and loss in learned:
        tensor = heapq.heappop(waiting)[2]
        weights = [each for each in tensor.op.inputs if each in weighted and each not in learned]
        if not waiting:
            narrows.append(tensor)
        if any(each.shape.rank != 0 or not is_a_loss(tensor) for each in weights):
            if not is_a_loss(narrows[-1]):
                return narrows[::-1], list(penalties)
            other = waiting[-1][2].op.name if waiting else "the labels"
            raise InputError(
                f"Its loss reads {other} as well as {tensor.op.name}, and `fit` needs a model "
                "with one input and a loss that sees only its output."
            )
        penalties |= dict.fromkeys(weights)
        for each in learned.intersection(tensor.op.inputs) - seen:
            seen.add(each)
            heapq.heappush(waiting, (-each.op._id, each.value_index, each))
    raise InputError("Its loss does not come from a model with weights and inputs.")


def model_output(
    narrows: list[Tensor],
    batch: Collection[Tensor],
    batch_size: int,
    shape_of: Callable[[Tensor], tuple[int, ...]],
) -> Tensor:
    """The last layer's output, after its activation and dropout but before a softmax."""
    chosen, rows = narrows[0], shape_of(narrows[0])[0]
    for tensor in narrows[1:]:
        added = sources([tensor], [chosen, *batch]) - {chosen}
        types = {each.op.type for each in added}
        if added.intersection(batch) or types & _BEGINS_LOSS:
            break
        shape = shape_of(tensor)
        is_layer = tensor.op.type in _ENDS_LAYER or "RandomUniform" in " ".join(types)
        has_rows = shape[1:] and shape[0] in (rows, batch_size)
        if has_rows and (is_layer or shape != shape_of(chosen)):
            chosen = tensor
    return chosen
