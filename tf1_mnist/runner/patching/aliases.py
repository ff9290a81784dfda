"""Resolves and installs the entries of the alias tables.

An alias maps an old name to a target: another `tf.` name, `module`, or `module:attribute`. A
target with a leading dot is relative to `tf1_mnist.runner`, and overrides the library's own
attribute. Any other target applies only if the library no longer has the old name.
"""

import functools
import importlib
import importlib.abc
import importlib.machinery
import logging
import pkgutil
import sys
import types
from collections.abc import Callable, Mapping
from typing import Any

from tf1_mnist.runner.patching.missing_api import exit_on_lookup_error

_logger = logging.getLogger(__name__)

_PRIVATE_TENSORFLOW_PREFIXES = ("tensorflow.python.", "tf_keras.")


def merge_sections(aliases_by_section: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """Return the aliases of all sections as one table."""
    merged: dict[str, str] = {}
    for aliases in aliases_by_section.values():
        merged.update(aliases)
    return merged


def resolve_target(target: str) -> Any:
    """Return the object that `target` names. A missing private TensorFlow API ends the process."""
    if target.startswith("tf."):
        return functools.reduce(getattr, target.split(".")[1:], sys.modules["tensorflow"])
    if target.startswith("."):
        target = f"tf1_mnist.runner{target}"
    import_target = pkgutil.resolve_name if ":" in target else importlib.import_module
    if not target.startswith(_PRIVATE_TENSORFLOW_PREFIXES):
        return import_target(target)
    with exit_on_lookup_error(f"load {target.replace(':', '.')}"):
        return import_target(target)


def install_aliases(aliases: Mapping[str, str], package: str) -> None:
    """Set the old names that lie under a real package as attributes in that package.

    Args:
        aliases: The target of each old name. Names outside `package` are skipped.
        package: An importable package, with `tf` short for `tensorflow`.
    """
    for old_name, target in aliases.items():
        if not old_name.startswith(f"{package}."):
            continue
        full_name = f"tensorflow{old_name[2:]}" if old_name.startswith("tf.") else old_name
        owner_name, _, attribute = full_name.rpartition(".")
        owner, value = pkgutil.resolve_name(owner_name), resolve_target(target)
        if isinstance(value, types.ModuleType):
            sys.modules[full_name] = value
        elif not target.startswith(".") and attribute in vars(owner):
            continue
        setattr(owner, attribute, value)
        _logger.debug("aliased %s to %s", old_name, target)


def create_alias_spec(
    name: str, load_module: Callable[[], types.ModuleType]
) -> importlib.machinery.ModuleSpec:
    """Return a spec with which `import name` gives the module that `load_module` returns."""
    return importlib.machinery.ModuleSpec(name, _AliasLoader(load_module))


class _AliasLoader(importlib.abc.Loader):
    """Registers an existing module under a second name, without changing its attributes."""

    def __init__(self, load_module: Callable[[], types.ModuleType]) -> None:
        self._load_module = load_module

    def exec_module(self, module: types.ModuleType) -> None:
        del sys.modules[module.__name__]
        sys.modules[module.__name__] = self._load_module()
