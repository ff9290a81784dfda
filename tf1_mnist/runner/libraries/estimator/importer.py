"""Lets tensorflow-estimator load on the TensorFlow releases that removed modules it imports."""

import functools
import importlib
import importlib.abc
import importlib.machinery
import sys
import types
from collections.abc import Sequence

from tf1_mnist.runner.libraries.estimator import stubs
from tf1_mnist.runner.patching.aliases import create_alias_spec
from tf1_mnist.runner.patching.patches import Patch, apply_patches
from tf1_mnist.runner.tensorflow1.importer import register_load_callback

_OLD_PACKAGE = "tensorflow.python.estimator"
_NEW_PACKAGE = "tensorflow_estimator.python.estimator"
_V1_API = "tensorflow_estimator.python.estimator.api._v1.estimator"
_EXPORT_MODULE = "tensorflow_estimator.python.estimator.estimator_export"
_REMOVED_MODULES = {
    "tensorflow.python.distribute.estimator_training",
    "tensorflow.python.tpu.session_support",
    "tensorflow.python.tpu.tpu_embedding",
    "tensorflow.python.tpu.tpu_embedding_gradient",
}


def install_importer() -> None:
    """Install the import hook, and add `tf.compat.v1.estimator` once TensorFlow is imported."""
    sys.meta_path.insert(0, _EstimatorFinder())
    register_load_callback(_add_to_compat_v1)


def _add_to_compat_v1(tf: types.ModuleType) -> None:
    from tensorflow.python.util.lazy_loader import LazyLoader

    estimator = LazyLoader("estimator", vars(tf.compat.v1), _V1_API)
    apply_patches([Patch.add_value("tensorflow:compat.v1.estimator", estimator)])


class _EstimatorFinder(importlib.abc.MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if f"{name}.".startswith(f"{_OLD_PACKAGE}."):
            new_name = _NEW_PACKAGE + name.removeprefix(_OLD_PACKAGE)
            return create_alias_spec(name, functools.partial(importlib.import_module, new_name))
        if name == _EXPORT_MODULE or (
            name in _REMOVED_MODULES and not importlib.machinery.PathFinder.find_spec(name, path)
        ):
            return create_alias_spec(name, lambda: stubs)
        return None
