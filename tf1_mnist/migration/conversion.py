"""`convert`: a saved TensorFlow 1 model to a `.keras` file and its source."""

import dataclasses
import functools
import logging
import os
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tf1_mnist.errors import InputError
from tf1_mnist.files import check_replaceable, contains_marker, write_files
from tf1_mnist.migration.codegen.keras.generator import DOCSTRING, get_output_name
from tf1_mnist.migration.keras3 import import_keras, use_cpu
from tf1_mnist.migration.readers.endpoints import (
    find_endpoints,
    find_other_towers,
    resolve_tensor_name,
)
from tf1_mnist.migration.readers.formats import find_model, read_model
from tf1_mnist.migration.readers.loaded_model import Regularizer
from tf1_mnist.migration.readers.weight_averages import select_weights
from tf1_mnist.migration.translation import Translation, translate_graph
from tf1_mnist.migration.translation_check import verify_translation
from tf1_mnist.tf_compat.graphs import KerasModel
from tf1_mnist.tolerances import MIN_TOLERANCE, compute_relative_error

_logger = logging.getLogger(__name__)

_OTHER_MODEL_SUFFIXES = ".h5", ".hdf5", ".py", ".pb"


@dataclasses.dataclass(frozen=True)
class Conversion:
    """The result of `convert`."""

    checkpoint: Path
    """What was read: a checkpoint's prefix, or a file."""
    out: Path
    """The `.keras` file."""
    source_file: Path | None
    description: str
    model: KerasModel
    """The Keras model, not compiled."""
    source: str
    input: str
    output: str
    difference: float
    """The largest error of the model's outputs, relative to the graph's largest output."""
    notes: list[str]
    """What was assumed or not converted."""


def convert(
    checkpoint: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    input: str | None = None,
    output: str | None = None,
    input_shape: Sequence[int | None] | None = None,
    feeds: Mapping[str, ArrayLike] | None = None,
    architecture: str | os.PathLike[str] | None = None,
    weights: str | None = None,
    interpolation: str | None = None,
) -> Conversion:
    """Convert a saved TensorFlow 1 model to Keras 3, and write it once it matches its graph.

    Args:
        checkpoint: A checkpoint, a frozen graph, a SavedModel or a Keras 2 `.h5` file.
        out: A `.keras` file, or a directory for `model.keras` and `model.py`.
        overwrite: Whether to replace `out`, or the files that `convert` wrote to that directory.
        input: The name of the input tensor. By default it is detected.
        output: The name of the output tensor. By default, the logits.
        input_shape: The shape of a batch, if the graph does not record it.
        feeds: What training fed to other placeholders, such as `keep_prob`, by tensor name.
        architecture: For a checkpoint with no `.meta` file: a graph file or a tutorial's name.
        weights: "raw" or "averaged". Required if the checkpoint holds both the weights and their
            moving averages.
        interpolation: "nearest" or "bilinear". Required for an `.h5` file with `UpSampling2D`
            layers from TensorFlow 1.13 or 1.14, which did not save that option.

    Returns:
        The model, its source and the paths of the files.

    Raises:
        InputError: If the model cannot be read, translated or verified, or a file cannot be
            replaced. Nothing is written then.
    """
    model_file, source_file = _get_output_paths(Path(out).expanduser())
    _check_output_paths(model_file, source_file, overwrite=overwrite)
    path = find_model(Path(checkpoint).expanduser())
    keras = import_keras()
    loaded = read_model(path, os.path.expanduser(architecture or ""), interpolation)
    feeds = {resolve_tensor_name(loaded.graph, name): v for name, v in (feeds or {}).items()}
    input, output = find_endpoints(loaded.graph, input, output)
    graph = select_weights(loaded, output, weights)

    translate = functools.partial(
        translate_graph, graph, input, output, feeds=feeds, input_shape=input_shape
    )
    with use_cpu():
        translation = translate(regularizers=_format_regularizers(loaded.regularizers))
    reader_notes = list(loaded.notes)
    if not _has_same_penalty(translation, loaded.regularizers):
        _logger.debug("The regularizers do not fit the Keras layers; translating without them")
        with use_cpu():
            translation = translate()
        reader_notes.append("The weight regularizers do not fit the new layers, and were dropped.")
    notes = [*translation.notes, *reader_notes]
    if translation.custom_objects:
        source_file = source_file or model_file.with_suffix(".py")
        check_replaceable(source_file, overwrite=overwrite, is_own_output=_is_generated_source)
        class_names = ", ".join(translation.custom_objects)
        notes.append(f"Keras has no {class_names}: import {source_file.name} before load_model.")

    with tempfile.TemporaryDirectory() as directory:
        temporary_path = Path(directory, "model.keras")
        translation.model.save(temporary_path)
        contents = {model_file: temporary_path.read_bytes()}
        with use_cpu():
            reloaded_model = keras.saving.load_model(temporary_path)
    check = verify_translation(translation, reloaded_model)
    notes += _list_verification_notes(translation, reloaded_model, check.inconclusive_cases)
    if source_file:
        contents[source_file] = translation.source.encode()
    write_files(contents)
    return Conversion(
        checkpoint=path,
        out=model_file,
        source_file=source_file,
        description=_describe_model(translation),
        model=translation.model,
        source=translation.source,
        input=input,
        output=output,
        difference=check.difference,
        notes=notes,
    )


