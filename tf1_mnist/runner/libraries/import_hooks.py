"""Installs the aliases and patches for NumPy and the other libraries, each on its import."""

import importlib.abc
import importlib.machinery
import random
import sys
import types
import warnings
from collections.abc import Callable, Sequence

import numpy as np

from tf1_mnist.runner.language import helpers, promotion
from tf1_mnist.runner.libraries import matplotlib_headless, names, pretty_tensor, sklearn_folds
from tf1_mnist.runner.patching.aliases import (
    create_alias_spec,
    install_aliases,
    merge_sections,
    resolve_target,
)
from tf1_mnist.runner.patching.missing_api import register_import_callback
from tf1_mnist.runner.patching.patches import Patch, apply_patches

_ALIASES = merge_sections(names.ALIASES_BY_SECTION)
_IGNORED_DEPRECATION_PATTERN = (
    "NumPy will stop allowing conversion|Conversion of an array with ndim|tostring|The get_cmap"
)


def install_hooks() -> None:
    """Patch NumPy and the standard library now, and register hooks for the other libraries."""
    _preload_rich()
    helpers.install_helpers()  # Unpickled functions may call the translator's helpers.
    install_aliases(_ALIASES, "numpy")
    install_aliases(_ALIASES, "time")
    for module_name in names.DEFERRED_PACKAGES_BY_TRIGGER:
        register_import_callback(module_name, _install_deferred_aliases)
    warnings.filterwarnings("ignore", _IGNORED_DEPRECATION_PATTERN, DeprecationWarning)
    if promotion.NUMPY_2:
        np.set_printoptions(legacy="1.25")  # `0.5`, not `np.float32(0.5)`.
    apply_patches(
        [
            Patch("scipy:__getattr__", _forward_numpy_names),
            *matplotlib_headless.PATCHES,
            *sklearn_folds.PATCHES,
            *pretty_tensor.PATCHES,
        ]
    )
    sys.meta_path.insert(0, _RemovedModuleFinder())


def _preload_rich() -> None:
    """Import `rich.style`, which consumes a random number, before the program seeds `random`."""
    state = random.getstate()
    importlib.import_module("rich.style")
    random.setstate(state)


def _forward_numpy_names(original: Callable[[str], object]) -> Callable[[str], object]:
    """Resolve `scipy.zeros` and the like in NumPy, from which SciPy re-exported them."""
    numpy_names = set(np.__all__) - set(sys.modules["scipy"].__all__)
    return lambda name: getattr(np, name) if name in numpy_names else original(name)


def _install_deferred_aliases(module: types.ModuleType) -> None:
    for package in names.DEFERRED_PACKAGES_BY_TRIGGER[module.__name__]:
        install_aliases(_ALIASES, package)


class _RemovedModuleFinder(importlib.abc.MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name.startswith(("scipy.", "sklearn.")) and name in _ALIASES:
            return create_alias_spec(name, lambda: resolve_target(_ALIASES[name]))
        return None
