"""Compares the loss and the gradients of observed steps, and tells differences from rounding."""

import collections
import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from tf1_mnist import tolerances
from tf1_mnist.instrumentation.failures import format_location
from tf1_mnist.verification.rewrites import causes
from tf1_mnist.verification.rewrites.model_pair import ModelPair, take_entries
from tf1_mnist.verification.rewrites.recordings import Fields
from tf1_mnist.verification.rewrites.replay import Arrays
from tf1_mnist.verification.rewrites.results import Difference, UndecidedError, Verification
from tf1_mnist.verification.rewrites.step_replay import StepFeeds, describe_random_op
from tf1_mnist.verification.step_comparison import measure_gradient_errors

_NOISE_SAMPLE_COUNT = 3
_MAX_LOSS_GROWTH = 3
_LOSS = ""
"""The key of the loss among the errors of a step's gradients."""


@dataclass(frozen=True)
class _MeasuredStep:
    """How far a step of the rewrite is from the original's."""

    position: int
    header: Fields
    feeds: StepFeeds
    errors: dict[str, float]
    original_loss: float | None
    small_gradient_names: Collection[str] = ()

    @property
    def optimizer(self) -> int:
        return self.header["optimizer"]

    @property
    def index(self) -> int:
        return self.header["step_index"]


