"""Time processes, and print Markdown tables."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click

from tf1_mnist.data.sources import BUNDLED_DIRECTORY
from tf1_mnist.instrumentation import tf1_environments

BENCHMARKS_DIRECTORY = Path(__file__).resolve().parent
TF1_LABEL = "TensorFlow 1.15.5"


class Measurement(NamedTuple):
    """A finished process's standard output, wall-clock time and peak resident memory."""

    stdout: str
    seconds: float
    peak_mb: float


def measure_process(*command: object) -> Measurement:
    """Run a command in a temporary directory that contains `MNIST_data`; exit if it fails."""
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile("w+") as stderr:
        Path(directory, "MNIST_data").symlink_to(BUNDLED_DIRECTORY)
        start_time = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)), cwd=directory, stdout=subprocess.PIPE, stderr=stderr, text=True
        )
        with child.stdout as pipe:  # type: ignore[union-attr]
            stdout = pipe.read()
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start_time
        if child.returncode:
            stderr.seek(0)
            raise SystemExit(f"{command} failed:\n{stderr.read()}")
    return Measurement(stdout, seconds, usage.ru_maxrss / 1024)


def get_tf1_python() -> Path:
    """Return the interpreter that has real TensorFlow 1.15.5, building it if necessary."""
    return tf1_environments.build_environment("1.15.5").python


def format_median(values: Sequence[float]) -> str:
    """Format the median of `values`, with their range if there are several."""
    value_range = f" ({min(values):.3g}–{max(values):.3g})" if len(values) > 1 else ""
    return f"{median(values):.3g}{value_range}"


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table under a heading."""
    lines = [f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows)]
    click.echo("\n".join([f"\n### {title}\n", *lines]))
