"""Time the ports' two engines against real TensorFlow 1.15.5 and current frameworks."""

import json
import sys
import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from statistics import median

import click
import numpy as np
from measurement import (
    BENCHMARKS_DIRECTORY,
    TF1_LABEL,
    format_median,
    get_tf1_python,
    measure_process,
    print_table,
)

from tf1_mnist import data

sys.path.append(str(BENCHMARKS_DIRECTORY.parent / "legacy_ref"))

from recorder.subjects import LEGACY_REF, SUBJECTS

Metrics = dict[str, float]
Overrides = dict[str, object]

TUTORIALS = ("logreg", "zero-init-mlp", "deep-net", "lstm")
TUTORIALS_WITH_PEERS = ("logreg", "deep-net", "lstm")
PEER_SCRIPTS = {"Keras 3 `fit`": "keras_fit", "PyTorch": "pytorch", "JAX": "jax_scan"}
ENGINES = ("session", "fused")
# Long enough for the fused engine to compile; none is a shape that it was tuned on.
OTHER_SHAPES: tuple[tuple[str, Overrides], ...] = (
    ("logreg", {"batch_size": 20, "steps": 5000}),
    ("logreg", {"batch_size": 1000, "steps": 1500}),
    ("deep-net", {"hidden": [256, 128], "batch_size": 64, "steps": 3000}),
    ("deep-net", {"initializer": "he", "steps": 1500}),
    ("lstm", {"hidden": 24, "batch_size": 100, "steps": 1500}),
    ("lstm", {"hidden": 128, "batch_size": 16, "steps": 1500}),
)


def collect_metrics(*command: object) -> Metrics:
    """Run a command, and return the JSON that it prints with its time and peak memory added."""
    process = measure_process(*command)
    return json.loads(process.stdout) | {"process_s": process.seconds, "memory_mb": process.peak_mb}


def run_contender(contender: str, tutorial: str, overrides: Overrides | None = None) -> Metrics:
    """Train a tutorial once with `contender`: `TF1_LABEL`, a peer or an engine."""
    click.echo(f"{contender}: {tutorial} {overrides or ''}", err=True)
    directory = BENCHMARKS_DIRECTORY / "contenders"
    if contender == TF1_LABEL:
        reference_script = LEGACY_REF / SUBJECTS[tutorial].command[0]
        return collect_metrics(get_tf1_python(), directory / "tf1.py", reference_script)
    script = directory / f"{PEER_SCRIPTS.get(contender, 'engines')}.py"
    return collect_metrics(sys.executable, script, tutorial, json.dumps(overrides or {}), contender)


def run_interleaved(
    contenders: Sequence[str], tutorial: str, repeats: int, overrides: Overrides | None = None
) -> dict[str, list[Metrics]]:
    """Run the contenders alternately, so that changes in machine load affect them equally."""
    runs: dict[str, list[Metrics]] = {contender: [] for contender in contenders}
    for _ in range(repeats):
        for contender in contenders:
            runs[contender].append(run_contender(contender, tutorial, overrides))
    return runs


def compute_median(runs: Sequence[Metrics], key: str = "step_ms") -> float:
    """Return the median of the metric `key` over `runs`."""
    return median(run[key] for run in runs)


def benchmark_reproduce(repeats: int) -> dict[str, list[Metrics]]:
    """Time `reproduce` against the reference scripts, and return the latter's runs by tutorial."""
    tf1_runs: dict[str, list[Metrics]] = {tutorial: [] for tutorial in TUTORIALS}
    tf1_seconds = []
    engine_seconds: dict[str, list[float]] = {engine: [] for engine in ENGINES}
    for _ in range(repeats):
        for tutorial, runs in tf1_runs.items():
            runs.append(run_contender(TF1_LABEL, tutorial))
        tf1_seconds.append(sum(runs[-1]["process_s"] for runs in tf1_runs.values()))
        for engine, seconds in engine_seconds.items():
            arguments = "-m", "tf1_mnist", "reproduce", *TUTORIALS, "--engine", engine, "--json"
            seconds.append(measure_process(sys.executable, *arguments).seconds)

    def format_row(label: str, seconds: list[float]) -> tuple[str, ...]:
        speedup = median(tf1_seconds) / median(seconds)
        time_range = f"{min(seconds):.1f}–{max(seconds):.1f}"
        return label, f"{median(seconds):.1f}", time_range, f"{speedup:.2f}×"

    rows = [format_row(f"Reference scripts in turn on {TF1_LABEL}", tf1_seconds)]
    for engine, seconds in engine_seconds.items():
        rows.append(format_row(f"`reproduce --engine {engine}`", seconds))
    print_table("The four originals", ("", f"Seconds, median of {repeats}", "Range", "Speed"), rows)
    return tf1_runs


