"""Makes `import tensorflow` give TensorFlow 1, without importing it in advance."""

import importlib.abc
import importlib.machinery
import logging
import sys
import types
from collections.abc import Callable, Sequence
from pathlib import Path

from tf1_mnist.runner.errors import UnsupportedAttributeError, UnsupportedImportError
from tf1_mnist.runner.patching.aliases import create_alias_spec, resolve_target
from tf1_mnist.runner.patching.missing_api import exit_on_lookup_error, require_apis
from tf1_mnist.runner.patching.patches import apply_patches
from tf1_mnist.runner.tensorflow1 import downloads, input_data, namespace, warning_filters
from tf1_mnist.runner.tensorflow1.settings import SettingsProvider
from tf1_mnist.tf_compat import private_api
from tf1_mnist.tf_compat.imports import import_quietly

_logger = logging.getLogger(__name__)

_pending_callbacks: list[Callable[[types.ModuleType], None]] = []


def register_load_callback(callback: Callable[[types.ModuleType], None]) -> None:
    """Call `callback` with the program's `tensorflow` once it is imported, which may be now."""
    if isinstance(tf := sys.modules.get("tensorflow"), namespace.Namespace):
        callback(tf)
    else:
        _pending_callbacks.append(callback)


def install_importer(tables: namespace.NameTables, get_settings: SettingsProvider) -> None:
    """Install the import hook. If TensorFlow is already imported, patch it now.

    Args:
        tables: The names that the program's `tensorflow` adds or rejects.
        get_settings: Returns the current settings.
    """
    warning_filters.filter_python_warnings()
    input_data.use_settings(get_settings)
    apply_patches(downloads.PATCHES)
    finder = _TensorFlowFinder(tables, get_settings)
    sys.meta_path.insert(0, finder)
    if "tensorflow" in sys.modules:
        finder.load_tensorflow()


class _TensorFlowFinder(importlib.abc.MetaPathFinder):
    def __init__(self, tables: namespace.NameTables, get_settings: SettingsProvider) -> None:
        self._tables = tables
        self._get_settings = get_settings
        self._is_loading = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        package, *submodules = name.split(".")
        if name == "input_data" and not importlib.machinery.PathFinder.find_spec(name):
            # The first tutorials told readers to save the loader next to the script.
            return create_alias_spec(name, lambda: input_data)
        if self._is_loading or package != "tensorflow":
            return None
        if not submodules:
            return create_alias_spec(name, self.load_tensorflow)
        if submodules[0] in namespace.REAL_PACKAGES:
            return None
        return _find_alias_spec(name, ".".join(["tf", *submodules]))

    def load_tensorflow(self) -> types.ModuleType:
        self._is_loading = True
        # TensorFlow imports `tensorboard`, and would run a user's script of that name.
        search_path = sys.path
        sys.path = [entry for entry in sys.path if not Path(entry, "tensorboard.py").exists()]
        try:
            real_tf = import_quietly("tensorflow")
            with exit_on_lookup_error():
                self._patch_tensorflow(real_tf)
        finally:
            self._is_loading, sys.path = False, search_path
        with exit_on_lookup_error():
            namespace.replace_tensorflow(real_tf, self._tables)
            while _pending_callbacks:
                _pending_callbacks.pop(0)(sys.modules["tensorflow"])
        return sys.modules["tensorflow"]

    def _patch_tensorflow(self, real_tf: types.ModuleType) -> None:
        _logger.debug("patching TensorFlow %s", real_tf.__version__)
        require_apis(private_api.REQUIRED_BY_RUNNER)
        warning_filters.filter_deprecation_logs()
        real_tf.compat.v1.disable_v2_behavior()
        # On recent NVIDIA GPUs, the default rounds the inputs of float32 products to 10 bits.
        real_tf.config.experimental.enable_tensor_float_32_execution(False)
        import_quietly("tf1_mnist.runner.tensorflow1.patches").install_patches(self._get_settings)


def _find_alias_spec(name: str, target: str) -> importlib.machinery.ModuleSpec | None:
    """Return a spec for `import name` if the `tf.` name `target` resolves to a module."""
    try:
        module = resolve_target(target)
    except UnsupportedAttributeError as error:
        raise UnsupportedImportError(*error.args) from None
    except AttributeError:
        return None
    return create_alias_spec(name, lambda: module) if isinstance(module, types.ModuleType) else None
