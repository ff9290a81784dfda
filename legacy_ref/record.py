"""Run the reference scripts and the runner's cases on real TensorFlow 1, and overwrite the recorded
files with the results. Needs x86-64 Linux and micromamba or conda.
"""

import json

import click
from recorder import cases, full_runs, traces
from recorder.subjects import (
    CHECKPOINTS,
    FULL_RUNS_PATH,
    LEGACY_REF,
    LOADER_VERSIONS,
    RECORDED,
    SUBJECTS,
)

from tf1_mnist.instrumentation import tf1_environments

PARTS = ("loader", "cases", "traces", "checkpoints", "runs")
CHECKPOINT_STEPS = 300


def record_loader() -> None:
    """Record the batch order of the early and the late MNIST loader."""
    for era, version in LOADER_VERSIONS.items():
        click.echo(f"{era} loader on {version}")
        environment = tf1_environments.build_environment(version)
        output = environment.run_python(LEGACY_REF / "probes" / "loader_order.py")
        order = {"versions": environment.get_versions(), **json.loads(output.splitlines()[-1])}
        (RECORDED / f"loader-{era}.json").write_text(json.dumps(order) + "\n")


def record_cases(case_names: tuple[str, ...]) -> None:
    """Record the `.expected` files of the named cases, or of all if `case_names` is empty."""
    for case in cases.list_cases(case_names):
        if environment_name := cases.find_environment_name(case):
            outcome = "changed" if cases.record_case(case, environment_name) else "unchanged"
            click.echo(f"{case.stem} on {environment_name}: {outcome}")
        else:
            click.echo(f"{case.stem}: skipped; no environment has its libraries")


def record_trace(name: str) -> None:
    """Record the step trace of the tutorial `name`."""
    version = SUBJECTS[name].tensorflow
    click.echo(f"{name}: trace on {version}")
    traces.record_trace(name, tf1_environments.build_environment(version))


def record_checkpoints(name: str) -> None:
    """Record the checkpoints that `CHECKPOINTS` lists for the tutorial `name`."""
    for subject_name, version in CHECKPOINTS:
        if subject_name == name:
            click.echo(f"{name}: checkpoint on {version}")
            directory = RECORDED / f"{name}-tf{version}"
            directory.mkdir(exist_ok=True)
            arguments = SUBJECTS[name].build_probe_arguments(
                "checkpoint.py", directory, CHECKPOINT_STEPS
            )
            tf1_environments.build_environment(version).run_python(*arguments)


def record_runs(name: str) -> None:
    """Record the full runs of the tutorial `name`, keeping those of the other tutorials."""
    subject = SUBJECTS[name]
    click.echo(f"{name}: {subject.seeds} full runs on {subject.tensorflow}")
    runs = full_runs.run_seeds(subject, tf1_environments.build_environment(subject.tensorflow))
    recordings = json.loads(FULL_RUNS_PATH.read_text()) if FULL_RUNS_PATH.exists() else {}
    FULL_RUNS_PATH.write_text(json.dumps(recordings | {name: runs}, sort_keys=True) + "\n")


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(SUBJECTS)), metavar="[NAME]...")
@click.option("--only", "parts", multiple=True, type=click.Choice(PARTS), default=PARTS)
@click.option(
    "--case",
    "case_names",
    multiple=True,
    type=click.Choice([case.stem for case in cases.list_cases()]),
    metavar="NAME",
    help="Record only this case. May be repeated.",
)
def main(names: tuple[str, ...], parts: tuple[str, ...], case_names: tuple[str, ...]) -> None:
    """Record the selected parts for the selected tutorials."""
    if case_names:
        parts = ("cases",)
    RECORDED.mkdir(exist_ok=True)
    if "loader" in parts:
        record_loader()
    if "cases" in parts:
        record_cases(case_names)
    recorders = {"traces": record_trace, "checkpoints": record_checkpoints, "runs": record_runs}
    for part, record_part in recorders.items():
        if part in parts:
            for name in names or SUBJECTS:
                record_part(name)


if __name__ == "__main__":
    main()
