"""Reads CSV files such as Kaggle's: a row for each image, and a column for each pixel."""

import csv
import itertools
import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from tf1_mnist.data import idx
from tf1_mnist.errors import InputError

_logger = logging.getLogger(__name__)

HOLDOUT_INTERVAL = 7
"""With no labeled test file, every seventh row is a test image: MNIST's own proportion."""
_LABEL = re.compile(r"labels?|class|target|digit|y", re.IGNORECASE)
_ROW_NUMBER = re.compile(r"|id|index|imageid|unnamed: 0", re.IGNORECASE)
_DELIMITERS = ",;\t"
_MAX_TITLE_LINES = 20

Examples = tuple[np.ndarray, np.ndarray]


class _UnlabeledError(InputError):
    """The table has no label column, like the `test.csv` of Kaggle's competition."""


def find_training_tables(directory: Path) -> list[Path]:
    """Return the `*train*.csv` files in `directory`."""
    name = re.compile(r"(?!\.).*train.*\.csv", re.IGNORECASE)
    return sorted(path for path in directory.glob("*") if name.fullmatch(path.name))


def read_tables(path: Path) -> list[np.ndarray]:
    """Return the images and labels of `path`, then those of its `test` counterpart.

    Raises:
        InputError: If either table is invalid.
    """
    images, labels = _read_table(path)
    test_name = path.name.lower().replace("train", "test")
    for test in path.parent.glob("*"):
        if test.name.lower() == test_name != path.name.lower():
            try:
                return [images, labels, *_read_table(test)]
            except _UnlabeledError:
                break
    if len(labels) < HOLDOUT_INTERVAL:
        raise InputError(f"{path} has {len(labels)} images. Give at least {HOLDOUT_INTERVAL}.")
    _logger.warning(
        f"{path} has no labeled test file beside it, so one row in {HOLDOUT_INTERVAL} is held out."
    )
    is_held_out = np.arange(len(labels)) % HOLDOUT_INTERVAL == HOLDOUT_INTERVAL - 1
    return [images[~is_held_out], labels[~is_held_out], images[is_held_out], labels[is_held_out]]


class _Lines:
    """The non-blank lines of a file. `number` is that of the last one read, for messages."""

    def __init__(self, file: Iterable[str]) -> None:
        self._numbered, self.number = enumerate(file, 1), 0

    def __iter__(self) -> Iterator[str]:
        for number, line in self._numbered:
            self.number = number
            if line.strip(f'{_DELIMITERS}" \n'):
                yield line.rstrip(f"{_DELIMITERS} \n")


def _read_table(path: Path) -> Examples:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return _parse_table(_Lines(file), path)
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _parse_table(lines: _Lines, path: Path) -> Examples:
    first, delimiter = _find_first_row(lines, path)
    cells = [cell.strip() for cell in next(csv.reader([first], delimiter=delimiter))]
    # pandas writes the column numbers as a header.
    pixel_numbers = [str(number + 1) for number in range(idx.PIXEL_COUNT)]
    numbered = cells[-idx.PIXEL_COUNT :] == pixel_numbers
    has_header = numbered or any(map(_LABEL.fullmatch, cells)) or not _is_number(cells[1])
    columns = _order_columns(cells if has_header else ["pixel"] * len(cells), path)
    rows: Iterator[str] = iter(lines) if has_header else itertools.chain([first], lines)
    content = bytearray()
    for row in itertools.islice(rows, idx.MAX_EXAMPLES + 1):
        origin = f"{path}, line {lines.number}"
        content += _convert_to_bytes(
            _parse_row(row, delimiter, len(cells), origin)[columns], origin
        )
    table = np.frombuffer(content, np.uint8).reshape(-1, len(columns))
    images, labels = table[:, 1:].reshape(-1, idx.IMAGE_SIZE, idx.IMAGE_SIZE), table[:, 0]
    idx.check_shape(labels.shape, path, "labels")
    if not has_header and not labels.any():
        raise InputError(f"{path} has only 0 in its first column. Put the labels there.")
    return images, labels


def _find_first_row(lines: _Lines, path: Path) -> tuple[str, str]:
    for line in itertools.islice(lines, _MAX_TITLE_LINES):
        delimiter = max(_DELIMITERS, key=line.count)
        if line.count(delimiter) >= idx.PIXEL_COUNT - 1:
            return line, delimiter
    raise InputError(
        f"{path} is not a table of images. Give rows of a label and {idx.PIXEL_COUNT} pixels."
    )


def _order_columns(names: list[str], path: Path) -> np.ndarray:
    """Return the label's index, then the pixels'. An unnamed label is the first column."""
    used = [index for index, name in enumerate(names) if not _ROW_NUMBER.fullmatch(name)]
    label = next((index for index in used if _LABEL.fullmatch(names[index])), None)
    if label is None and len(used) == idx.PIXEL_COUNT:
        raise _UnlabeledError(f"{path} has no labels. Give the training file.")
    if len(used) != idx.PIXEL_COUNT + 1:
        raise InputError(
            f"{path} has {len(used)} columns. Give a label and {idx.PIXEL_COUNT} pixels."
        )
    label = used[0] if label is None else label
    used.remove(label)
    # Tools that sort columns by name put `pixel10` before `pixel2`.
    used.sort(key=lambda index: [int(number) for number in re.findall(r"\d+", names[index])])
    return np.array([label, *used])


def _parse_row(row: str, delimiter: str, width: int, origin: str) -> np.ndarray:
    try:
        values = np.loadtxt([row], np.float32, None, delimiter, quotechar='"', ndmin=1)
    except ValueError:
        cells = next(csv.reader([row], delimiter=delimiter))
        invalid = next((cell for cell in cells if not _is_number(cell)), row[:20])
        raise InputError(f"{origin} holds {invalid!r}. Give integers from 0 to 255.") from None
    if len(values) != width:
        raise InputError(f"{origin} has {len(values)} values, not {width}. Complete or remove it.")
    return values


def _convert_to_bytes(values: np.ndarray, origin: str) -> bytes:
    integers = np.floor(values.clip(0, 255))
    if (integers != values).any():
        invalid = values[integers != values][0]
        raise InputError(f"{origin} holds {invalid:g}. Give integers from 0 to 255.")
    return integers.astype(np.uint8).tobytes()


def _is_number(cell: str) -> bool:
    return re.fullmatch(r"\s*[-+]?\d+\.?\d*(e[-+]?\d+)?\s*", cell, re.IGNORECASE) is not None
