"""Compares the initial weights: by distribution where they are drawn, and otherwise by value."""

import math

import numpy as np

from tf1_mnist import tolerances
from tf1_mnist.instrumentation.failures import format_location
from tf1_mnist.verification.rewrites import causes
from tf1_mnist.verification.rewrites.distribution_tests import have_different_distributions
from tf1_mnist.verification.rewrites.layouts import Pairing
from tf1_mnist.verification.rewrites.model_pair import ModelPair
from tf1_mnist.verification.rewrites.recordings import Fields, RewriteRun
from tf1_mnist.verification.rewrites.replay import ReplayClient
from tf1_mnist.verification.rewrites.results import Difference, Verification

_MIN_SAMPLE_SIZE = 1000
_MAX_EXTRA_DRAWS = 40
_INITIALIZER_CAUSE = (
    "Another initializer. Keras' default is Glorot uniform with zero biases, and PyTorch's is "
    "uniform within 1 / sqrt(fan_in) for both. `truncated_normal` cuts at two standard deviations"
)


def compare_initial_values(
    models: ModelPair, result: Verification, *, draws_with_numpy: bool
) -> None:
    """Compare each paired variable before its first step.

    Args:
        models: The two models.
        result: Receives the findings.
        draws_with_numpy: Whether a constant in the original's graph may be a random draw.
    """
    original, rewrite, pairing = models.original, models.rewrite, models.pairing
    expected_values = original.read_initial_values()
    written_names = {name for plan in original.step_plans for name in plan["written_variables"]}
    trained_names = models.trained_names
    # The first step has compared the start of each moving average.
    names = [name for name in pairing.views if name in trained_names or name not in written_names]
    if result.has_difference("state"):
        names = [name for name in names if name in trained_names]
    drawn_count = 0
    for name, actual in _read_first_values(rewrite, pairing, names).items():
        fields, expected = original.variables[name], expected_values[name]
        if tolerances.compute_relative_error(expected, actual) <= tolerances.MIN_TOLERANCE:
            continue
        counterpart = rewrite.variables[pairing.views[name].indices[0]]
        is_reordered = np.array_equal(np.sort(expected, axis=None), np.sort(actual, axis=None))
        is_drawn = fields["has_random_initializer"] and not fields["is_assigned"]
        if fields["is_assigned"] and fields["position"]:
            result.add_undecided(
                f"{name} starts from values that an earlier phase of training sets"
            )
            continue
        # Keras 2.2.4 draws its orthogonal matrices with NumPy.
        may_be_drawn = draws_with_numpy or (not fields["is_assigned"] and _is_orthogonal(expected))
        if is_drawn or (may_be_drawn and expected.std() and not is_reordered):
            drawn_count += 1
            sample = (
                _draw_sample(models.replayer.client, fields, expected) if is_drawn else expected
            )
            if not _is_other_distribution(sample, actual):
                continue
            detail = _describe_start(name, sample, actual)
            cause = _INITIALIZER_CAUSE
        elif expected.std():
            detail = (
                f"{name} starts from other values than those that the original restores or sets"
            )
            cause = causes.explain_initial_values(expected, actual, bool(counterpart["layer"]))
        else:
            detail = _describe_start(name, expected, actual)
            is_cell_bias = counterpart["role"] == "recurrent_bias"
            cause = (
                causes.explain_initial_values(expected, actual, True)
                if is_cell_bias
                else _INITIALIZER_CAUSE
            )
        locations = format_location(fields["location"]), format_location(counterpart["location"])
        result.add_difference(Difference("initialization", detail, 1, name, *locations, cause))
        return
    result.compared.append(
        f"initial values: {len(names) - drawn_count} variables by value, "
        f"and {drawn_count} by distribution"
    )
    if drawn_count:
        result.add_not_compared(
            "the random numbers themselves: no seed gives TF1's initial weights, masks or shuffles"
        )


def _read_first_values(
    rewrite: RewriteRun, pairing: Pairing, names: list[str]
) -> dict[str, np.ndarray]:
    """Return each variable as the first step that has it found it."""
    values: dict[str, np.ndarray] = {}
    for optimizer in range(len(rewrite.step_counts)):
        position = rewrite.list_observed_steps(optimizer).get(0)
        if position is not None:
            values = pairing.convert_values(rewrite.read_step(position).before) | values
    return {name: values[name] for name in names if name in values}


def _draw_sample(client: ReplayClient, fields: Fields, first_draw: np.ndarray) -> np.ndarray:
    draw_count = min(_MAX_EXTRA_DRAWS, math.ceil(_MIN_SAMPLE_SIZE / first_draw.size) - 1)
    tensor = fields["initial_value"]
    draws = [client.run_graph(fields["graph"], [tensor])[tensor] for _ in range(draw_count)]
    return np.stack([first_draw, *draws])


def _is_orthogonal(array: np.ndarray) -> bool:
    matrix = array.reshape(-1, array.shape[-1]) if array.ndim > 1 else np.zeros((1, 1))
    product = matrix @ matrix.T if len(matrix) < matrix.shape[1] else matrix.T @ matrix
    identity = product[0, 0] * np.eye(len(product))
    error = tolerances.compute_relative_error(identity, product)
    return bool(product[0, 0]) and error <= tolerances.STEP_TOLERANCE


def _is_other_distribution(sample: np.ndarray, actual: np.ndarray) -> bool:
    is_constant = actual.std() == 0 and (actual.size > 1 or actual.item() in (0, 1))
    return is_constant or have_different_distributions(sample, actual)


def _describe_start(name: str, expected: np.ndarray, actual: np.ndarray) -> str:
    return (
        f"{name} starts as {_summarize(expected)} in the original, "
        f"and as {_summarize(actual)} in the rewrite"
    )


def _summarize(values: np.ndarray) -> str:
    if values.min() == values.max():
        return f"the constant {values.min():.3g}"
    return (
        f"{values.mean():.2g} ± {values.std():.3g} (from {values.min():.3g} to {values.max():.3g})"
    )
