"""`check`: runs each program for a few training steps, and reports the outcome."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tf1_mnist.errors import InputError
from tf1_mnist.instrumentation import tf1_environments
from tf1_mnist.instrumentation.failures import Failure
from tf1_mnist.instrumentation.instrumented_run import InstrumentedRun
from tf1_mnist.instrumentation.trace import Trace
from tf1_mnist.runner.program.reader import read_program
from tf1_mnist.verification.against_tf1 import compare_with_tf1
from tf1_mnist.verification.discovery import find_programs
from tf1_mnist.verification.trace_comparison import Comparison

Outcome = Literal["trains", "nothing to train", "fails", "undecided"]
AnyPath = str | os.PathLike[str]

MAX_STEPS = 1000
_BYTES_PER_JOB = 1.5e9


@dataclass(frozen=True)
class Check:
    """The result of `check` for one program.

    Attributes:
        program: Its path.
        outcome: Whether it trains.
        detail: One line that explains the outcome.
        steps: The number of training steps that were recorded.
        losses: The first optimizer's loss at each of those steps.
        failure: The error that ended the program, or that a training step raised.
        comparison: The comparison with real TensorFlow 1, if one was requested.
        seconds: The wall-clock time that the check took.
        reached_end: Whether the program ran to its last line.
    """

    program: str
    outcome: Outcome
    detail: str
    steps: int = 0
    losses: tuple[float, ...] = ()
    failure: Failure | None = None
    comparison: Comparison | None = None
    seconds: float = 0
    reached_end: bool = False

    @property
    def passed(self) -> bool:
        """Whether the check passed. What could not be decided has not passed."""
        if self.comparison and self.comparison.verdict in ("differs", "inconclusive"):
            return False
        return self.outcome in ("trains", "nothing to train")


def check(
    paths: AnyPath | Iterable[AnyPath],
    *,
    args: Sequence[str] = (),
    steps: int = 5,
    timeout: float = 120,
    to_end: bool = False,
    against_tf1: bool = False,
    jobs: int | None = None,
    on_result: Callable[[Check], None] | None = None,
) -> list[Check]:
    """Check that TensorFlow 1 programs train. Each runs in isolation, and changes no file.

    Args:
        paths: Scripts, notebooks, and directories to search for them.
        args: The command-line arguments for each program.
        steps: The number of training steps to observe.
        timeout: The limit in seconds for each run of each program.
        to_end: Whether to skip the remaining training and run the program's last lines.
        against_tf1: Whether to compare the steps with real TensorFlow 1.15.
        jobs: The number of programs to run at a time. By default, one for each core.
        on_result: Called with each result, in order, as soon as it is known.

    Returns:
        One result for each program.

    Raises:
        InputError: If an argument is out of range, or `paths` holds no program.
    """
    if not 1 <= steps <= MAX_STEPS:
        raise InputError(f"steps is {steps}. Give a number from 1 to {MAX_STEPS}.")
    if not timeout > 0:
        raise InputError(f"timeout is {timeout}. Give a number of seconds above 0.")
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}. Give 1 or more.")
    if isinstance(args, str):
        raise InputError(f"args is the string {args!r}. Give a list of strings.")
    programs = find_programs(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    if against_tf1:
        tf1_environments.build_environment("1.15.5")
    cancelled = threading.Event()
    runs = [
        InstrumentedRun(
            program,
            args=tuple(map(str, args)),
            step_count=steps,
            timeout=timeout,
            to_end_cpu_seconds=math.inf if to_end else 0,
            record_samples=against_tf1,
            cancelled=cancelled,
        )
        for program in programs
    ]
    results = []
    with ThreadPoolExecutor(jobs or _get_default_job_count()) as pool:
        try:
            for result in pool.map(check_program, runs):
                results.append(result)
                if on_result:
                    on_result(result)
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
    return results


def check_program(run: InstrumentedRun) -> Check:
    """Check one program. A `run` that records samples is compared with real TensorFlow 1."""
    start_time = time.monotonic()
    try:
        read_program(run.program)
    except InputError as error:
        return Check(str(run.program), "fails", str(error), failure=Failure(str(error)))
    trace = run.run_on_current()
    outcome, detail = classify_trace(trace, run)
    return Check(
        program=str(run.program),
        outcome=outcome,
        detail=detail,
        steps=len(trace.steps),
        losses=tuple(trace.losses),
        failure=trace.failure,
        comparison=compare_with_tf1(run, trace) if run.record_samples else None,
        seconds=time.monotonic() - start_time,
        reached_end=trace.ending == "finished",
    )


def classify_trace(trace: Trace, run: InstrumentedRun) -> tuple[Outcome, str]:
    """Return the outcome of a run, and one line that explains it."""
    step_count = "1 step" if len(trace.steps) == 1 else f"{len(trace.steps)} steps"
    in_cell = "" if trace.last_cell is None else f", in cell {trace.last_cell}"
    if trace.fault:
        return "fails", str(trace.fault)
    if trace.failure:
        return "fails", f"after {step_count}: {trace.failure}" if trace.steps else str(
            trace.failure
        )
    if trace.denial:
        return "undecided", f"stopped after {step_count}{in_cell}, {trace.denial}"
    if not trace.steps:
        if trace.ending != "finished":
            return "undecided", f"no training step within {run.timeout:g} s{in_cell}"
        if trace.optimizer_location:
            return "undecided", (
                f"builds an optimizer ({trace.optimizer_location}) but takes no step. "
                "If it needs arguments, give them after --"
            )
        return "nothing to train", "ran to its end"

    losses = trace.losses
    parts = [f"loss {losses[0]:.6g} to {losses[-1]:.6g} in {step_count}" if losses else step_count]
    if unchanged := trace.unchanged_weights:
        others = f" and {len(unchanged) - 1} more" if len(unchanged) > 1 else ""
        parts.append(f"{unchanged[0]}{others} did not move")
    if trace.ending == "finished":
        return "trains", "; ".join([*parts, "ran to its end"])
    if run.to_end_cpu_seconds:
        return "undecided", "; ".join([*parts, f"did not reach its last line{in_cell}"])
    if trace.ending == "timed out":
        return "undecided", "; ".join([*parts, f"timed out after {run.timeout:g} s{in_cell}"])
    return "trains", "; ".join(parts)


def _get_default_job_count() -> int:
    import loky
    import psutil

    return max(1, min(loky.cpu_count(), int(psutil.virtual_memory().available / _BYTES_PER_JOB)))
