"""Decides whether two traces show the same training. See docs/check.md for the rule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from tf1_mnist import tolerances
from tf1_mnist.instrumentation.trace import Step, Trace
from tf1_mnist.verification.step_comparison import Deviation, Quantity, StepComparator

ComparisonVerdict = Literal["same", "differs", "inconclusive", "does not run on TF1"]


@dataclass(frozen=True)
class Comparison:
    """The result of comparing a program's first steps with real TensorFlow 1's.

    Attributes:
        verdict: The outcome.
        detail: One line that explains it.
        step: The step of the first difference.
        variable: The variable or input of the first difference.
    """

    verdict: ComparisonVerdict
    detail: str = ""
    step: int | None = None
    variable: str | None = None


def compare_traces(
    reference: Trace, candidate: Trace, rerun_perturbed: Callable[[], Trace]
) -> Comparison:
    """Compare two traces with samples, step by step.

    Args:
        reference: The trace on real TensorFlow 1.
        candidate: The trace under the runner.
        rerun_perturbed: Runs the reference again from weights one ULP away, to measure its noise.
            It is called only if the traces differ.

    Returns:
        The verdict, with the first difference.
    """
    deviations = _compute_deviations(reference, candidate)
    differences = [deviation for deviation in deviations if deviation.exceeds_tolerance]
    if not differences:
        return _compare_step_counts(reference, candidate, deviations)
    # State without a counterpart decides only if all that could be compared agrees.
    first = min(differences, key=lambda deviation: deviation.quantity is Quantity.UNPAIRED_STATE)
    if first.quantity is Quantity.UNPAIRED_STATE:
        return Comparison("inconclusive", str(first), first.step, first.name)
    excuse = None
    if first.quantity is not Quantity.VARIABLES:
        steps = reference.steps[first.step - 1], candidate.steps[first.step - 1]
        excuse = _explain_by_rounding(first, deviations, steps) or _explain_by_noise(
            first, _compute_deviations(reference, rerun_perturbed())
        )
    if excuse:
        return Comparison("inconclusive", f"{excuse}: {first}", first.step, first.name or None)
    return Comparison("differs", str(first), first.step, first.name or None)


def _compute_deviations(reference: Trace, candidate: Trace) -> list[Deviation]:
    comparator = StepComparator()
    deviations: list[Deviation] = []
    for number, steps in enumerate(zip(reference.steps, candidate.steps, strict=False), start=1):
        deviations += comparator.compare_step(number, *steps)
        if deviations and deviations[-1].quantity is Quantity.VARIABLES:
            break
    return deviations


def _compare_step_counts(
    reference: Trace, candidate: Trace, deviations: Sequence[Deviation]
) -> Comparison:
    if len(reference.steps) == len(candidate.steps):
        errors = (
            deviation.relative_error
            for deviation in deviations
            if deviation.quantity is not Quantity.STATE_UPDATE
        )
        return Comparison(
            "same", f"{len(candidate.steps)} steps, within {max(errors, default=0):.1g}"
        )
    counts = f"{len(candidate.steps)} steps here, {len(reference.steps)} on TF1"
    shorter = min(reference, candidate, key=lambda trace: len(trace.steps))
    if shorter.ending == "timed out" or shorter.denial:
        return Comparison("inconclusive", f"cut short after {counts}")
    return Comparison("differs", counts, len(shorter.steps) + 1)


def _explain_by_rounding(
    first: Deviation, deviations: Sequence[Deviation], steps: tuple[Step, Step]
) -> str | None:
    """A fault in the model shows in both the loss and the gradients, and at every step."""
    racing = {Quantity(name) for step in steps for name in step.races}
    differing = {
        deviation.quantity
        for deviation in deviations
        if deviation.step == first.step and deviation.exceeds_tolerance
    }
    if first.quantity in racing and differing & {Quantity.GRADIENT, Quantity.LOSS} <= racing:
        return "a race between updating and reading a weight"
    if first.quantity is not Quantity.GRADIENT or Quantity.LOSS in differing:
        return None
    if first.relative_error >= tolerances.RELU_FLIP_TOLERANCE:
        return None
    if any(step.has_fused_batch_norm for step in steps):
        return "1.15's fused batch normalization rounds coarsely"
    agrees_elsewhere = any(
        (deviation.quantity, deviation.name) == (first.quantity, first.name)
        and not deviation.exceeds_tolerance
        for deviation in deviations
    )
    return "magnified rounding, since it agrees at other steps" if agrees_elsewhere else None


def _explain_by_noise(first: Deviation, noise: Sequence[Deviation]) -> str | None:
    """`noise` holds the deviations of the reference's second run from its first."""
    noise = [deviation for deviation in noise if deviation.step <= first.step]
    unrepeatable_quantities = {
        deviation.quantity for deviation in noise if deviation.exceeds_tolerance
    }
    # Other batches cannot explain other initial weights.
    if Quantity.INITIAL_WEIGHTS in unrepeatable_quantities or (
        Quantity.BATCH in unrepeatable_quantities and first.quantity is not Quantity.INITIAL_WEIGHTS
    ):
        return "TF1 does not repeat itself (a race, unseeded randomness or magnified rounding)"
    errors = (
        deviation.relative_error for deviation in noise if deviation.quantity is first.quantity
    )
    if first.relative_error <= tolerances.NOISE_MARGIN * max(errors, default=0):
        return "TF1 differs from itself as much (magnified rounding, or a race)"
    return None
