"""Adapts Python 3's import system, which bypasses the wrappers in `os`."""

import importlib.machinery
import io
import os
import sys

from .overlay import UNCOMPILED_MODULES_FILE, encode_path
from .patching import wrap_function


def install_hooks(overlay):
    """Find the modules that the program has written, and defer the writing of bytecode."""

    def write_bytecode(original, loader, source_path, *args, **kwargs):
        if overlay.is_confined(source_path):
            original(loader, source_path, *args, **kwargs)
        else:
            with io.open(os.path.join(overlay.workspace, UNCOMPILED_MODULES_FILE), "ab") as file:
                file.write(encode_path(source_path) + b"\n")

    wrap_function(importlib.machinery, "SourceFileLoader._cache_bytecode", write_bytecode)
    sys.meta_path.append(_MirrorFinder(overlay))


class _MirrorFinder(object):
    """Finds a module that exists only in the mirror, as after `pip install` or `git clone`."""

    def __init__(self, overlay):
        self._overlay = overlay

    def find_spec(self, name, path=None, target=None):
        entries = [entry for entry in path or sys.path if isinstance(entry, str)]
        directories = [self._overlay.get_mirror_path(os.path.realpath(entry)) for entry in entries]
        directories = list(filter(os.path.isdir, directories))
        return importlib.machinery.PathFinder.find_spec(name, directories, target)
