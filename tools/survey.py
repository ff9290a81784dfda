"""Check the listed public programs under `run` and on real TensorFlow 1.15, and count outcomes.

Needs Linux with git, bubblewrap and micromamba or conda. Traces are cached in RESULTS: delete
RESULTS/current to measure another version of the package.
"""

import collections
import dataclasses
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
from public_programs import PROGRAM_LISTS, build_sandbox_command, fetch_program, read_program_list

from tf1_mnist.data import Era
from tf1_mnist.instrumentation.instrumented_run import InstrumentedRun
from tf1_mnist.instrumentation.probe.event_log import TRACE_FILE
from tf1_mnist.instrumentation.trace import Trace, read_trace
from tf1_mnist.runner.process.request import PythonVersion
from tf1_mnist.verification import check_reports
from tf1_mnist.verification.against_tf1 import run_on_tf1
from tf1_mnist.verification.checks import check_program

TIMEOUT_SECONDS = 900
COMPARED_LIST = "public-programs"
ENDING_LABELS = {"finished": "reach their last line", "failed": "fail later"}


@dataclasses.dataclass(frozen=True)
class CachedRun(InstrumentedRun):
    """An `InstrumentedRun` that reuses the traces under `cache_directory`."""

    cache_directory: Path = Path()
    name: str = ""

    def run_on_current(
        self, loader_era: Era | None = None, result_directory: Path | None = None
    ) -> Trace:
        variant = loader_era.value if loader_era else "default"
        directory = self.cache_directory / "current" / self.name / variant
        if (directory / TRACE_FILE).exists():
            return read_trace(directory)
        return super().run_on_current(loader_era, directory)

    def run_on_tf1(
        self,
        python: PythonVersion,
        perturb_weights: bool = False,
        result_directory: Path | None = None,
    ) -> Trace:
        variant = f"python{python}"
        if perturb_weights:
            variant += "-perturbed"
        if self.to_end_cpu_seconds:
            variant += "-to-end"
        directory = self.cache_directory / "tf1" / self.name / variant
        if (directory / TRACE_FILE).exists():
            return read_trace(directory)
        return super().run_on_tf1(python, perturb_weights, directory)


def has_trained(trace: Trace) -> bool:
    """Return whether a program took training steps without a fault."""
    return bool(trace.steps) and not trace.fault


def survey_program(run: CachedRun) -> list[str]:
    """Check a program, print its result, and return the labels of the rows that count it."""
    result = check_program(run)
    click.echo(f"{run.name}  {check_reports.format_result(result)}")
    trace = run.run_on_current()
    labels = ["Programs"]
    if has_trained(trace):
        labels.append("Train under `run`")
        if run.to_end_cpu_seconds:
            ending = ENDING_LABELS.get(trace.ending, "are still running at the limit")
            labels.append(f"Train under `run`, and {ending}")
    if run.record_samples:
        tf1_trace, *_ = run_on_tf1(dataclasses.replace(run, to_end_cpu_seconds=0))
        if has_trained(tf1_trace):
            labels.append("Train on real 1.15")
        if has_trained(tf1_trace) and has_trained(trace):
            labels.append("Train on both")
            if result.comparison:
                labels.append(f"Train on both, verdict: {result.comparison.verdict}")
    return labels


@click.command(help=__doc__)
@click.argument("checkouts", type=click.Path(file_okay=False, path_type=Path))
@click.argument("results", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--list", "lists", multiple=True, type=click.Choice(PROGRAM_LISTS), default=list(PROGRAM_LISTS)
)
@click.option("--only", default="", help="A pattern that OWNER/REPOSITORY/PATH must contain.")
@click.option("--ending-seconds", default=10.0, help="Processor time for reaching the last line.")
@click.option("--jobs", default=2, help="The number of programs that run at the same time.")
def main(
    checkouts: Path, results: Path, lists: list[str], only: str, ending_seconds: float, jobs: int
) -> None:
    """Print each program's result, and the counts for each list."""
    for list_name in lists:
        is_compared = list_name == COMPARED_LIST
        runs = [
            CachedRun(
                fetch_program(program, checkouts),
                timeout=TIMEOUT_SECONDS,
                to_end_cpu_seconds=ending_seconds if is_compared else 0,
                record_samples=is_compared,
                build_command_prefix=build_sandbox_command,
                cache_directory=results,
                name=str(program),
            )
            for program in read_program_list(list_name)
            if re.search(only, str(program))
        ]
        counts: collections.Counter[str] = collections.Counter()
        with ThreadPoolExecutor(jobs) as pool:
            for labels in pool.map(survey_program, runs):
                counts.update(labels)
        click.echo(f"\n{list_name}")
        for label, count in sorted(counts.items()):
            click.echo(f"{count:5} {label}")


if __name__ == "__main__":
    main()
