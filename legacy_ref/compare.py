"""Rerun the reference scripts and the runner's cases on real TensorFlow 1, and compare the results
with the recorded files. Writes nothing in the checkout. Needs x86-64 Linux and micromamba or conda.
"""

import sys
from pathlib import Path

import click
from recorder import cases, traces
from recorder.subjects import SUBJECTS

from tf1_mnist.errors import InputError
from tf1_mnist.instrumentation import tf1_environments

PARTS = ("traces", "cases")


def compare_trace(name: str, environment_name: str) -> bool:
    """Print and return whether a new trace of a tutorial matches the recorded one."""
    expected = traces.load_recorded_trace(name)
    environment = tf1_environments.build_environment(environment_name)
    (actual,) = traces.run_traces(SUBJECTS[name], environment)
    mismatches = traces.find_mismatches(expected, actual)
    relative_errors = traces.compute_relative_errors(expected, actual)
    max_error = max(errors.max() for errors in relative_errors.values())
    outcome = "; ".join(mismatches) or "matches"
    click.echo(f"{name} on {environment_name}: {outcome} (largest relative error {max_error:.1e})")
    return not mismatches


def compare_case(case: Path, environment_name: str) -> bool:
    """Print and return whether a case's output matches its `.expected` file."""
    try:
        actual_lines = cases.run_case(case, environment_name)
        mismatches = cases.find_mismatches(cases.read_expected_lines(case), actual_lines)
    except (InputError, FileNotFoundError) as error:
        mismatches = [str(error)]
    click.echo(f"{case.stem} on {environment_name}: {'FAILED' if mismatches else 'matches'}")
    for mismatch in mismatches:
        click.echo(f"  {mismatch}")
    return not mismatches


@click.command(help=__doc__)
@click.option("--only", "parts", multiple=True, type=click.Choice(PARTS), default=PARTS)
@click.option(
    "--case",
    "case_names",
    multiple=True,
    type=click.Choice([case.stem for case in cases.list_cases()]),
    metavar="NAME",
    help="Compare only this case. May be repeated.",
)
@click.option(
    "--trace-environment",
    type=click.Choice(list(tf1_environments.ENVIRONMENT_SPECS)),
    default="1.15.5",
    show_default=True,
    help="The TensorFlow that runs the reference scripts.",
)
def main(parts: tuple[str, ...], case_names: tuple[str, ...], trace_environment: str) -> None:
    """Exit with status 1 if any comparison fails."""
    results = []
    if "traces" in parts and not case_names:
        results += [compare_trace(name, trace_environment) for name in SUBJECTS]
    if "cases" in parts or case_names:
        for case in cases.list_cases(case_names):
            if environment_name := cases.find_environment_name(case):
                results.append(compare_case(case, environment_name))
            else:
                click.echo(f"{case.stem}: skipped; no environment has its libraries")
    click.echo(f"{sum(results)} of {len(results)} match.")
    sys.exit(0 if results and all(results) else 1)


if __name__ == "__main__":
    main()
