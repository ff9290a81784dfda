"""Runs a program in isolation, under the observer."""

import dataclasses
from pathlib import Path

from tf1_mnist.data import Era
from tf1_mnist.errors import InputError
from tf1_mnist.instrumentation.instrumented_run import InstrumentedRun
from tf1_mnist.instrumentation.trace import read_trace
from tf1_mnist.migration.programs.capture import FILE, REFUSAL, Capture

_OBSERVER = "tf1_mnist.migration.programs.watching.observer:observe"


class NoTrainingError(InputError):
    """The program did not get as far as a training step."""


def watch(trial: InstrumentedRun, folder: Path, loader_era: Era | None = None) -> None:
    """Leaves in `folder` what `read_capture` needs."""
    # Keras 2.2.4 leaves the order open, and Keras 3 follows Adam's formula.
    dataclasses.replace(trial, observer=_OBSERVER, read_step_count_first=True).run_on_current(
        loader_era, result_directory=folder
    )


def read_capture(folder: Path) -> Capture:
    if (folder / REFUSAL).exists():
        raise InputError((folder / REFUSAL).read_text(encoding="utf-8"))
    trace = read_trace(folder)
    if trace.denial:
        raise InputError(f"The program was stopped {trace.denial}.")
    if trace.ending == "stopped":
        return Capture.load(folder / FILE)
    if trace.failure:
        raise NoTrainingError(f"It fails before it trains: {trace.failure}")
    if trace.ending == "timed out":
        raise NoTrainingError("It ran out of time. Give a longer --timeout.")
    raise NoTrainingError("It ends without a training step. Does it need arguments?")
