"""Makes `import keras` give the real Keras 2.2.4, and likewise TFLearn and Pretty Tensor."""

import functools
import importlib
import importlib.abc
import importlib.machinery
import os
import sys
import types
from collections.abc import Sequence

from tf1_mnist.runner.errors import log_warning
from tf1_mnist.runner.libraries import fetching
from tf1_mnist.runner.libraries.keras import names, other_releases, standalone
from tf1_mnist.runner.patching.aliases import create_alias_spec, install_aliases
from tf1_mnist.runner.patching.missing_api import exit_on_lookup_error, register_import_callback
from tf1_mnist.runner.patching.patches import apply_patches
from tf1_mnist.runner.tensorflow1.importer import register_load_callback
from tf1_mnist.runner.tensorflow1.settings import SettingsProvider

_FALLBACK_LIBRARIES = {"tflearn": fetching.TFLEARN, "prettytensor": fetching.PRETTY_TENSOR}


def install_importer(get_settings: SettingsProvider) -> None:
    """Install the import hooks for `keras`, `tf.keras` and the libraries that they depend on."""
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    for name in [name for name in sys.modules if name.partition(".")[0] == "keras"]:
        del sys.modules[name]  # Keras 3, in a live kernel.
    for package in names.DEPENDENCY_PACKAGES:
        register_import_callback(package, _install_dependency_aliases)
    sys.meta_path.insert(0, _KerasFinder())
    register_load_callback(functools.partial(_register_patches, get_settings))


def _register_patches(get_settings: SettingsProvider, _: types.ModuleType) -> None:
    apply_patches(standalone.create_patches(get_settings))
    register_import_callback("tf_keras", _patch_tf_keras)


def _patch_tf_keras(_: types.ModuleType) -> None:
    with exit_on_lookup_error():
        from tf1_mnist.runner.libraries.keras import op_counts, tf_keras1

        apply_patches([*tf_keras1.PATCHES, *op_counts.PATCHES])


def _install_dependency_aliases(package: types.ModuleType) -> None:
    install_aliases(names.DEPENDENCY_ALIASES, package.__name__)


class _KerasFinder(importlib.abc.MetaPathFinder):
    """Fetches in the loader, not in `find_spec`, which TensorFlow's import calls for `keras`."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name == "keras":
            return create_alias_spec(name, _load_keras)
        if name in _FALLBACK_LIBRARIES and not _is_installed(name):
            return create_alias_spec(name, lambda: fetching.load_library(_FALLBACK_LIBRARIES[name]))
        return None


def _is_installed(name: str) -> bool:
    spec = importlib.machinery.PathFinder.find_spec(name)
    return spec is not None and spec.has_location  # A plain directory of that name has none.


def _load_keras() -> types.ModuleType:
    if (backend := os.environ.get("KERAS_BACKEND")) in ("theano", "cntk"):
        log_warning(f"Keras runs on TensorFlow here, not on {backend}.")
    # This overrides keras.json, which Keras 3 shares and may have set to JAX or PyTorch.
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # Imported first, as with TensorFlow 1.15, so that its iterators do not subclass `Sequence`.
    importlib.import_module("keras_preprocessing.image")
    keras = fetching.load_library(fetching.KERAS)
    install_aliases(names.STANDALONE_KERAS_ALIASES, "keras")
    apply_patches(other_releases.PATCHES)
    return keras
