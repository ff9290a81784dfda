"""Time unmodified programs under `run`, against real TensorFlow 1.15.5 and plain Python."""

import re
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean, median

import click
from measurement import (
    BENCHMARKS_DIRECTORY,
    TF1_LABEL,
    format_median,
    get_tf1_python,
    measure_process,
    print_table,
)

sys.path.append(str(BENCHMARKS_DIRECTORY.parent / "tools"))

from public_programs import PROGRAM_LISTS, build_sandbox_command, fetch_program, read_program_list

REPOSITORY_ROOT = BENCHMARKS_DIRECTORY.parent
RUN_COMMAND = sys.executable, "-m", "tf1_mnist", "run"
SCALES = 1, 0.6
# Chosen by model type and training length, before any was timed.
PUBLIC_PROGRAMS = (
    "MorvanZhou/tutorials/tensorflowTUT/tf18_CNN3/full_code.py",
    "aymericdamien/TensorFlow-Examples/examples/5_DataManagement/tensorflow_dataset_api.py",
    "ksopyla/tensorflow-mnist-convnets/mnist_3.0_3layer_convnet.py",
    "ahkarami/Playing-with-TensorFlow/03_CNN1.py",
    "aymericdamien/TensorFlow-Examples/examples/3_NeuralNetworks/recurrent_network.py",
    "aymericdamien/TensorFlow-Examples/examples/3_NeuralNetworks/variational_autoencoder.py",
    "nlintz/TensorFlow-Tutorials/06_autoencoder.py",
    "nlintz/TensorFlow-Tutorials/03_net.py",
    "nlintz/TensorFlow-Tutorials/04_modern_net.py",
    "PacktPublishing/Deep-Learning-with-Keras/Chapter01/keras_MINST_V3.py",
)


def _run_interleaved(
    commands: Sequence[Sequence[object]], repeats: int
) -> list[dict[str, list[float]]]:
    """Return, for each command, the times in its `step NAME MS` lines and its peak memory."""
    results: list[dict[str, list[float]]] = [defaultdict(list) for _ in commands]
    for _ in range(repeats):
        for command, metrics in zip(commands, results, strict=True):
            process = measure_process(*command)
            for name, milliseconds in re.findall(r"^step (\S+) (\S+)$", process.stdout, re.M):
                metrics[name].append(float(milliseconds))
            metrics["Peak MB"].append(process.peak_mb)
    return results


def benchmark_typical_loops(repeats: int) -> None:
    """Time the steps of typical_programs.py at each of `SCALES`."""
    for scale in SCALES:
        arguments = BENCHMARKS_DIRECTORY / "typical_programs.py", "MNIST_data", scale
        commands = (get_tf1_python(), *arguments), (*RUN_COMMAND, *arguments)
        reference, candidate = _run_interleaved(commands, repeats)
        memory = [f"{median(metrics.pop('Peak MB')):.0f}" for metrics in (reference, candidate)]
        rows: list[tuple[str, ...]] = []
        speedups = []
        for name in reference:
            speedups.append(median(reference[name]) / median(candidate[name]))
            times = format_median(reference[name]), format_median(candidate[name])
            rows.append((name, *times, f"{speedups[-1]:.2f}×"))
        rows.append(("Geometric mean", "", "", f"{geometric_mean(speedups):.2f}×"))
        rows.append(("Peak MB", *memory, ""))
        title = "Typical loops" + (f", layers and batches at {scale:.0%}" if scale != 1 else "")
        print_table(title, ("Step, ms", TF1_LABEL, "`run`", "Speed"), rows)


def benchmark_pure_python(repeats: int) -> None:
    """Time the loops of pure_python.py under `run` and under plain Python."""
    script = BENCHMARKS_DIRECTORY / "pure_python.py"
    commands = (sys.executable, script), (*RUN_COMMAND, script)
    reference, candidate = _run_interleaved(commands, repeats)
    del reference["Peak MB"]
    rows = []
    for name in reference:
        slowdown = median(candidate[name]) / median(reference[name])
        times = format_median(reference[name]), format_median(candidate[name])
        rows.append((name, *times, f"{slowdown:.2f}×"))
    print_table("Pure Python", ("Loop, ms", "`python`", "`run`", "Time"), rows)


def _time_in_sandbox(launcher: Sequence[object], repository: Path, relative_path: str) -> float:
    """Return the seconds that a program takes in a sandboxed copy of its repository."""
    with tempfile.TemporaryDirectory() as workspace:
        path = shutil.copytree(repository, Path(workspace, "repository")) / relative_path
        sandbox = build_sandbox_command(Path(workspace))
        options = "--ro-bind", REPOSITORY_ROOT, REPOSITORY_ROOT, "--chdir", path.parent
        return measure_process(*sandbox, *options, *launcher, path).seconds


def benchmark_public_programs(checkouts: Path) -> None:
    """Time `PUBLIC_PROGRAMS` to completion, fetching their repositories into `checkouts`."""
    programs = {
        str(program): program for name in PROGRAM_LISTS for program in read_program_list(name)
    }
    tf1_launcher = get_tf1_python(), REPOSITORY_ROOT / "legacy_ref" / "probes" / "local_mnist.py"
    rows, speedups = [], []
    for name in PUBLIC_PROGRAMS:
        program = programs[name]
        path = fetch_program(program, checkouts)
        tf1_seconds = _time_in_sandbox(tf1_launcher, checkouts / program.repo, program.path)
        run_seconds = _time_in_sandbox(RUN_COMMAND, checkouts / program.repo, program.path)
        speedups.append(tf1_seconds / run_seconds)
        label = f"{name.partition('/')[0]}: `{path.name}`"
        rows.append((label, f"{tf1_seconds:.1f}", f"{run_seconds:.1f}", f"{speedups[-1]:.2f}×"))
        click.echo(" ".join(rows[-1]), err=True)
    rows.append(("Median", "", "", f"{median(speedups):.2f}×"))
    print_table("Public programs", ("Whole process, s", TF1_LABEL, "`run`", "Speed"), rows)
