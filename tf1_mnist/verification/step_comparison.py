"""Measures the relative error in each quantity of two training steps."""

import enum
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tf1_mnist import tolerances
from tf1_mnist.instrumentation.trace import Sample, Step

_SamplePairs = dict[str, tuple[np.ndarray, np.ndarray]]
"""The reference's and the candidate's values, by the reference's name for the variable."""

_MIN_SCALE = 1e-30  # A zero that was perturbed by one ULP still counts as zero.


class Quantity(str, enum.Enum):
    """What a `Deviation` is measured on."""

    VARIABLES = "variables"
    INITIAL_WEIGHTS = "initial weights"
    BATCH = "batch"
    GRADIENT = "gradient"
    LOSS = "loss"
    UPDATE = "update"
    STATE = "value"
    STATE_UPDATE = "change"
    UNPAIRED_STATE = "counterpart"


@dataclass(frozen=True)
class Deviation:
    """The error of the candidate in one quantity, relative to the reference's largest value."""

    step: int
    quantity: Quantity
    name: str
    relative_error: float

    @property
    def exceeds_tolerance(self) -> bool:
        """Whether the error is larger than rounding usually causes."""
        if self.quantity is Quantity.STATE_UPDATE:
            return self.relative_error > tolerances.STATE_UPDATE_TOLERANCE
        return self.relative_error > tolerances.STEP_TOLERANCE

    def __str__(self) -> str:
        if self.quantity is Quantity.VARIABLES:
            return f"step {self.step} trains other variables, from {self.name} on"
        if self.quantity is Quantity.UNPAIRED_STATE:
            return f"{self.name}, which step {self.step} writes, has no counterpart"
        subject = f"{self.quantity.value} of {self.name}" if self.name else self.quantity.value
        if math.isfinite(self.relative_error):
            return f"{subject} at step {self.step}, by {self.relative_error:.2g}"
        return f"{subject} at step {self.step}, in shape or finiteness"


class StepComparator:
    """Compares the consecutive steps of a reference and a candidate."""

    def __init__(self) -> None:
        self._agreement_masks: dict[str, np.ndarray] = {}
        """For each weight, the entries whose gradients have agreed closely in every step."""
        self._previous_state: _SamplePairs = {}

    def compare_step(self, number: int, reference: Step, candidate: Step) -> Iterator[Deviation]:
        """Yield the deviation of every quantity of step `number`, causes before their effects."""
        names = _match_names(reference.before, candidate.before)
        unpaired_name = _find_unpaired_name(reference.before, candidate.before, names)
        if unpaired_name:
            yield Deviation(number, Quantity.VARIABLES, unpaired_name, math.inf)
            return
        before = _pair_samples(reference.before, candidate.before, names)
        for name, (expected, actual) in before.items():
            if name not in self._agreement_masks:
                self._agreement_masks[name] = np.ones(len(expected), bool)
                yield Deviation(
                    number, Quantity.INITIAL_WEIGHTS, name, _compute_error(expected, actual)
                )
        yield from _compare_inputs(number, reference.inputs, candidate.inputs)
        yield from self._compare_gradients(
            number, _pair_samples(reference.gradients, candidate.gradients, names)
        )
        if reference.loss is not None and candidate.loss is not None:
            error = _compute_error(np.array(reference.loss), np.array(candidate.loss))
            yield Deviation(number, Quantity.LOSS, "", error)
        # Adam turns any noise into a full step, so updates count only where the gradients agree.
        for name, after in _pair_samples(reference.after, candidate.after, names).items():
            error = measure_update_error(before[name], after, self._agreement_masks[name])
            yield Deviation(number, Quantity.UPDATE, name, error)
        yield from self._compare_state(number, reference, candidate)

    def _compare_gradients(self, number: int, gradients: _SamplePairs) -> Iterator[Deviation]:
        close_tolerance = tolerances.STEP_TOLERANCE / tolerances.NOISE_MARGIN
        for name, error in measure_gradient_errors(gradients).items():
            yield Deviation(number, Quantity.GRADIENT, name, error)
            expected, actual = gradients[name]
            self._agreement_masks[name] &= np.isclose(actual, expected, close_tolerance, atol=0)

    def _compare_state(self, number: int, reference: Step, candidate: Step) -> Iterator[Deviation]:
        names = _match_names(reference.state, candidate.state)
        state = _pair_samples(reference.state, candidate.state, names)
        for name, (expected, actual) in state.items():
            mask = self._get_state_mask(name, reference.state_owners.get(name, ()), len(expected))
            error = _compute_error(expected, np.where(mask, actual, expected))
            yield Deviation(number, Quantity.STATE, name, error)
            # Beside its value, a wrong decay of a weight's average looks small.
            if name in self._previous_state:
                error = measure_update_error(self._previous_state[name], state[name], mask)
                yield Deviation(number, Quantity.STATE_UPDATE, name, error)
        self._previous_state |= state
        unpaired_name = _find_unpaired_name(reference.state, candidate.state, names)
        if unpaired_name:
            yield Deviation(number, Quantity.UNPAIRED_STATE, unpaired_name, math.inf)

    def _get_state_mask(self, name: str, owners: Sequence[str], size: int) -> np.ndarray:
        """Return the entries of a slot or a weight's average at which the gradients agree."""
        mask = np.ones(size, bool)
        for weight_name, weight_mask in self._agreement_masks.items():
            is_owner = weight_name in owners or name.startswith(f"{weight_name}/")
            if is_owner and len(weight_mask) == size:
                mask &= weight_mask
        return mask


