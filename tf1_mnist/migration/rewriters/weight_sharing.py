"""Keeps weights shared where the graph uses the same variables in several layers."""

import logging

import numpy as np

from tf1_mnist.migration.ir.layers import Layer, collect_layers
from tf1_mnist.migration.ir.nodes import get_variable_names, is_same_weight

_logger = logging.getLogger(__name__)


def share_weights(output: Layer) -> None:
    """Set `first_call` on each layer that repeats an earlier one or transposes its kernel."""
    layers = collect_layers(output)
    # These return their state, so they cannot be the same layer object as another call.
    state_returning = {layer.inputs[0] for layer in layers if layer.layer_type == "memory"}
    first_calls: dict[tuple[str, ...], Layer] = {}
    for layer in layers:
        if not layer.weights or layer in state_returning:
            continue
        variable_names = tuple(get_variable_names(next(iter(layer.weights.values()))))
        if not variable_names:
            continue
        first_call = first_calls.setdefault(variable_names, layer)
        if first_call is layer:
            continue
        if _is_same_layer(first_call, layer):
            first_call.is_shared = layer.is_shared = True
            layer.first_call = first_call
        elif _has_transposed_kernel(first_call, layer):
            _tie_dense_layers(encoder=first_call, decoder=layer)
        outcome = "shares" if layer.first_call else "cannot share"
        _logger.debug("share_weights: %r %s %s", layer.op_name, outcome, ", ".join(variable_names))


def _is_same_layer(first: Layer, second: Layer) -> bool:
    return (
        first.layer_type == second.layer_type
        and first.arguments == second.arguments
        and first.options == second.options
        and list(first.weights) == list(second.weights)
        and all(is_same_weight(first.weights[role], second.weights[role]) for role in first.weights)
    )


def _has_transposed_kernel(first: Layer, second: Layer) -> bool:
    if first.layer_type != "Dense" or second.layer_type != "Dense":
        return False
    return np.array_equal(first.weights["kernel"].value.T, second.weights["kernel"].value)


def _tie_dense_layers(*, encoder: Layer, decoder: Layer) -> None:
    encoder.layer_type = decoder.layer_type = "TiedDense"
    if "bias" in decoder.weights:
        encoder.weights = {"decoder_bias": decoder.weights["bias"], **encoder.weights}
    encoder.options = {
        "use_bias": "bias" in encoder.weights,
        "use_decoder_bias": "bias" in decoder.weights,
    }
    decoder.first_call = encoder
    decoder.options = {"decode": True}
