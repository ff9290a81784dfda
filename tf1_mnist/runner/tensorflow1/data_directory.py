"""Chooses the dataset that a program's `read_data_sets(train_dir)` returns.

TensorFlow 1 downloaded MNIST into any directory that lacked its four files, regardless of the
directory's name and other contents. Here a substitution that may be unintended is reported.
"""

import re
from pathlib import Path

from tf1_mnist import data
from tf1_mnist.data.sources import contains_only_mnist
from tf1_mnist.errors import InputError
from tf1_mnist.runner.errors import log_warning

_OTHER_DATASET_NAME = re.compile(r"fashion|kuzushiji|(\b|_)([efkq]|not)[-_]?mnist", re.IGNORECASE)
_DATA_FILE_PATTERNS = ("*.npz", "*train*.csv")
_NESTED_IDX_PATTERNS = ("*/*ubyte*", "*/*/*ubyte*")


def choose_source(directory: Path, other_url: str | None) -> Path | None:
    """Return the path to read, or None for the bundled MNIST.

    Args:
        directory: The program's `train_dir`.
        other_url: The program's `source_url`, unless that is a mirror of MNIST.

    Raises:
        InputError: If the program evidently expects another dataset than it would get.
    """
    has_dataset = data.contains_dataset(directory)
    if directory.is_file() or (has_dataset and not contains_only_mnist(directory)):
        return directory
    if other_url and not has_dataset:
        raise InputError(
            f"Nothing is downloaded. Fetch the four files at {other_url} into {directory}."
        )
    if other_url and _OTHER_DATASET_NAME.search(other_url):
        raise InputError(
            f"{directory} holds MNIST, not the data at {other_url}. Replace its four files."
        )
    unread_paths = [] if has_dataset else _find_other_data(directory)
    if unread_paths:
        log_warning(f"this run uses MNIST, as TensorFlow 1 would have, and not {unread_paths[0]}.")
    elif _OTHER_DATASET_NAME.search(str(directory.resolve())):
        content = "MNIST's own files" if has_dataset else "no data"
        log_warning(
            f"{directory} holds {content}, so this run uses MNIST, as TensorFlow 1 would have."
        )
    return None


def _find_other_data(directory: Path) -> list[Path]:
    """Return the paths that may hold other data. Raise for one that is evidently meant as input."""
    candidates: set[Path] = set()
    for pattern in _NESTED_IDX_PATTERNS:
        candidates.update(path.parent for path in directory.glob(pattern))
    for pattern in _DATA_FILE_PATTERNS:
        candidates.update(directory.glob(pattern))
    other_paths = []
    for path in sorted(candidates):
        is_mnist = _is_mnist(path)
        # In `data/`, a `fashion/` is for other programs. In `Fashion/`, it is for this one.
        has_other_name = _OTHER_DATASET_NAME.search(str(path.relative_to(directory)))
        is_for_this_program = not has_other_name or _OTHER_DATASET_NAME.search(directory.name)
        if is_mnist is False and is_for_this_program:
            raise InputError(
                f"{directory} holds other data than MNIST, in {path}. To train on it, pass that "
                "path to read_data_sets. To train on MNIST, move it elsewhere."
            )
        if not is_mnist:
            other_paths.append(path)
    return other_paths


def _is_mnist(path: Path) -> bool | None:
    """Return None if `path` is not a dataset, or is too slow to read for this check."""
    try:
        if path.is_dir():
            return contains_only_mnist(path)
        return data.load_dataset(path, classes=256).is_mnist if path.suffix == ".npz" else None
    except InputError:
        return None
