"""Builds the `tensorflow` module that programs import from the alias tables.

TensorFlow's own public modules keep their names, because tf-keras and tf_slim depend on them.
"""

import functools
import importlib.machinery
import logging
import sys
import types
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tf1_mnist.runner.errors import UnsupportedAttributeError
from tf1_mnist.runner.patching.aliases import install_aliases, resolve_target

_logger = logging.getLogger(__name__)

VERSION = "1.15.5"
# Subpackages that remain TensorFlow 2's, and that the standard import system loads.
REAL_PACKAGES = frozenset(
    {"_api", "compat", "compiler", "core", "dtensor", "lite", "python", "security", "tools", "tsl"}
)


@dataclass(frozen=True)
class NameTables:
    """The names in which the program's `tensorflow` differs from `tf.compat.v1`.

    Attributes:
        aliases: The target of each old name.
        unsupported_name_hints: The remedy for each unsupported name and the names below it.
    """

    aliases: Mapping[str, str]
    unsupported_name_hints: Mapping[str, str]

    @functools.cached_property
    def parent_names(self) -> frozenset[str]:
        """Every dotted prefix of an old name."""
        prefixes = set()
        for old_name in self.aliases:
            parts = old_name.split(".")
            prefixes.update([".".join(parts[:length]) for length in range(1, len(parts))])
        return frozenset(prefixes)

    def get_hint(self, name: str) -> str | None:
        """Return the remedy for the longest unsupported prefix of `name`, if there is one."""
        prefixes = [key for key in self.unsupported_name_hints if f"{name}.".startswith(f"{key}.")]
        return self.unsupported_name_hints[max(prefixes, key=len)] if prefixes else None


class Namespace(types.ModuleType):
    """A module that resolves each attribute on first use: from `tables`, or else from `base`."""

    def __init__(self, name: str, base: object, tables: NameTables) -> None:
        super().__init__("tensorflow" + name.removeprefix("tf"))
        self.__path__ = []
        self.__spec__ = importlib.machinery.ModuleSpec(self.__name__, None, is_package=True)
        self._tf1_name, self._tf1_base, self._tf1_tables = name, base, tables

    def __getattr__(self, attribute: str) -> Any:
        if attribute == "__all__":
            return [name for name in dir(self) if name[0] != "_" and hasattr(self, name)]
        value = self._resolve_tf1_attribute(attribute)
        setattr(self, attribute, value)
        return value

    def __dir__(self) -> list[str]:
        attributes = set(dir(self._tf1_base) if self._tf1_base else ())
        for name in (*self._tf1_tables.aliases, *self._tf1_tables.parent_names):
            parent, _, attribute = name.rpartition(".")
            if parent == self._tf1_name:
                attributes.add(attribute)
        return sorted(attributes)

    def _resolve_tf1_attribute(self, attribute: str) -> Any:
        name, tables = f"{self._tf1_name}.{attribute}", self._tf1_tables
        if name in tables.aliases:
            value = resolve_target(tables.aliases[name])
            _logger.debug("resolved %s to %s", name, tables.aliases[name])
        elif name in tables.unsupported_name_hints:
            value = None
        else:
            value = getattr(self._tf1_base, attribute, None)
            if value is None and hasattr(self._tf1_base, attribute):
                return None  # Such as `tf.newaxis`.
        if name in tables.parent_names:
            return Namespace(name, value, tables)
        if value is not None:
            return value
        if hint := tables.get_hint(name):
            raise UnsupportedAttributeError(f"{name} is not supported by tf1-mnist. {hint}")
        raise AttributeError(f"module {self.__name__!r} has no attribute {attribute!r}")


def replace_tensorflow(real_tf: types.ModuleType, tables: NameTables) -> None:
    """Replace `sys.modules["tensorflow"]` with a `Namespace` over `real_tf.compat.v1`."""
    tf = Namespace("tf", real_tf.compat.v1, tables)
    vars(tf).update(
        __path__=real_tf.__path__,
        __file__=real_tf.__file__,
        __spec__=real_tf.__spec__,
        __version__=VERSION,  # Programs branch on it.
        VERSION=VERSION,
    )
    for package in REAL_PACKAGES - {"lite"}:
        if module := sys.modules.get(f"tensorflow.{package}"):
            setattr(tf, package, module)
    for name in [name for name in sys.modules if name.startswith("tensorflow.keras")]:
        del sys.modules[name]  # Keras 3, if a live kernel has imported it under this name.
    sys.modules["tensorflow"] = tf
    install_aliases(tables.aliases, "tf.python")
