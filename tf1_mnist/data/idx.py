"""Reads MNIST's IDX file format."""

import gzip
import math
import struct
import zlib
from pathlib import Path
from typing import IO, Literal

import numpy as np

from tf1_mnist.errors import InputError

ArrayRole = Literal["images", "labels"]

IMAGE_SIZE = 28
PIXEL_COUNT = IMAGE_SIZE * IMAGE_SIZE
CLASS_COUNT = 10
MAX_EXAMPLES = 2_000_000
# Two zero bytes, 8 for "unsigned byte", then the number of dimensions.
MAGIC: dict[ArrayRole, bytes] = {"images": b"\0\0\x08\x03", "labels": b"\0\0\x08\x01"}
GZIP_MAGIC = b"\x1f\x8b"


def read_idx(path: Path, role: ArrayRole) -> np.ndarray:
    """Read an IDX file, gzipped or not.

    Args:
        path: The file.
        role: What the file must hold.

    Returns:
        A uint8 array of shape (n, 28, 28) for images, or (n,) for labels.

    Raises:
        InputError: If the file is unreadable, damaged, or holds something else.
    """
    try:
        with path.open("rb") as file:
            # Browsers unpack a download and keep its name, so the content decides.
            if file.peek(2).startswith(GZIP_MAGIC):
                with gzip.open(file) as unpacked:
                    return _parse_idx(unpacked, path, role)  # type: ignore[arg-type]
            return _parse_idx(file, path, role)
    except (EOFError, struct.error):
        raise InputError(f"{path} is truncated. Download it again.") from None
    except (gzip.BadGzipFile, zlib.error):
        raise InputError(f"{path} is a damaged gzip file. Download it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def check_shape(shape: tuple[int, ...], origin: object, role: ArrayRole) -> None:
    """Raise `InputError`, naming `origin`, unless `shape` is valid for `role`."""
    if not shape or shape[1:] != ((IMAGE_SIZE, IMAGE_SIZE) if role == "images" else ()):
        expected = f"(n, {IMAGE_SIZE}, {IMAGE_SIZE})" if role == "images" else "(n,)"
        raise InputError(f"{origin} has shape {shape}, but MNIST-format {role} are {expected}.")
    if not 0 < shape[0] <= MAX_EXAMPLES:
        raise InputError(
            f"{origin} declares {shape[0]:,} {role}. Give a set of 1 to {MAX_EXAMPLES:,}."
        )


def encode_header(array: np.ndarray) -> bytes:
    """Return the IDX header for an array of images or labels."""
    role: ArrayRole = "labels" if array.ndim == 1 else "images"
    return MAGIC[role] + struct.pack(f">{array.ndim}I", *array.shape)


def _parse_idx(stream: IO[bytes], path: Path, role: ArrayRole) -> np.ndarray:
    magic = stream.read(4)
    if magic != MAGIC[role]:
        raise InputError(f"{path} {_describe_bad_header(magic + stream.read(256), role)}")
    dimensions = magic[-1]
    shape = struct.unpack(f">{dimensions}I", stream.read(4 * dimensions))
    check_shape(shape, path, role)
    size = math.prod(shape)
    body = stream.read(size)
    if len(body) < size:
        raise EOFError
    # Reading on to the end also makes gzip verify its checksum.
    if stream.read(1):
        raise InputError(
            f"{path} holds more than the {shape[0]:,} {role} that it declares. Download it again."
        )
    return np.frombuffer(body, np.uint8).reshape(shape)


def _describe_bad_header(header: bytes, role: ArrayRole) -> str:
    for actual_role, magic in MAGIC.items():
        if header.startswith(magic):
            return f"holds {actual_role}, not {role}: the files are swapped. Swap their names back."
    if not header:
        return "is empty. Download it again."
    if any(tag in header.lower() for tag in (b"<!doctype", b"<html", b"<?xml")):
        return "is a web page saved by a failed download. Download it from another address."
    return f"is not an IDX file of {role}. Download it again."
