"""Parses and validates the version and the model configuration in a Keras 2 HDF5 file."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py

from tf1_mnist.errors import InputError
from tf1_mnist.tf_compat.imports import tf

JsonObject = dict[str, Any]

USE_SAVER_HINT = (
    "Load it in the Keras that saved it, save the session with tf.train.Saver, and convert that."
)


@dataclass(frozen=True)
class Keras2Header:
    """The attributes of a file that `model.save` wrote."""

    path: Path
    version: str
    config: JsonObject

    @property
    def is_legacy(self) -> bool:
        """Whether the file predates Keras 2.4, so that tf-keras may build another model from it."""
        return bool(re.match(r"2\.[0-3]\.", self.version))

    @property
    def is_standalone(self) -> bool:
        """Whether the multi-backend Keras wrote the file, and not tf.keras."""
        return self.is_legacy and not self.version.endswith("-tf")

    def list_configs(self, *class_names: str) -> list[JsonObject]:
        """Return the `config` of every serialized object of these classes, at any depth."""
        objects = _iterate_objects(self.config)
        return [item["config"] for item in objects if item.get("class_name") in class_names]


def read_header(path: Path, file: h5py.File) -> Keras2Header:
    """Read the header of the open HDF5 `file`, whose path is `path`.

    Raises:
        InputError: If the file holds no model, holds code, or is not from Keras 2 on TensorFlow.
    """
    version, backend, config = (
        tf.compat.as_str(file.attrs.get(key, ""))
        for key in ("keras_version", "backend", "model_config")
    )
    if backend == "theano":
        raise InputError(f"{path} is from Theano, which flips kernels. Give a TensorFlow model.")
    if not config:
        raise InputError(f"{path} holds weights, but no model. Give the file of model.save.")
    if not version.startswith("2.") or backend != "tensorflow":
        raise InputError(
            f"{path} has keras_version={version!r} and backend={backend!r}, and convert can "
            f"rebuild only Keras 2 on TensorFlow. {USE_SAVER_HINT}"
        )
    header = Keras2Header(path, version, json.loads(config))
    for item in _iterate_objects(header.config):
        class_name = str(item.get("class_name"))
        package = str(item.get("module", "keras")).partition(".")[0]
        if class_name.endswith("Lambda") or package not in ("keras", "tf_keras"):
            raise InputError(
                f"{path} holds code, in a {class_name}, which convert does not run. "
                + USE_SAVER_HINT
            )
    return header


def _iterate_objects(value: object) -> Iterator[JsonObject]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _iterate_objects(item)
