"""Declares changes to the attributes of other libraries, and applies them on import."""

import contextlib
import functools
import importlib
import inspect
import logging
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from tf1_mnist.runner.patching.missing_api import get_required_attribute, register_import_callback
from tf1_mnist.runner.patching.wrappers import Wrapper, wrap_function

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Patch:
    """A change to one attribute of a module, or of an object in it.

    Attributes:
        target: `module:attribute`, where the attribute may be dotted, as in `Saver.restore`.
        decorator: Takes the original value and returns the new one.
        is_addition: Whether the attribute need not exist. `decorator` then receives None.
        all_exports: Whether to rebind every name of the original in TensorFlow's modules.
    """

    target: str
    decorator: Callable[[Any], Any]
    is_addition: bool = False
    all_exports: bool = False

    @classmethod
    def wrap_calls(cls, target: str, wrapper: Wrapper, *, all_exports: bool = False) -> "Patch":
        """Return a patch that routes the calls of a function or method through `wrapper`."""
        decorator = functools.partial(wrap_function, wrapper=wrapper)
        return cls(target, decorator, all_exports=all_exports)

    @classmethod
    def replace_value(cls, target: str, value: object) -> "Patch":
        """Return a patch that sets an existing attribute to `value`."""
        return cls(target, lambda _: value)

    @classmethod
    def add_value(cls, target: str, value: object) -> "Patch":
        """Return a patch that sets an attribute to `value`, whether or not it exists."""
        return cls(target, lambda _: value, is_addition=True)

    @property
    def module_name(self) -> str:
        return self.target.partition(":")[0]


def apply_patches(patches: Iterable[Patch]) -> None:
    """Apply each patch when its module is imported, or now if it has `all_exports`.

    A target that does not exist ends the process; see `missing_api`.
    """
    export_patches = []
    for patch in patches:
        if patch.all_exports:
            export_patches.append(patch)
        else:
            register_import_callback(patch.module_name, functools.partial(_apply_patch, patch))
    if export_patches:
        _patch_all_exports(export_patches)


@contextlib.contextmanager
def apply_temporarily(patch: Patch) -> Iterator[None]:
    """Apply `patch` to an existing attribute for the duration of the block."""
    owner, name, original = _apply_patch(patch, importlib.import_module(patch.module_name))
    try:
        yield
    finally:
        setattr(owner, name, original)


def _apply_patch(patch: Patch, module: types.ModuleType) -> tuple[object, str, object]:
    """Set the attribute, and return its owner, its name and its original value."""
    original = None if patch.is_addition else get_required_attribute(module, patch.target)
    owner_path, _, name = patch.target.partition(":")[2].rpartition(".")
    owner = get_required_attribute(module, f"{patch.module_name}:{owner_path}")
    if isinstance(owner, type) and not patch.is_addition:
        original = inspect.getattr_static(owner, name)  # The descriptor, not a bound method.
    setattr(owner, name, patch.decorator(original))
    _logger.debug("patched %s", patch.target)
    return owner, name, original


def _patch_all_exports(patches: Iterable[Patch]) -> None:
    replacements_by_id = {}
    for patch in patches:
        original = get_required_attribute(importlib.import_module(patch.module_name), patch.target)
        replacements_by_id[id(original)] = patch.decorator(original)
        _logger.debug("patched all exports of %s", patch.target)
    for module_name, module in list(sys.modules.items()):
        if module_name.partition(".")[0] == "tensorflow":
            for name, value in list(vars(module).items()):
                if id(value) in replacements_by_id:
                    setattr(module, name, replacements_by_id[id(value)])
