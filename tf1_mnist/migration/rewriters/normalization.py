"""Passes for batch, layer and instance normalization. Each returns a replacement, or None."""

import dataclasses

import numpy as np

from tf1_mnist.migration.ir.nodes import Dependency, Node, evaluate_node
from tf1_mnist.migration.ir.op_parameters import (
    BatchNormParameters,
    ExampleNormParameters,
    NormalizationParameters,
    TensorId,
)
from tf1_mnist.migration.rewriters.matching import Captures, Pattern, match_pattern
from tf1_mnist.migration.rewriters.modes import ModeSolver

_STABILIZED_VARIANCE: Pattern = ("Add", "variance", "epsilon")
_CENTERED: Pattern = ("Sub", "x", "mean")


def _create_product_patterns(factor: Pattern) -> list[Pattern]:
    """Return the forms of `(x - mean) * factor`. `tf.nn.batch_normalization` uses the first two."""
    return [
        ("Add", ("Mul", "x", factor), ("Sub", "beta", ("Mul", "mean", factor))),
        ("Add", ("Mul", "x", factor), ("Mul", ("Neg", "mean"), factor)),
        ("Mul", _CENTERED, factor),
    ]


_NORMALIZATION_PATTERNS: list[Pattern] = [
    *_create_product_patterns(("Rsqrt", _STABILIZED_VARIANCE)),
    *_create_product_patterns(("Mul", ("Rsqrt", _STABILIZED_VARIANCE), "gamma")),
    *_create_product_patterns(("Div", "gamma", ("Sqrt", _STABILIZED_VARIANCE))),
    ("Div", _CENTERED, ("Sqrt", _STABILIZED_VARIANCE)),
    ("Div", _CENTERED, ("Pow", _STABILIZED_VARIANCE, 0.5)),
    ("Div", ("Mul", "gamma", _CENTERED), ("Sqrt", _STABILIZED_VARIANCE)),
]


def rewrite_fused_batch_norm(node: Node) -> Node | None:
    """Replace the first output of a FusedBatchNorm op by a "BatchNorm" node."""
    if node.op != "FusedBatchNorm" or node.output_index != 0:
        return None
    source, gamma, beta, *moving_statistics = node.inputs
    parameters = BatchNormParameters(
        epsilon=node.attributes["epsilon"],
        gamma=gamma,
        beta=beta,
        channel_axis=node.attributes["data_format"].index("C"),
    )
    if node.attributes["is_training"]:
        update_factor = node.attributes["exponential_avg_factor"]
        parameters = dataclasses.replace(
            parameters,
            batch_statistics=(TensorId(node.name, 1), TensorId(node.name, 2)),
            # In TensorFlow 2, the op can update the moving statistics itself.
            momentum=None if update_factor == 1 else round(1 - update_factor, 6),
        )
    else:
        parameters = dataclasses.replace(parameters, moving_statistics=tuple(moving_statistics))
    return node.create_replacement(parameters, [source])


def rewrite_conditional_batch_norm(node: Node, modes: ModeSolver) -> Node | None:
    """Replace a "Choice" between batch and moving statistics by one "BatchNorm" with both."""
    if node.op != "Choice":
        return None
    condition, if_true, if_false = node.inputs
    for value_in_training, training_branch, inference_branch in (
        (True, if_true, if_false),
        (False, if_false, if_true),
    ):
        training_node, inference_node = training_branch, inference_branch
        # Old versions of slim reshape matrices to images and back inside each branch.
        if training_node.op == inference_node.op == "Reshape":
            training_node, inference_node = training_node.inputs[0], inference_node.inputs[0]
        training, inference = training_node.parameters, inference_node.parameters
        if not (isinstance(training, BatchNormParameters) and training.batch_statistics):
            continue
        if not (isinstance(inference, BatchNormParameters) and inference.moving_statistics):
            continue
        if modes.solve_condition(condition, value_in_training=value_in_training):
            inference_node.parameters = dataclasses.replace(
                inference,
                gamma=inference.gamma or training.gamma,
                beta=inference.beta or training.beta,
                batch_statistics=inference.batch_statistics or training.batch_statistics,
                momentum=training.momentum if inference.momentum is None else inference.momentum,
            )
        return inference_branch
    return None


