"""`migrate`: watches a program, writes its training out for Keras 3, and proves the result."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tf1_mnist.data import Era
from tf1_mnist.errors import InputError
from tf1_mnist.files import check_replaceable, contains_marker, write_files
from tf1_mnist.instrumentation.instrumented_run import InstrumentedRun
from tf1_mnist.migration.graph_copy import GraphCopy
from tf1_mnist.migration.ir.nodes import UnsupportedError
from tf1_mnist.migration.ir.saved_graph import SavedGraph
from tf1_mnist.migration.keras3 import import_keras, require_keras, use_cpu
from tf1_mnist.migration.parity_check import Parity
from tf1_mnist.migration.programs import proof, running
from tf1_mnist.migration.programs.capture import Capture
from tf1_mnist.migration.programs.dataset import dataset_of
from tf1_mnist.migration.programs.losses import loss_of, regularizers_of
from tf1_mnist.migration.programs.optimizers import optimizer_of
from tf1_mnist.migration.programs.script import INITIAL_WEIGHTS, OPENING, Recipe, write_script
from tf1_mnist.migration.programs.training_step import TrainingStep
from tf1_mnist.migration.translation import Translation, translate_graph
from tf1_mnist.migration.translation_check import verify_translation
from tf1_mnist.runner.process import launch
from tf1_mnist.runner.program.reader import PythonVersion
from tf1_mnist.tf_compat.imports import quiet, tf

TIMEOUT = 600


@dataclass(frozen=True)
class Migration:
    files: list[Path]
    steps: int
    batch_size: int
    parity: Parity
    """The proof, on the program's own first batches."""
    left_out: list[str]
    """What the program does and train.py does not."""


def migrate(
    program: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    args: Sequence[str] = (),
    *,
    overwrite: bool = False,
    python: PythonVersion | None = None,
    loader_era: Era | str | None = None,
    timeout: float = TIMEOUT,
) -> Migration:
    """Writes `model.py`, `train.py` and the data to `folder`, once they have matched `program`.

    The program runs with `args` in a scratch copy, with the caller's rights.
    """
    program, folder = Path(program).expanduser(), Path(folder).expanduser()
    launch.prepare_request(
        program, args, python=python, loader_era=loader_era
    )  # Refuses bad input.
    if not timeout > 0:
        raise InputError(f"timeout is {timeout}. Give a positive number of seconds.")
    _check_replaceable(folder, overwrite, folder / "model.py", folder / "train.py")
    require_keras()
    trial = InstrumentedRun(
        program,
        timeout=timeout,
        to_end_cpu_seconds=timeout / 5,
        args=args,
        python=python,
        on_start=import_keras,
    )
    with tempfile.TemporaryDirectory() as watched:
        running.watch(trial, Path(watched), Era(loader_era) if loader_era else None)
        try:
            return migrate_capture(running.read_capture(Path(watched)), program, folder, overwrite)
        except InputError as error:
            cause = error.cause if isinstance(error, UnsupportedError) else error
            raise InputError(f"Cannot migrate {program.name}. {cause}") from None


def migrate_capture(capture: Capture, program: Path, folder: Path, overwrite: bool) -> Migration:
    graph_def = tf.GraphDef.FromString(capture.graph)
    with GraphCopy(graph_def, capture.values) as copy, quiet(), use_cpu():
        step = TrainingStep(capture, copy)
        optimizer, translation = optimizer_of(step), _translated(step, graph_def)
        loads_weights = not proof.starts_alike(step, translation)
        parts = dataset_of(step), loss_of(step), optimizer
        recipe = Recipe(*parts, capture.sizes, step.batch_size, loads_weights)
        with tempfile.TemporaryDirectory() as draft:
            _write_draft(Path(draft), translation, recipe)
            parity, notes = proof.prove(step, translation, recipe.dataset, Path(draft))
            contents = {folder / f.name: f.read_bytes() for f in sorted(Path(draft).glob("*.*"))}
    left_out = [*_left_out(capture, recipe), *notes, *translation.notes]
    contents[folder / "train.py"] = write_script(recipe, program.name, left_out).encode()
    _check_replaceable(folder, overwrite, *contents)
    write_files(contents)
    return Migration(list(contents), len(capture.sizes), step.batch_size, parity, left_out)


def _check_replaceable(folder: Path, overwrite: bool, *paths: Path) -> None:
    """The program's own files may well have these names."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a folder.")
    script, marker = folder / "train.py", f'"""{OPENING}'.encode()
    has_marker = script.is_file() and contains_marker(script, marker, max_bytes=len(marker))
    for path in paths:
        check_replaceable(path, overwrite=overwrite, is_own_output=lambda _: has_marker)


def _write_draft(folder: Path, translation: Translation, recipe: Recipe) -> None:
    """All but train.py's docstring, which waits for the proof."""
    (folder / "model.py").write_text(translation.source, encoding="utf-8")
    (folder / "train.py").write_text(write_script(recipe, "", ()), encoding="utf-8")
    arrays: dict[str, Any] = recipe.dataset.arrays
    np.savez_compressed(folder / recipe.dataset.file, **arrays)
    if recipe.loads_weights:
        translation.model.save_weights(folder / INITIAL_WEIGHTS)


def _translated(step: TrainingStep, graph_def: Any) -> Translation:
    capture, first = step.capture, step.batch(0)
    translation = translate_graph(
        SavedGraph(graph_def, capture.values, capture.trained),
        step.inputs.name,
        step.outputs.name,
        feeds={name: v for name, v in first.feeds.items() if step.tensor(name) in step.model},
        input_shape=first.inputs.shape,
        initializers=True,
        regularizers=regularizers_of(step),
    )
    if missing := [name for name in capture.trained if name not in translation.weight_locations]:
        raise InputError(f"It trains {missing[0]}, which is no part of its model.")
    verify_translation(translation)
    return translation


def _left_out(capture: Capture, recipe: Recipe) -> Iterator[str]:
    yield "Logging, plots, checkpoints, evaluation on the way, and what follows this training."
    yield "Any rule that watches the results, such as early stopping."
    if not capture.complete:
        yield f"The number of steps: the program takes at least these {len(capture.sizes):,}."
    if capture.goes_on:
        yield "A second training, which the program starts after this one."
    if any(f"{name}/ExponentialMovingAverage" in capture.values for name in capture.trained):
        yield "The program's moving averages of its weights. Keras' optimisers have use_ema."
    if recipe.loads_weights:
        yield f"How the first weights are drawn: {INITIAL_WEIGHTS} holds those of one run."