def benchmark_full_runs(tf1_runs: dict[str, list[Metrics]], repeats: int) -> None:
    """Print a table for each tutorial, with a row for each contender."""
    columns = "Step, ms", "Against best peer", "Compile, s", "Process, s", "Peak MB", "Accuracy"
    for tutorial in TUTORIALS:
        peers = PEER_SCRIPTS if tutorial in TUTORIALS_WITH_PEERS else ()
        results = {TF1_LABEL: tf1_runs[tutorial]}
        results |= run_interleaved([*peers, *ENGINES], tutorial, repeats)
        best_peer_ms = min(compute_median(results[peer]) for peer in (TF1_LABEL, *peers))
        rows = (
            (
                contender,
                format_median([run["step_ms"] for run in runs]),
                f"{best_peer_ms / compute_median(runs):.2f}×",
                f"{compute_median(runs, 'compile_s'):.1f}",
                f"{compute_median(runs, 'process_s'):.1f}",
                f"{compute_median(runs, 'memory_mb'):.0f}",
                f"{compute_median(runs, 'accuracy'):.4f}",
            )
            for contender, runs in results.items()
        )
        print_table(f"`{tutorial}`", ("", *columns), rows)


def benchmark_other_shapes(repeats: int) -> None:
    """Time the fused engine against its peers on `OTHER_SHAPES`."""
    rows, contenders = [], ("PyTorch", "JAX", "fused")
    for tutorial, overrides in OTHER_SHAPES:
        results = run_interleaved(contenders, tutorial, repeats, overrides)
        *peer_ms, fused_ms = (compute_median(runs) for runs in results.values())
        shape = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in overrides.items())
        step_times = (f"{step_ms:.3g}" for step_ms in (*peer_ms, fused_ms))
        rows.append((f"`{tutorial}`, {shape}", *step_times, f"{min(peer_ms) / fused_ms:.2f}×"))
    print_table("Other shapes", ("Step, ms", *contenders, "Against best peer"), rows)


def benchmark_lstm_cells() -> None:
    """Time each combination of `--cell` and `--rnn`."""
    variants = [*product(("basic", "lstm", "block"), ("dynamic", "static"))]
    variants.append(("block-fused", "dynamic"))
    runs = {
        (cell, rnn): run_contender("session", "lstm", {"cell": cell, "rnn": rnn, "steps": 400})
        for cell, rnn in variants
    }
    default_ms = runs["lstm", "dynamic"]["step_ms"]
    rows = []
    for variant, run in runs.items():
        speedup = default_ms / run["step_ms"]
        rows.append(
            (*variant, f"{run['step_ms']:.2f}", f"{speedup:.2f}×", f"{run['compile_s']:.1f}")
        )
    print_table("LSTM cells", ("`--cell`", "`--rnn`", "Step, ms", "Speed", "Build, s"), rows)


def benchmark_dataset_size() -> None:
    """Time both engines on MNIST and on ten copies of it."""
    dataset, rows = data.load_dataset(), []
    with tempfile.TemporaryDirectory() as directory:
        for copy_count in (1, 10):
            path = Path(directory, f"{copy_count}.npz")
            images = np.tile(dataset.train_images, (copy_count, 1, 1))
            np.savez(
                path,
                x_train=images,
                y_train=np.tile(dataset.train_labels, copy_count),
                x_test=dataset.test_images,
                y_test=dataset.test_labels,
            )
            for engine in ENGINES:
                run = run_contender(engine, "logreg", {"data": str(path), "epochs": 3})
                cells = (
                    f"{run['step_ms']:.2f}",
                    f"{run['process_s']:.1f}",
                    f"{run['memory_mb']:.0f}",
                )
                rows.append((f"{len(images):,}", f"{images.nbytes / 2**20:.0f}", engine, *cells))
    columns = "Images", "Their MB", "Engine", "Step, ms", "Process, s", "Peak MB"
    print_table("Ten times the data (`logreg`, 3 epochs)", columns, rows)