def rewrite_unfused_normalization(node: Node, modes: ModeSolver) -> Node | None:
    """Replace `(x - mean) / sqrt(variance + epsilon)` by a "BatchNorm" or an "ExampleNorm"."""
    for captures in match_pattern(node, *_NORMALIZATION_PATTERNS):
        source = captures["x"]
        if not source.is_data or source.shape != node.shape:
            continue
        if parameters := _infer_parameters(captures, modes):
            return node.create_replacement(parameters, [source])
    return None


def rewrite_scale_and_offset(node: Node) -> Node | None:
    """Fold a per-channel Mul or Add that follows a normalization into its gamma or beta."""
    if node.op not in ("Mul", "Add"):
        return None
    for captures in match_pattern(node, (node.op, "normalized", "weight")):
        normalized, weight = captures["normalized"], captures["weight"]
        parameters = normalized.parameters
        if not isinstance(parameters, NormalizationParameters) or parameters.beta:
            continue
        if not weight.is_static or weight.value.size != normalized.shape[parameters.channel_axis]:
            continue
        if node.op == "Add":
            parameters = dataclasses.replace(parameters, beta=weight)
        elif parameters.gamma is None:
            parameters = dataclasses.replace(parameters, gamma=weight)
        else:
            continue
        return node.create_replacement(parameters, normalized.inputs)
    return None


def _infer_parameters(captures: Captures, modes: ModeSolver) -> NormalizationParameters | None:
    mean, variance, epsilon = captures["mean"], captures["variance"], captures["epsilon"]
    gamma, beta = captures.get("gamma"), captures.get("beta")
    if epsilon.fill_value is None or epsilon.shape:
        return None
    if any(weight and not weight.is_static for weight in (gamma, beta)):
        return None
    batch_norm = BatchNormParameters(
        epsilon=epsilon.fill_value,
        gamma=gamma,
        beta=beta,
        channel_axis=_find_channel_axis(variance),
    )
    if mean.is_static and variance.is_static:
        if Dependency.VARIABLE in variance.dependencies or variance.value.size > 1:
            return dataclasses.replace(batch_norm, moving_statistics=(mean, variance))
        return None  # Scalar constants merely rescale the input.

    mean, variance = _skip_reshapes(mean), _skip_reshapes(variance)
    if mean.op == variance.op == "Choice":
        condition, if_true, _ = mean.inputs
        batch_index, moving_index = (1, 2) if if_true.is_data else (2, 1)
        moving_statistics = mean.inputs[moving_index], variance.inputs[moving_index]
        batch_norm = dataclasses.replace(batch_norm, moving_statistics=moving_statistics)
        if not modes.solve_condition(condition, value_in_training=if_true.is_data):
            return batch_norm
        mean, variance = mean.inputs[batch_index], variance.inputs[batch_index]

    axes = _find_reduction_axes(captures["x"], mean, variance)
    if axes is None:
        return None
    if 0 not in axes:
        return ExampleNormParameters(
            epsilon=batch_norm.epsilon, gamma=gamma, beta=beta, reduction_axes=axes
        )
    statistics = _skip_reshapes(mean), _skip_reshapes(variance)
    tensor_ids = tuple(TensorId(node.name, node.output_index) for node in statistics)
    return dataclasses.replace(batch_norm, batch_statistics=tensor_ids)


def _find_channel_axis(statistic: Node) -> int:
    """Return the first axis of size above 1, as a negative index, because of broadcasting."""
    shape = statistic.shape
    return next((axis for axis in range(-len(shape), 0) if shape[axis] > 1), -1)


def _skip_reshapes(node: Node) -> Node:
    while node.op in ("Reshape", "Squeeze", "ExpandDims"):
        node = node.inputs[0]
    return node


def _find_reduction_axes(source: Node, mean: Node, variance: Node) -> tuple[int, ...] | None:
    """Return the axes over which `mean` and `variance` are the moments of a random `source`."""
    if not (mean.is_data and variance.is_data):
        return None
    sample = np.random.RandomState(0).normal(1, 2, source.shape)
    actual = [evaluate_node(moment, {source: sample}).ravel() for moment in (mean, variance)]
    all_axes = tuple(range(sample.ndim))
    candidates = [all_axes[:kept] + all_axes[kept + 1 :] for kept in reversed(all_axes)]
    for axes in [*candidates, all_axes[-1:], all_axes[1:-1]]:
        expected = [sample.mean(axes).ravel(), sample.var(axes).ravel()]
        if actual[0].size == actual[1].size == expected[0].size and np.allclose(actual, expected):
            return axes
    return None
