"""Finds moving averages of a model's weights, and selects the set that the user asked for.

The graph's update ops identify an average under any name. Checkpoint entries that the graph does
not update are identified by their keys.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.migration.ir.saved_graph import (
    ASSIGNMENT_OPS,
    INCREMENT_OPS,
    SavedGraph,
    Values,
    split_name,
)
from tf1_mnist.migration.readers.endpoints import KERNEL_OP_PREFIXES
from tf1_mnist.migration.readers.loaded_model import LoadedModel

_logger = logging.getLogger(__name__)

RAW = "raw"
AVERAGED = "averaged"
_DEFAULT_AVERAGE_NAME = re.compile(r"/ExponentialMovingAverage(_\d+)?$")
# The slots of TensorFlow 1's optimizers under their default names, and zero_debias' accumulator.
_SLOT_NAME = re.compile(
    r"(Adam|AdamW|AdaMax|AdamGS|Nadam|Momentum|MomentumW|RMSProp|Adagrad|AdagradDA|ProximalAdagrad"
    r"|Adadelta|Ftrl|LARSOptimizer|m|v|vhat|rms|mg|momentum|accumulator|accum_grad|accum_var|linear"
    r"|biased)(_\d+)?"
)


class _Average(NamedTuple):
    weight: str
    name: str
    value: np.ndarray


def select_weights(model: LoadedModel, output: str, choice: str | None) -> SavedGraph:
    """Return the model's graph with either its raw weights or their moving averages.

    Args:
        model: The model that a reader returned.
        output: The output tensor. Only the variables that it depends on are considered.
        choice: "raw", "averaged", or "averaged-1", "averaged-2" and so on if the checkpoint has
            several averages of one weight. May be None only if it has no averages.

    Raises:
        InputError: If `choice` is not one of the sets that the checkpoint holds.
    """
    graph = model.graph
    ancestors = graph.list_ancestors([output])
    weights = {
        node.name: graph.values[node.name] for node in ancestors if node.name in graph.values
    }
    averages = defaultdict(list)
    for average in _find_averages(model, weights):
        _logger.debug("%s is a moving average of %s", average.name, average.weight)
        averages[average.weight].append(average)
    # An average of batch normalization's moving statistics alone does not make a second model.
    trained_names = [name for name in averages if name in graph.trainable]
    if not trained_names:
        if choice in (None, RAW):
            return graph
        raise InputError(
            f"--weights is {choice!r}, but the file holds no moving averages of the weights that "
            f"{output} reads. Leave out --weights."
        )
    if choice == RAW:
        return graph
    example = max((averages[name] for name in trained_names), key=len)
    choices = [AVERAGED]
    if len(example) > 1:
        choices = [f"{AVERAGED}-{number}" for number in range(1, len(example) + 1)]
    if choice not in choices:
        options = " or ".join(
            f"--weights {option} for {average.name}"
            for option, average in zip(choices, example, strict=True)
        )
        received = "" if choice is None else f" Received: {choice!r}."
        raise InputError(
            "The checkpoint holds both the weights and their moving averages. Give "
            f"--weights {RAW} for {example[0].weight} and the like, or {options}.{received}"
        )
    index = choices.index(choice)
    if incomplete := [name for name in averages if len(averages[name]) != len(example)]:
        raise InputError(
            f"--weights {choice} is ambiguous: {incomplete[0]} has fewer moving averages than "
            f"{example[0].weight}. Save a checkpoint with one set, or give --weights {RAW}."
        )
    return graph.replace_values({name: averages[name][index].value for name in averages})


def _find_averages(model: LoadedModel, weights: Values) -> Iterator[_Average]:
    updated_averages = list(_find_by_update_ops(model.graph, weights))
    yield from updated_averages
    known_names = {*weights, *(average.name for average in updated_averages)}
    candidates = dict(model.unrestored_tensors)
    for name, value in model.graph.values.items():
        # A serving graph may hold the averages without their update ops.
        if name not in known_names and _DEFAULT_AVERAGE_NAME.search(name):
            candidates[name] = value
    yield from _find_by_key(candidates, weights)


def _find_by_update_ops(graph: SavedGraph, weights: Values) -> Iterator[_Average]:
    """Yield the variables that are repeatedly blended with exactly one of `weights`."""
    updates = list(_list_updates(graph, weights))
    weight_by_average = {}
    for target, sources in updates:
        source_weights = sources & weights.keys()
        if target in sources and len(source_weights) == 1:
            weight_by_average[target] = source_weights.pop()
    # With zero_debias, the average is assigned from a biased accumulator.
    accumulators = set()
    for target, sources in updates:
        if target not in sources:
            for source in sources & weight_by_average.keys():
                if _is_debiased(graph, target):
                    weight_by_average[target] = weight_by_average[source]
                    accumulators.add(source)
    for name in graph.values:  # In order of creation.
        if name in weight_by_average and name not in accumulators:
            yield _Average(weight_by_average[name], name, graph.values[name])


def _list_updates(graph: SavedGraph, weights: Values) -> Iterator[tuple[str, set[str]]]:
    """Yield each updated variable that is no weight, with the update's same-shaped variables."""
    for update in graph.nodes.values():
        if update.op not in ASSIGNMENT_OPS | INCREMENT_OPS:
            continue
        target = split_name(graph.skip_forwarding_ops(update.input[0]))[0]
        if target in weights or target not in graph.values:
            continue
        ancestors = graph.list_ancestors([update.input[1]])
        # Gradients, losses and batch statistics all depend on a matrix product or a convolution.
        if any(node.op.startswith(KERNEL_OP_PREFIXES) for node in ancestors):
            continue
        variables = [node.name for node in ancestors if node.name in graph.values]
        shape = graph.values[target].shape
        sources = {name for name in variables if graph.values[name].shape == shape}
        yield target, sources | ({target} if update.op in INCREMENT_OPS else set())


def _is_debiased(graph: SavedGraph, variable: str) -> bool:
    """Return whether an update of `variable` divides by `1 - decay ** step`."""
    return any(
        node.op == "Pow"
        for update in graph.consumers[variable]
        if update.op in ASSIGNMENT_OPS | INCREMENT_OPS
        for node in graph.list_ancestors([update.input[1]])
    )


def _find_by_key(tensors: Values, weights: Values) -> Iterator[_Average]:
    """Yield the tensors named `[SCOPE/]WEIGHT/NAME`, unless NAME is a known optimizer slot."""
    for key in sorted(tensors):
        if _SLOT_NAME.fullmatch(key.rpartition("/")[2]):
            continue
        value = np.asarray(tensors[key])
        owners = [
            name
            for name, weight in weights.items()
            if f"/{name}/" in f"/{key}" and weight.shape == value.shape
        ]
        if owners:
            yield _Average(max(owners, key=len), key, value)