def measure_gradient_errors(gradients: _SamplePairs) -> dict[str, float]:
    """Return the relative error of each `(expected, actual)` gradient of one step."""
    magnitudes = (np.abs(expected).max(initial=0) for expected, _ in gradients.values())
    min_scale = tolerances.MIN_GRADIENT_SCALE * max(magnitudes, default=0)
    return {name: _compute_error(*pair, min_scale) for name, pair in gradients.items()}


def measure_update_error(
    before: tuple[np.ndarray, np.ndarray],
    after: tuple[np.ndarray, np.ndarray],
    mask: np.ndarray | bool = True,
) -> float:
    """Return the error in a variable's change, relative to the reference's largest change.

    Args:
        before: The reference's and the candidate's values before the step.
        after: The same after the step.
        mask: The entries to compare. Errors within the variable's own rounding never count.
    """
    expected, actual = after[0] - before[0], after[1] - before[1]
    rounding = 2 * tolerances.FLOAT32_EPSILON * np.maximum(abs(before[0]), abs(after[0]))
    is_significant = mask & ~(abs(actual - expected) <= rounding)
    return _compute_error(expected, np.where(is_significant, actual, expected))


def _compare_inputs(
    number: int, reference: Sequence[Sample], candidate: Sequence[Sample]
) -> Iterator[Deviation]:
    """Compare each array with its closest counterpart, since libraries add and rename feeds."""
    for expected in reference:
        errors = [
            _compute_error(expected.values, actual.values)
            for actual in candidate
            if math.prod(actual.shape) == math.prod(expected.shape) or actual.name == expected.name
        ]
        if errors and len(expected.values) > 1:
            yield Deviation(number, Quantity.BATCH, expected.name, min(errors))


def _match_names(reference: Sequence[Sample], candidate: Sequence[Sample]) -> dict[str, str]:
    """Map the reference's names to the candidate's: by name if all agree, or else by position."""
    reference_shapes = {sample.name: sample.shape for sample in reference}
    if reference_shapes == {sample.name: sample.shape for sample in candidate}:
        return {name: name for name in reference_shapes}
    names = {}
    for expected, actual in zip(reference, candidate, strict=False):
        if expected.shape != actual.shape:
            break
        names[expected.name] = actual.name
    return names


def _find_unpaired_name(
    reference: Sequence[Sample], candidate: Sequence[Sample], names: Mapping[str, str]
) -> str | None:
    unpaired_names = [sample.name for sample in reference if sample.name not in names]
    unpaired_names += [sample.name for sample in candidate if sample.name not in names.values()]
    return next(iter(unpaired_names), None)


def _pair_samples(
    reference: Sequence[Sample], candidate: Sequence[Sample], names: Mapping[str, str]
) -> _SamplePairs:
    candidate_values = {sample.name: sample.values for sample in candidate}
    return {
        sample.name: (sample.values, candidate_values[names[sample.name]])
        for sample in reference
        if names.get(sample.name) in candidate_values
    }


def _compute_error(expected: np.ndarray, actual: np.ndarray, min_scale: float = 0) -> float:
    if np.array_equal(expected, actual, equal_nan=True):
        return 0
    return tolerances.compute_relative_error(expected, actual, max(min_scale, _MIN_SCALE))