class ForwardComparison:
    """Measures each step's errors, and evaluates them once all steps are known."""

    def __init__(self, models: ModelPair, result: Verification) -> None:
        self._models, self._replayer, self._result = models, models.replayer, result
        self._steps: list[_MeasuredStep] = []

    def measure_step(
        self, position: int, feeds: StepFeeds, values: Arrays
    ) -> dict[str, np.ndarray]:
        """Measure one step at the weights `values`.

        Returns:
            The feeds that give the original's optimizer the rewrite's gradients.

        Raises:
            UndecidedError: If the original's results are not finite, or cannot be fetched.
        """
        record = self._models.rewrite.read_step(position)
        loss, gradients = self._replayer.compute_gradients(feeds, values)
        if not all(np.isfinite(array).all() for array in [loss or 0, *gradients.values()]):
            raise UndecidedError(
                f"the original's gradients are not finite at step {record.step_index + 1}"
            )
        actual = self._models.pairing.convert_values(record.gradients, is_gradient=True)
        scale = record.header["gradient_scale"]
        expected = {name: gradients[name] * scale for name in gradients if name in actual}
        tensor_names, errors = self._match_gradients(feeds, expected, actual)
        if loss is not None and record.header["loss"] is not None:
            errors[_LOSS] = tolerances.compute_relative_error(loss, record.header["loss"])
        else:
            self._result.add_not_compared("the value of the loss, which could not be identified")
        if not errors:
            raise UndecidedError("the original's step has neither a loss nor gradients to compare")

        magnitudes = {name: np.abs(take_entries(array)).max() for name, array in expected.items()}
        limit = tolerances.INERT_GRADIENT_TOLERANCE * max(magnitudes.values(), default=0)
        small_names = [name for name, magnitude in magnitudes.items() if magnitude <= limit]
        self._steps.append(_MeasuredStep(position, record.header, feeds, errors, loss, small_names))
        return {tensor_names[name]: actual[name] for name in expected}

    def measure_enlarged_step(self, position: int, feeds: StepFeeds, values: Arrays) -> None:
        """Measure the loss at weights that are large enough to reach any limit in the model."""
        header = self._models.rewrite.read_step(position).header
        loss, _ = self._replayer.compute_gradients(feeds, values)
        # A saturated loss would show only whether the programs clip their probabilities.
        usual_loss = max(abs(step.original_loss or 0) for step in self._steps)
        if loss is None or header["loss"] is None or not abs(loss) <= _MAX_LOSS_GROWTH * usual_loss:
            return
        error = tolerances.compute_relative_error(loss, header["loss"])
        step = _MeasuredStep(position, header, feeds, {_LOSS: error}, loss)
        # Large weights may make the model chaotic, which says nothing about the programs.
        is_agreeing = error <= tolerances.STEP_TOLERANCE
        if is_agreeing or error > tolerances.compute_tolerance(self._measure_noise(step)[_LOSS]):
            self._steps.append(step)

    def report_findings(self) -> None:
        """Add the first difference to the result, or else how closely the steps agree."""
        for step in self._steps:
            name = self._find_unexplained_error(step)
            if name is not None:
                self._report_difference(step, name)
                return
        if not self._steps:
            return
        numbers = sorted({step.index + 1 for step in self._steps})
        errors = np.array([error for step in self._steps for error in step.errors.values()])
        is_excused = errors > tolerances.STEP_TOLERANCE
        summary = (
            f"loss and gradients at steps {', '.join(map(str, numbers))}, "
            f"within {errors[~is_excused].max(initial=0):.1g}"
        )
        if is_excused.any():
            summary += f" ({is_excused.sum()} of {len(errors)} are further, by rounding)"
        self._result.compared.append(summary)

    def _match_gradients(
        self, feeds: StepFeeds, expected: Arrays, actual: Arrays
    ) -> tuple[dict[str, str], dict[str, float]]:
        """Return the original's tensors that the rewrite's gradients stand for, and their errors.

        Those are its raw gradients, or its clipped ones if the rewrite clips before its optimizer.
        """
        plan = feeds.plan
        raw_names, raw_errors = plan["gradients"], _measure_gradients(expected, actual)
        largest_error = max(raw_errors.values(), default=0)
        if largest_error <= tolerances.STEP_TOLERANCE or not plan["applied_gradients"]:
            return raw_names, raw_errors
        names = {name: plan["applied_gradients"].get(name, raw_names[name]) for name in expected}
        arrays = feeds.arrays | {raw_names[name]: array for name, array in expected.items()}
        results = self._replayer.client.run_graph(plan["graph"], list(names.values()), arrays)
        errors = _measure_gradients({name: results[names[name]] for name in names}, actual)
        return (names, errors) if max(errors.values()) < largest_error else (raw_names, raw_errors)

    def _find_unexplained_error(self, step: _MeasuredStep) -> str | None:
        """Return the loss, or else the first gradient, whose error rounding does not explain."""
        noise = None
        for name, error in sorted(step.errors.items(), key=lambda item: item[0] != _LOSS):
            if error <= tolerances.STEP_TOLERANCE or self._is_relu_flip(step, name):
                continue
            if name in step.small_gradient_names and self._is_zero_gradient(step, name):
                continue
            noise = noise or self._measure_noise(step)
            if error > tolerances.compute_tolerance(noise[name]):
                return name
            if error > tolerances.MAX_TOLERANCE:
                self._result.add_undecided(
                    f"the original's own rounding at step {step.index + 1} hides any difference"
                )
        return None

    def _is_relu_flip(self, step: _MeasuredStep, name: str) -> bool:
        """A fault in the model shows in the loss too, or at every step."""
        if name == _LOSS or step.errors[name] >= tolerances.RELU_FLIP_TOLERANCE:
            return False
        return step.errors.get(_LOSS, math.inf) <= tolerances.STEP_TOLERANCE and any(
            other.errors.get(name, math.inf) <= tolerances.STEP_TOLERANCE
            for other in self._steps
            if other.optimizer == step.optimizer and other.index  # Zeros may hide a fault at first.
        )

    def _is_zero_gradient(self, step: _MeasuredStep, name: str) -> bool:
        """Return whether both programs' gradients are only the rounding of terms that cancel."""
        share_of_largest = step.errors[name] * tolerances.MIN_GRADIENT_SCALE
        if share_of_largest <= tolerances.MIN_TOLERANCE:
            return True
        if share_of_largest > tolerances.INERT_GRADIENT_TOLERANCE or step.original_loss is None:
            return False
        # Long sums round more. The loss shows if the variable is a bias before batch normalization.
        values = self._read_values(step)
        values[name] = values[name] + np.random.RandomState(0).uniform(-1, 1, values[name].shape)
        shifted_loss, _ = self._replayer.compute_gradients(step.feeds, values)
        change = tolerances.compute_relative_error(step.original_loss, shifted_loss or 0)
        return change <= tolerances.STEP_TOLERANCE

    def _measure_noise(self, step: _MeasuredStep) -> dict[str, float]:
        """Return how far the original is from itself, at weights one ULP away."""
        noise = collections.defaultdict[str, float](float, {_LOSS: 0})
        if step.feeds.unpaired_ops and step.errors.get(_LOSS, 1) > tolerances.STEP_TOLERANCE:
            return noise  # The original's own draws would count as noise.
        values = self._read_values(step)
        loss, gradients = self._replayer.compute_gradients(step.feeds, values)
        random_state = np.random.RandomState(0)
        for _ in range(_NOISE_SAMPLE_COUNT):
            other_loss, other_gradients = self._replayer.compute_gradients(
                step.feeds, tolerances.perturb_by_one_ulp(values, random_state)
            )
            errors = _measure_gradients(gradients, other_gradients)
            errors[_LOSS] = tolerances.compute_relative_error(loss or 0, other_loss or 0)
            noise |= {name: max(noise[name], error) for name, error in errors.items()}
        return noise

    def _read_values(self, step: _MeasuredStep) -> dict[str, np.ndarray]:
        record = self._models.rewrite.read_step(step.position)
        return self._models.pairing.convert_values(record.before)

    def _report_difference(self, step: _MeasuredStep, name: str) -> None:
        for op in step.feeds.unpaired_ops:
            if not op["distribution"]:
                self._result.add_undecided(
                    f"the draws of {describe_random_op(op)} cannot be shared, so the loss cannot "
                    "be compared. Turn that randomness off in both programs"
                )
                return
        subject = "the loss" if name == _LOSS else f"the gradient of {name}"
        detail = f"{subject} differs by {step.errors[name]:.2g}, given the same weights and batch"
        earlier_indices = (
            other.index
            for other in self._steps
            if other.optimizer == step.optimizer and other.index < step.index
        )
        if (last_index := max(earlier_indices, default=step.index)) < step.index - 1:
            detail += f" (step {last_index + 1} agrees, and those between were not computed)"
        cause, plan = self._find_cause(step, name), step.feeds.plan
        if name == _LOSS:
            locations = (
                format_location(plan["loss_location"]),
                format_location(step.header["loss_location"]),
            )
            difference = Difference("loss", detail, step.index + 1, plan["loss"], *locations, cause)
        else:
            record = self._models.rewrite.read_step(step.position)
            difference = self._models.create_variable_difference(
                "gradient", detail, record, name, cause
            )
        self._result.add_difference(difference)

    def _find_cause(self, step: _MeasuredStep, name: str) -> str:
        feeds, rewrite_loss = step.feeds, step.header["loss"]
        if step.header["is_enlarged"]:
            return causes.LIMIT_CAUSE
        if feeds.unpaired_ops:
            return f"The rewrite has no random draw for {describe_random_op(feeds.unpaired_ops[0])}"
        if name != _LOSS and step.header["gradient_scale"] != 1:
            return causes.CLIPPING_CAUSE
        shapes = [
            feeds.arrays[tensor].shape for tensor in feeds.plan["inputs"] if tensor in feeds.arrays
        ]
        if step.original_loss and rewrite_loss:
            cause = causes.explain_loss_ratio(step.original_loss / rewrite_loss, shapes)
            if cause:
                return cause
        is_recurrent = any(variable["layer"] for variable in self._models.rewrite.variables)
        return causes.explain_forward_pass(feeds.plan["op_types"], is_recurrent=is_recurrent)


def _measure_gradients(expected: Arrays, actual: Arrays) -> dict[str, float]:
    return measure_gradient_errors(
        {name: (take_entries(expected[name]), take_entries(actual[name])) for name in expected}
    )
