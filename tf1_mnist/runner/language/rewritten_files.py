"""Tracks the rewritten files, which debuggers and AutoGraph must treat specially."""

from tf1_mnist.runner.patching.patches import Patch, apply_patches
from tf1_mnist.runner.patching.wrappers import Function

_filenames: set[str] = set()
_python2_filenames: set[str] = set()


def register_file(filename: str, *, python2: bool) -> None:
    """Record that `filename` is rewritten, and keep AutoGraph from converting it if `python2`."""
    _filenames.add(filename)
    if python2:
        if not _python2_filenames:
            target = "tensorflow.python.autograph.impl.conversion:is_unsupported"
            apply_patches([Patch.wrap_calls(target, _is_unsupported_or_python2)])
        _python2_filenames.add(filename)


def is_rewritten(filename: str) -> bool:
    """Return whether `filename` is part of the program."""
    return filename in _filenames


def _is_unsupported_or_python2(original: Function, function: object) -> bool:
    """Keep AutoGraph from re-reading Python 2 source as Python 3, which would change its `/`."""
    code = getattr(function, "__code__", None)
    return getattr(code, "co_filename", None) in _python2_filenames or original(function)
