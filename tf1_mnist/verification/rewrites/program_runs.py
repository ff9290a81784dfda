"""Runs the original and the rewrite at the same time, each in isolation."""

import contextlib
import dataclasses
import json
import os
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from tf1_mnist.files import write_text
from tf1_mnist.instrumentation.instrumented_run import InstrumentedRun
from tf1_mnist.instrumentation.probe import replay_server
from tf1_mnist.instrumentation.rewrite_probe.recorder import SCHEDULE_FILE
from tf1_mnist.instrumentation.trace import Trace, read_events
from tf1_mnist.verification.against_tf1 import run_on_tf1
from tf1_mnist.verification.rewrites.recordings import OriginalRun, RewriteRun
from tf1_mnist.verification.rewrites.replay import ReplayClient
from tf1_mnist.verification.rewrites.results import UndecidedError

_POLL_SECONDS = 0.01


class ProgramRuns:
    """The two running programs.

    Attributes:
        client: Replays steps in the original's graph, once `wait_for_original` has returned.
    """

    def __init__(self, directory: Path, original: Future[Trace], rewrite: Future[Trace]) -> None:
        self._original_directory, self._rewrite_directory = directory / "a", directory / "b"
        self._original, self._rewrite = original, rewrite
        self.client = ReplayClient(self._original_directory, lambda: not original.done())

    def wait_for_original(self) -> OriginalRun:
        """Return the original's run, once it has reached its last line or an error.

        Raises:
            UndecidedError: If it took no step, or did not get there.
        """
        while not (self._original_directory / replay_server.READY_FILE).exists():
            if self._original.done():
                raise UndecidedError(
                    _describe_incomplete_run(
                        "original", self._original.result(), self._original_directory
                    )
                    or "the original does not import TensorFlow"
                )
            time.sleep(_POLL_SECONDS)
        original = OriginalRun(self._original_directory)
        if not original.step_counts:
            raise UndecidedError(self.finish_original() or "the original takes no training step")
        return original

    def finish_original(self) -> str | None:
        """Let the original exit, and return why its run is incomplete, if it is."""
        self.client.close()
        return _describe_incomplete_run(
            "original", self._original.result(), self._original_directory
        )

    def wait_for_rewrite(self, schedule: Mapping[str, list[int]]) -> tuple[RewriteRun, str | None]:
        """Let the rewrite train, observed at the steps in `schedule`.

        Returns:
            Its run, and why that is incomplete, if it is.

        Raises:
            UndecidedError: If it took no step, or its records are missing.
        """
        write_text(self._rewrite_directory / SCHEDULE_FILE, json.dumps(schedule))
        problem = _describe_incomplete_run(
            "rewrite", self._rewrite.result(), self._rewrite_directory
        )
        totals = read_events(self._rewrite_directory)["totals"]
        if not (totals and totals[-1]["step_counts"]):
            raise UndecidedError(
                problem or "the rewrite takes no step with a Keras 3 or PyTorch optimizer"
            )
        return RewriteRun(self._rewrite_directory), problem


@contextlib.contextmanager
def start_programs(
    original: Path,
    rewrite: Path,
    *,
    args: Sequence[str],
    interpreter: str,
    against_tf1: bool,
    timeout: float,
) -> Iterator[ProgramRuns]:
    """Start both programs, and end whatever is left of them after the block."""
    cancelled = threading.Event()
    with (
        tempfile.TemporaryDirectory(prefix="tf1-mnist-", ignore_cleanup_errors=True) as name,
        ThreadPoolExecutor(2) as pool,
    ):
        # The names are short, because the path of a Unix socket below them has at most 107 bytes.
        directory = Path(os.path.realpath(name))
        original_run = InstrumentedRun(
            original,
            args=args,
            timeout=2 * timeout,  # It waits for the rewrite, and then serves the replay.
            cancelled=cancelled,
            read_step_count_first=True,
            extra_settings={"records_reference": True},
            output_directory=directory / "a",
        )
        rewrite_run = dataclasses.replace(
            original_run, program=rewrite, timeout=timeout, output_directory=directory / "b"
        )
        for subdirectory in "ab":
            (directory / subdirectory).mkdir()
        try:
            yield ProgramRuns(
                directory,
                pool.submit(lambda: run_on_tf1(original_run)[0])
                if against_tf1
                else pool.submit(original_run.run_on_current),
                pool.submit(rewrite_run.run_rewrite, interpreter),
            )
        finally:
            cancelled.set()


def _describe_incomplete_run(side: str, trace: Trace, directory: Path) -> str | None:
    if trace.failure:
        return f"the {side} fails: {trace.failure}"
    if trace.denial:
        return f"the {side} was stopped {trace.denial}"
    if limits := read_events(directory)["limit"]:
        return f"the {side} cannot be followed: {limits[0]['reason']}"
    if trace.ending != "finished":
        return f"the {side} did not reach its last line in time. Give a longer --timeout"
    return None