def _get_output_paths(out: Path) -> tuple[Path, Path | None]:
    """Return the paths of the model and, if `out` is a directory, of its source."""
    if not out.is_dir():
        if out.suffix == ".keras":
            return out, None
        if out.is_file() or out.suffix in _OTHER_MODEL_SUFFIXES:
            raise InputError(
                f"Keras loads only files named *.keras, not {out}. Give one, or a directory."
            )
    return out / "model.keras", out / "model.py"


def _check_output_paths(model_file: Path, source_file: Path | None, *, overwrite: bool) -> None:
    if source_file is None:  # The user named this file.
        check_replaceable(model_file, overwrite=overwrite)
        return
    check_replaceable(source_file, overwrite=overwrite, is_own_output=_is_generated_source)
    # A .keras file has no marker of its own, but convert writes it together with the source.
    check_replaceable(model_file, overwrite=overwrite, is_own_output=lambda _: source_file.exists())


def _is_generated_source(path: Path) -> bool:
    return contains_marker(path, DOCSTRING.encode())


def _format_regularizers(regularizers: Mapping[str, Regularizer]) -> dict[str, str]:
    sources = {}
    for name, (l1, l2) in regularizers.items():
        if l1 and l2:
            sources[name] = f"keras.regularizers.L1L2(l1={l1!r}, l2={l2!r})"
        elif l1 or l2:
            sources[name] = f"keras.regularizers.{'L1' if l1 else 'L2'}({l1 or l2!r})"
    return sources


def _has_same_penalty(translation: Translation, regularizers: Mapping[str, Regularizer]) -> bool:
    """Return whether the Keras model's regularization loss equals that of the saved model."""
    if not regularizers:
        return True
    graph, expected = translation.graph, 0.0
    for node in graph.list_ancestors([translation.output]):
        # Keras 3 does not penalize frozen weights, whose penalty is a constant.
        if node.name in regularizers and node.name in graph.trainable:
            l1, l2 = regularizers[node.name]
            value = graph.values[node.name].astype(float)
            expected += l1 * np.abs(value).sum() + l2 * np.square(value).sum()
    actual = sum(map(import_keras().ops.convert_to_numpy, translation.model.losses))
    return compute_relative_error(expected, actual) <= MIN_TOLERANCE


def _list_verification_notes(
    translation: Translation, reloaded_model: KerasModel, inconclusive_cases: list[str]
) -> list[str]:
    notes = []
    if inconclusive_cases:
        notes.append(
            f"The graph overflows {' and '.join(inconclusive_cases)}, so that was not compared."
        )
    if translation.always_training_layers and not _matches_evaluation_tower(translation):
        notes.append(
            f"The graph keeps {', '.join(translation.always_training_layers)} in training mode "
            "at all times, and was compared so. Keras does that only with training=True."
        )
    if len(reloaded_model.trainable_weights) != len(translation.model.trainable_weights):
        notes.append(
            "A .keras file cannot store that single weights are frozen. To train on, call the "
            "source's build_model(), and then load_weights."
        )
    return notes


def _matches_evaluation_tower(translation: Translation) -> bool:
    """Return whether the graph has a second copy of the model that equals Keras' inference mode."""
    for output in find_other_towers(translation.graph, translation.input, translation.output):
        tower = dataclasses.replace(translation, output=output, always_training_layers=[])
        try:
            verify_translation(tower, training=False)
        except InputError as error:
            _logger.debug("%s is not the model's inference mode: %s", output, error)
        else:
            return True
    return False


def _describe_model(translation: Translation) -> str:
    first, last = translation.layers[0], translation.layers[-1]
    counts = Counter(layer.layer_type for layer in translation.layers if layer.name)
    summary = ", ".join(f"{count} {layer_type}" for layer_type, count in counts.items())
    return (
        f"images {first.shape} to {get_output_name(last)} {last.shape} by "
        f"{summary or 'no weights'}; {translation.model.count_params():,} parameters"
    )
