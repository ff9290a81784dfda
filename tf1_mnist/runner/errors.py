"""The runner's exception types, and its warnings."""

import sys

REAL_TF1_HINT = "or run the file on real TensorFlow 1.15 with Python 3.7."


class UnsupportedError(Exception):
    """The program uses a part of TensorFlow 1, or of another library, that is not provided."""


class UnsupportedAttributeError(UnsupportedError, AttributeError):
    """An unsupported attribute, for which `hasattr` returns False."""


class UnsupportedImportError(UnsupportedError, ImportError):
    """An unsupported module, which `except ImportError` catches."""


def log_warning(text: str) -> None:
    """Print `text` to standard error, after the program's pending output."""
    sys.stdout.flush()
    print(f"tf1-mnist: {text}", file=sys.stderr)
