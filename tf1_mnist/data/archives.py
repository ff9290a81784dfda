"""Reads Keras' `.npz` files, and identifies unsupported file formats."""

import gzip
import zipfile
import zlib
from pathlib import Path

import numpy as np

from tf1_mnist.data import idx
from tf1_mnist.errors import InputError

NPZ_KEYS: dict[str, idx.ArrayRole] = {
    "x_train": "images",
    "y_train": "labels",
    "x_test": "images",
    "y_test": "labels",
}
_UNPACK_HINT = "Unpack it and give the directory"
_CONVERT_HINT = f"Save its arrays with numpy.savez as {', '.join(NPZ_KEYS)}"
# The offset, the magic bytes, the format's description and a hint.
_SIGNATURES = (
    (257, (b"ustar",), "a tar archive", _UNPACK_HINT),
    (0, (b"7z\xbc\xaf", b"Rar!", b"BZh", b"\xfd7zXZ"), "a compressed archive", _UNPACK_HINT),
    (0, tuple(idx.MAGIC.values()), "one IDX file", "Give the directory that holds all four"),
    (
        0,
        (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"((", b"(dp"),
        "a pickle",
        _CONVERT_HINT,
    ),
    (0, (b"MATLAB",), "a MATLAB file", _CONVERT_HINT),
    (0, (b"\x89HDF",), "an HDF5 file", _CONVERT_HINT),
    (0, (b"PAR1",), "a Parquet file", _CONVERT_HINT),
    (0, (b"\x93NUMPY",), "a single NumPy array", _CONVERT_HINT),
    (0, (b"\x89PNG", b"\xff\xd8\xff"), "an image", "Give a complete dataset"),
    (0, (b"<!DOCTYPE", b"<!doctype", b"<html"), "a web page", "Download the data again"),
    (0, (b"version https://git-lfs",), "a Git LFS pointer", "Run git lfs pull"),
)


def is_npz(path: Path) -> bool:
    """Return whether `path` is an `.npz` file, not text. Raise `InputError` for other formats."""
    try:
        with path.open("rb") as file:
            header = file.read(512)
        is_gzip = header.startswith(idx.GZIP_MAGIC)
        if is_gzip:
            with gzip.open(path) as unpacked:
                header = unpacked.read(512)
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise InputError(f"{path} is a damaged gzip file. Download it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    for offset, signatures, description, hint in _SIGNATURES:
        if header.startswith(signatures, offset):
            raise InputError(f"{path} is {description}, which is not supported. {hint}.")
    if is_gzip:
        raise InputError(f"{path} is a gzip file, which is not supported. Unpack it first.")
    return header.startswith(b"PK") or path.suffix == ".npz"


def read_npz(path: Path) -> list[np.ndarray]:
    """Return the arrays `NPZ_KEYS` as uint8, or raise `InputError` if one is invalid."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_archive_type(archive.namelist(), path)
            return [_read_array(archive, key, path) for key in NPZ_KEYS]
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError):
        raise InputError(
            f"{path} is not a complete .npz file. Download it again, or give IDX files."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _read_array(archive: zipfile.ZipFile, key: str, path: Path) -> np.ndarray:
    member, origin = f"{key}.npy", f"{key} in {path}"
    if member not in archive.namelist():
        raise InputError(
            f"{path} has no array {key}. Give an .npz file with {', '.join(NPZ_KEYS)}."
        )
    with archive.open(member) as stream:
        np.lib.format.read_magic(stream)
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    idx.check_shape(shape, origin, NPZ_KEYS[key])
    if dtype.kind not in "iu":
        raise InputError(f"{origin} holds {dtype} values. Save integers, as uint8.")
    with archive.open(member) as stream:
        array = np.lib.format.read_array(stream, allow_pickle=False)
    if array.min() < 0 or array.max() > 255:
        raise InputError(f"{origin} has values outside 0 to 255. Save it as uint8.")
    return array.astype(np.uint8, copy=False)


def _check_archive_type(members: list[str], path: Path) -> None:
    if "xl/workbook.xml" in members:
        raise InputError(f"{path} is an Excel workbook, which is not supported. Save it as CSV.")
    if not any(name.endswith(".npy") for name in members):
        raise InputError(f"{path} is a zip archive, which is not supported. {_UNPACK_HINT}.")
