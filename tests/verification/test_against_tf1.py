"""The decision logic of `--against-tf1`, on stub traces."""

import pytest

from tf1_mnist.instrumentation.failures import Failure
from tf1_mnist.instrumentation.trace import Step, Trace
from tf1_mnist.verification.against_tf1 import decide_verdict
from tf1_mnist.verification.trace_comparison import Comparison

pytestmark = pytest.mark.unit

STEP_COUNT = 5
STEPS_COMPARED = Comparison("same", "compared")
MISSING_PACKAGE = "ModuleNotFoundError: No module named 'cv2'"
MISSING_TF1_MODULE = "ModuleNotFoundError: No module named 'tensorflow.models'"


def create_trace(step_count, ending="stopped", cause=None):
    return Trace([Step(1.0)] * step_count, ending, cause and Failure(cause))


def create_failed_trace(step_count, cause="ValueError"):
    return create_trace(step_count, "failed", cause)


def compute_verdict(reference, candidate):
    return decide_verdict(reference, candidate, STEP_COUNT, lambda: STEPS_COMPARED)


@pytest.mark.parametrize(
    "reference, candidate, verdict",
    [
        (create_failed_trace(0, MISSING_PACKAGE), create_trace(5), "inconclusive"),
        (create_failed_trace(0, MISSING_TF1_MODULE), create_trace(5), "does not run on TF1"),
        (create_failed_trace(0, MISSING_PACKAGE), create_failed_trace(0), "does not run on TF1"),
        (create_failed_trace(2), create_trace(5), "does not run on TF1"),
        (create_failed_trace(2), create_failed_trace(1), "differs"),
        (create_trace(5), create_failed_trace(0), "differs"),
        (create_trace(0, "finished"), create_failed_trace(0), "differs"),
        (create_trace(5, "finished"), create_failed_trace(5), "differs"),
        (create_trace(0, "finished"), create_trace(0, "finished", "ValueError"), "differs"),
        (create_trace(0, "timed out"), create_trace(0, "finished"), "inconclusive"),
        (create_trace(0, "finished"), create_trace(0, "timed out"), "inconclusive"),
    ],
)
def test_the_endings_decide_where_a_run_did_not_take_its_steps(reference, candidate, verdict):
    assert compute_verdict(reference, candidate).verdict == verdict


def test_a_program_that_trains_on_neither_side_has_no_comparison():
    assert compute_verdict(create_trace(0, "finished"), create_trace(0, "finished")) is None


@pytest.mark.parametrize("candidate", [create_trace(5), create_trace(0, "finished")])
def test_the_steps_decide_where_neither_run_fails(candidate):
    assert compute_verdict(create_trace(5), candidate) == STEPS_COMPARED


def test_a_failure_after_the_steps_on_both_sides_is_reported_beside_their_comparison():
    comparison = compute_verdict(create_failed_trace(5, "KeyError"), create_failed_trace(5))
    assert comparison == Comparison("same", "compared; then it fails on TF1 too: KeyError")
