"""Finds and validates a dataset: the bundled MNIST, IDX files, an `.npz` or a CSV file."""

import filecmp
import hashlib
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from tf1_mnist.data import archives, idx, tables
from tf1_mnist.errors import InputError

BUNDLED_DIRECTORY = Path(__file__).with_name("mnist")
# Of the uncompressed IDX files, in the order of `_PARTS`.
MNIST_SHA256 = (
    "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
)


@dataclass(frozen=True)
class _Part:
    role: idx.ArrayRole
    file_name: str
    split_pattern: str

    def matches_path(self, path: Path) -> bool:
        # Hidden files are left out: macOS archives hold a `._` companion of every file.
        pattern = rf"(?!\.).*{self.split_pattern}.{self.role}.idx\d.ubyte(\.gz)?"
        return re.fullmatch(pattern, path.name, re.IGNORECASE) is not None and not path.is_dir()


_PARTS = (
    _Part("images", "train-images-idx3-ubyte", "train"),
    _Part("labels", "train-labels-idx1-ubyte", "train"),
    _Part("images", "t10k-images-idx3-ubyte", "(t10k|test)"),
    _Part("labels", "t10k-labels-idx1-ubyte", "(t10k|test)"),
)
# The directory itself, then torchvision's `MNIST/raw` from one and two levels up.
_SEARCH_PATTERNS = ("*", "raw/*", "*/raw/*")


@dataclass(frozen=True, eq=False)
class MnistArrays:
    """A data set as stored: uint8 images of shape (n, 28, 28) and uint8 labels."""

    train_images: np.ndarray
    train_labels: np.ndarray
    test_images: np.ndarray
    test_labels: np.ndarray

    @cached_property
    def sha256(self) -> tuple[str, ...]:
        """The checksums of the four parts as uncompressed IDX files."""
        parts = self.train_images, self.train_labels, self.test_images, self.test_labels
        return tuple(map(_compute_sha256, parts))

    @property
    def is_mnist(self) -> bool:
        return self.sha256 == MNIST_SHA256


def _compute_sha256(part: np.ndarray) -> str:
    digest = hashlib.sha256(idx.encode_header(part))
    digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()


def load_dataset(
    path: str | os.PathLike[str] | None = None, classes: int = idx.CLASS_COUNT
) -> MnistArrays:
    """Read a dataset.

    Args:
        path: A directory of IDX files, an `.npz` or a CSV file; or `None` for the bundled MNIST.
        classes: The number of classes, which bounds the labels.

    Raises:
        InputError: If the dataset is missing or invalid. MNIST is never used in its place.
    """
    if path is None:
        dataset = _validate_arrays(_read_directory(BUNDLED_DIRECTORY), BUNDLED_DIRECTORY, classes)
        if not dataset.is_mnist:
            raise InputError(
                f"The MNIST in {BUNDLED_DIRECTORY} fails its checksum. Reinstall tf1-mnist."
            )
        return dataset
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a directory of IDX files, an .npz or a CSV.")
    return _validate_arrays(
        _read_directory(path) if path.is_dir() else _read_file(path), path, classes
    )


def contains_dataset(directory: str | os.PathLike[str]) -> bool:
    """Return whether `directory` itself holds any of the four IDX files."""
    return any(_find_part_files(Path(directory), "*"))


def contains_only_mnist(directory: Path) -> bool:
    """Return whether every IDX file in `directory` itself is one of MNIST's."""
    for part, copies, sha256 in zip(
        _PARTS, _find_part_files(directory, "*"), MNIST_SHA256, strict=True
    ):
        bundled = BUNDLED_DIRECTORY / f"{part.file_name}.gz"
        if any(filecmp.cmp(path, bundled, shallow=False) for path in copies):
            continue  # Identical to the bundled file, so no need to decompress it.
        if copies and _compute_sha256(_read_part(part, copies, directory)) != sha256:
            return False
    return True


def _find_part_files(directory: Path, pattern: str) -> list[list[Path]]:
    """Return, for each of the four parts, the files whose names match it."""
    files = sorted(directory.glob(pattern))
    return [[path for path in files if part.matches_path(path)] for part in _PARTS]


def _read_file(path: Path) -> list[np.ndarray]:
    return archives.read_npz(path) if archives.is_npz(path) else tables.read_tables(path)


def _read_directory(directory: Path) -> list[np.ndarray]:
    for pattern in _SEARCH_PATTERNS:
        if any(copies := _find_part_files(directory, pattern)):
            return [_read_part(*pair, directory) for pair in zip(_PARTS, copies, strict=True)]
    files = list(directory.glob("mnist.npz")) or tables.find_training_tables(directory)
    if len(files) > 1:
        raise InputError(
            f"{directory} holds {files[0].name} and {files[1].name}. Give one of them."
        )
    if not files:
        raise InputError(
            f"{directory} holds no MNIST-format files. Give the directory with "
            f"{_PARTS[0].file_name}[.gz] and its three companions, an .npz file or a CSV file."
        )
    return _read_file(files[0])


def _read_part(part: _Part, copies: list[Path], directory: Path) -> np.ndarray:
    if not copies:
        raise InputError(f"{directory} lacks {part.file_name}[.gz]. Put it beside the other files.")
    array = idx.read_idx(copies[0], part.role)
    for other in copies[1:]:
        if not np.array_equal(array, idx.read_idx(other, part.role)):
            raise InputError(f"{copies[0]} and {other} differ. Give a directory with one data set.")
    return array


def _validate_arrays(parts: list[np.ndarray], path: Path, classes: int) -> MnistArrays:
    for split, images, labels in (("training", parts[0], parts[1]), ("test", parts[2], parts[3])):
        if len(images) != len(labels):
            raise InputError(
                f"{path} has {len(images):,} {split} images but {len(labels):,} labels. "
                "Check for swapped or mixed files."
            )
        if labels.max() >= classes:
            raise InputError(
                f"{path} has the {split} label {labels.max()}. "
                f"Give a set with labels 0 to {classes - 1}."
            )
    # Other sets may be smaller than their test part, so only MNIST's own sizes indicate a swap.
    if (len(parts[0]), len(parts[2])) == (10_000, 60_000):
        raise InputError(
            f"{path} has 10,000 training and 60,000 test images: the files are swapped. "
            "Swap the train and t10k names back."
        )
    return MnistArrays(*parts)
