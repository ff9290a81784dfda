"""Handlers for batch, layer, instance and local response normalization."""

import logging
from collections.abc import Sequence

import numpy as np

from tf1_mnist.migration.handlers.context import ConversionContext
from tf1_mnist.migration.handlers.registry import register_handler
from tf1_mnist.migration.handlers.views import View
from tf1_mnist.migration.ir.layers import Layer, LayerType, Options, Weights
from tf1_mnist.migration.ir.nodes import Node, UnsupportedError, derive_weight
from tf1_mnist.migration.ir.op_parameters import (
    BatchNormParameters,
    ExampleNormParameters,
    NormalizationParameters,
)

_DEFAULT_MOMENTUM = 0.99

_logger = logging.getLogger(__name__)


@register_handler("BatchNorm")
def convert_batch_norm(context: ConversionContext, node: Node) -> View:
    """Add a BatchNormalization, or a BatchStatisticsNormalization if it has no moving averages."""
    parameters = node.get_parameters(BatchNormParameters)
    inputs, restore_layout = context.views.materialize_along_axis(
        context.get_input_views(node), parameters.channel_axis, is_time_distributed=False
    )
    weights = _get_affine_weights(parameters)
    options = _get_options(parameters, weights)
    averages = [
        average
        for statistic in parameters.batch_statistics
        if (average := context.moving_averages.find_average(statistic))
    ]
    has_updated_averages = len(averages) == 2 and all(average.is_updated for average in averages)
    if not parameters.moving_statistics and not has_updated_averages:
        _logger.debug("No moving averages are updated for %r: using batch statistics", node.name)
        layer = context.add_layer(
            node, "BatchStatisticsNormalization", inputs, options=options, weights=weights
        )
        return restore_layout(layer)

    statistics = _get_statistic_weights(
        parameters.moving_statistics or [average.variable for average in averages]
    )
    if not parameters.batch_statistics and (_has_initial_values(statistics) or not weights):
        layer = _add_frozen_batch_norm(context, node, inputs, options, statistics, weights)
        return restore_layout(layer)

    if parameters.momentum is not None:
        options["momentum"] = parameters.momentum
    elif averages:
        options["momentum"] = averages[0].momentum
    else:
        _logger.debug("No momentum is stored for %r: using %s", node.name, _DEFAULT_MOMENTUM)
        options["momentum"] = _DEFAULT_MOMENTUM
        context.modes.notes.append(
            "The graph does not store the momentum of batch normalization, so "
            f"{_DEFAULT_MOMENTUM} is assumed."
        )
    layer = context.add_layer(
        node, "BatchNormalization", inputs, options=options, weights=weights | statistics
    )
    layer.always_training = not parameters.moving_statistics
    return restore_layout(layer)


@register_handler("ExampleNorm")
def convert_example_norm(context: ConversionContext, node: Node) -> View:
    """Add a LayerNormalization for the channel axis alone, and otherwise a GroupNormalization."""
    parameters = node.get_parameters(ExampleNormParameters)
    source = context.materialize_node(node.inputs[0])
    channel_axis, channel_count = len(source.shape), source.shape[-1]
    weights = _get_affine_weights(parameters)
    for role, weight in weights.items():
        if weight.shape != (channel_count,):
            reason = f"{role} has {weight.value.size} elements for {channel_count} channels"
            raise UnsupportedError("normalization", node.name, reason)
    options = _get_options(parameters, weights)
    layer_type: LayerType = "LayerNormalization"
    if parameters.reduction_axes != (channel_axis,):
        layer_type = "GroupNormalization"
        options["groups"] = 1 if channel_axis in parameters.reduction_axes else channel_count
    layer = context.add_layer(node, layer_type, [source], options=options, weights=weights)
    return context.views.get_view(layer)


@register_handler("LRN")
def convert_local_response_normalization(context: ConversionContext, node: Node) -> View:
    """Add a LocalResponseNormalization."""
    source = context.materialize_node(node.inputs[0])
    options = {name: node.attributes[name] for name in ("depth_radius", "bias", "alpha", "beta")}
    layer = context.add_layer(node, "LocalResponseNormalization", [source], options=options)
    return context.views.get_view(layer)


def _get_affine_weights(parameters: NormalizationParameters) -> Weights:
    """Return gamma and beta, without the neutral constants that the fused op requires."""
    weights: Weights = {}
    if parameters.gamma and parameters.gamma.fill_value != 1:
        weights["gamma"] = derive_weight(np.ravel, parameters.gamma)
    if parameters.beta and parameters.beta.fill_value != 0:
        weights["beta"] = derive_weight(np.ravel, parameters.beta)
    return weights


def _get_options(parameters: NormalizationParameters, weights: Weights) -> Options:
    return {"epsilon": parameters.epsilon, "center": "beta" in weights, "scale": "gamma" in weights}


def _get_statistic_weights(moving_statistics: Sequence[Node]) -> Weights:
    mean, variance = (derive_weight(np.ravel, statistic) for statistic in moving_statistics)
    return {"moving_mean": mean, "moving_variance": variance}


def _has_initial_values(statistics: Weights) -> bool:
    mean, variance = statistics["moving_mean"].value, statistics["moving_variance"].value
    return bool((mean == 0).all() and (variance == 1).all())


def _add_frozen_batch_norm(
    context: ConversionContext,
    node: Node,
    inputs: list[Layer],
    options: Options,
    statistics: Weights,
    affine_weights: Weights,
) -> Layer:
    """Normalize by `statistics` in training too.

    That needs `trainable=False`, which would also freeze gamma and beta, so they get own layers.
    """
    options = options | {"center": False, "scale": False, "trainable": False}
    layer = context.add_layer(
        node, "BatchNormalization", inputs, options=options, weights=statistics
    )
    layer.comment = "The original never normalizes by a batch's statistics."
    if gamma := affine_weights.get("gamma"):
        layer = context.add_layer(node, "Scale", [layer], weights={"kernel": gamma})
    if beta := affine_weights.get("beta"):
        layer = context.add_layer(node, "Bias", [layer], weights={"bias": beta})
    return layer
