"""Runs a program on real TensorFlow 1.15 too, and compares the two runs."""

import dataclasses
import re
from collections.abc import Callable

from tf1_mnist.data import Era
from tf1_mnist.instrumentation import sources
from tf1_mnist.instrumentation.instrumented_run import InstrumentedRun
from tf1_mnist.instrumentation.trace import Trace
from tf1_mnist.runner.language.source_translator import is_python2
from tf1_mnist.runner.process import launch
from tf1_mnist.runner.program.reader import PythonVersion
from tf1_mnist.verification.trace_comparison import Comparison, compare_traces

# What an imported module raises on Python 3 if only that module is Python 2.
_PYTHON2_ERROR = re.compile(
    r"(Syntax|Tab)Error|NameError: name '(xrange|unicode|reduce|basestring)'"
    r"|ModuleNotFoundError: No module named '(cPickle|urllib2|c?StringIO)'"
)
_MISSING_PACKAGE_ERROR = re.compile(r"No module named (?!'?(tensorflow|keras))")


def detect_python_version(run: InstrumentedRun) -> PythonVersion:
    """Return the version of Python that the runner takes the program to be written for."""
    recorded_version = launch.prepare_request(run.program).python
    if recorded_version:
        return recorded_version
    return 2 if is_python2(sources.read_code(run.program), str(run.program)) else 3


def run_on_tf1(run: InstrumentedRun) -> tuple[Trace, PythonVersion]:
    """Return the program's trace on real TensorFlow 1.15, and the Python version that it needed."""
    python = detect_python_version(run)
    trace = run.run_on_tf1(python)
    cause = trace.failure.cause if trace.failure and not trace.steps else ""
    if python == 3 and _PYTHON2_ERROR.match(cause):
        return run.run_on_tf1(2), 2
    return trace, python


def compare_with_tf1(run: InstrumentedRun, candidate: Trace) -> Comparison | None:
    """Run the program on real TensorFlow 1.15, and compare.

    Args:
        run: The settings of the run, which must record samples.
        candidate: The trace of that run under the runner.

    Returns:
        The comparison, or None if the program ends without training on both sides.
    """
    first_steps = dataclasses.replace(run, to_end_cpu_seconds=0)
    # TF1's last lines matter only if the candidate's fail.
    reference, python = run_on_tf1(run if candidate.steps and candidate.failure else first_steps)

    def compare_steps() -> Comparison:
        # 1.15 has only the late loader.
        is_early_era = launch.prepare_request(run.program).era is Era.EARLY
        late = first_steps.run_on_current(Era.LATE) if is_early_era else candidate
        if late.failure and not candidate.failure:
            return Comparison("inconclusive", f"it runs only in its own era: {late.failure}")
        comparison = compare_traces(
            reference, late, lambda: first_steps.run_on_tf1(python, perturb_weights=True)
        )
        return (
            _append_detail(comparison, ", with --loader-era late") if is_early_era else comparison
        )

    return decide_verdict(reference, candidate, run.step_count, compare_steps)


def decide_verdict(
    reference: Trace, candidate: Trace, step_count: int, compare_steps: Callable[[], Comparison]
) -> Comparison | None:
    """Decide from how the two runs ended, and call `compare_steps` only if both trained.

    Args:
        reference: The trace on real TensorFlow 1.
        candidate: The trace under the runner.
        step_count: The number of steps that both runs were to record.
        compare_steps: Compares the numbers of those steps.

    Returns:
        The comparison, or None if the program ends without training on both sides.
    """
    reference_count, candidate_count = len(reference.steps), len(candidate.steps)
    failure = reference.failure
    if failure and not candidate.failure and _MISSING_PACKAGE_ERROR.search(failure.cause):
        return Comparison("inconclusive", f"TF1's environment lacks a package: {failure}")
    fails_after_steps = bool(failure) and reference_count == candidate_count == step_count
    if failure and reference_count <= candidate_count and not fails_after_steps:
        return Comparison("does not run on TF1", str(failure))
    reference_finished = reference.ending == "finished" and not failure
    if candidate.failure and (reference_finished or reference_count > candidate_count):
        return Comparison("differs", "it gets further on TF1")
    if not reference_count and not candidate_count:
        if reference.ending == candidate.ending == "finished":
            return None
        return Comparison("inconclusive", "cut short before the first step")
    comparison = compare_steps()
    if fails_after_steps:
        return _append_detail(comparison, f"; then it fails on TF1 too: {failure}")
    return comparison


def _append_detail(comparison: Comparison, text: str) -> Comparison:
    return dataclasses.replace(comparison, detail=comparison.detail + text)
