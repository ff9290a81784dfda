"""`reproduce`: trains tutorials in full and evaluates their claims."""

import os

from tf1_mnist import tutorials
from tf1_mnist.errors import InputError
from tf1_mnist.reproduction.findings import Finding, Findings
from tf1_mnist.reproduction.rendering import render_macro
from tf1_mnist.reproduction.report import prepare_report_directory, write_report
from tf1_mnist.reproduction.workers import run_jobs
from tf1_mnist.training.jobs import make_job
from tf1_mnist.training.loop import OnProgress, Progress
from tf1_mnist.tutorials.settings import parse_integer

MAX_SEEDS = 100
MAX_WORKERS = 256


class Reproduction(Findings):
    """The runs and their verdicts. Jupyter displays it as tables and plots."""

    def _repr_html_(self) -> str:
        return render_macro("findings_fragment", self)


def reproduce(
    *names: str,
    engine: str = "session",
    seed: int = 0,
    seeds: int = 1,
    report: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    on_progress: OnProgress | None = None,
) -> Reproduction:
    """Train tutorials in full, and evaluate their claims.

    Args:
        *names: Keys of `TUTORIALS`. By default, all of them.
        engine: "session" or "fused".
        seed: The first seed.
        seeds: The number of consecutive seeds. A claim must hold for each.
        report: A directory for `report.html` and `report.json`.
        overwrite: Whether to replace an earlier report.
        workers: The number of processes. By default one per core, at most 8.
        on_progress: Called with a `Progress` after each chunk of steps.

    Returns:
        The runs and their verdicts.

    Raises:
        InputError: If an argument is invalid, or a run or the report cannot be completed.
    """
    ports = tutorials.select_ports(names)
    if workers is not None:
        parse_integer("workers", workers, 1, MAX_WORKERS)
    if overwrite and report is None:
        raise InputError("--overwrite replaces a report. Name its directory with --report.")
    jobs = [
        make_job(port.name, engine, seed + offset)
        for port in ports
        for offset in range(parse_integer("seeds", seeds, 1, MAX_SEEDS))
    ]
    directory = None if report is None else prepare_report_directory(report, overwrite=overwrite)
    if directory:
        # The page compares the gradients with those of the same model from random weights.
        control_names = (port.name for port in ports if port.records_gradients)
        jobs += [
            make_job(name, engine, seed, None, {"initializer": "glorot"}) for name in control_names
        ]

    on_progress = on_progress or (lambda _: None)
    for job in jobs:
        on_progress(Progress(job, steps_done=0, total_steps=None, line=None))
    runs = run_jobs(jobs, on_progress, workers)
    result = Reproduction(
        {
            port.name: Finding.from_runs([run for run in runs if run.job.name == port.name])
            for port in ports
        }
    )
    if directory:
        write_report(result, directory)
    return result
