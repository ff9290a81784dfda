"""Keeps TensorFlow's deprecation warnings out of a program's output."""

import logging
import re
import warnings

_IGNORED_LOG_PATTERN = re.compile(r"deprecated|Please fix your imports|will share weights")
_IGNORED_WARNING_PATTERNS = (
    r"(?s)`(tf|layer|Layer|Model)\..*(deprecated|will be removed)",
    "The `lr` argument is deprecated",
    "To make it possible to preserve tf.data options",
    "You are saving your model as an HDF5 file",
    "Conversion of an array with ndim > 0 to a scalar",
    ".*is non-interactive, and thus cannot be shown",
)


def filter_python_warnings() -> None:
    """Ignore the warnings that current libraries raise for TensorFlow 1 code."""
    for pattern in _IGNORED_WARNING_PATTERNS:
        warnings.filterwarnings("ignore", pattern)


def filter_deprecation_logs() -> None:
    """Drop deprecation warnings from the `tensorflow` logger."""
    logging.getLogger("tensorflow").addFilter(_is_relevant)


def _is_relevant(record: logging.LogRecord) -> bool:
    return record.levelno != logging.WARNING or not _IGNORED_LOG_PATTERN.search(record.getMessage())
