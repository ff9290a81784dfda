import gzip
import pickle
import shutil
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import IDX_NAMES, encode_idx, write_idx_directory

from tf1_mnist import InputError, data
from tf1_mnist.data import idx, sources

GZ_NAMES = [f"{name}.gz" for name in IDX_NAMES]
NPZ_KEYS = ("x_train", "y_train", "x_test", "y_test")
seeded = settings(derandomize=True, deadline=None, database=None)


def has_arrays(dataset, parts):
    actual = dataset.train_images, dataset.train_labels, dataset.test_images, dataset.test_labels
    return all(map(np.array_equal, actual, parts))


def save_npz(path, parts, **changes):
    np.savez(path, **dict(zip(NPZ_KEYS, parts, strict=True)) | changes)
    return path


def test_the_bundled_files_are_mnist(dataset):
    assert dataset.is_mnist
    assert (dataset.train_images.shape, dataset.test_labels.shape) == ((60000, 28, 28), (10000,))


def test_modified_bundle_is_rejected(small_data_directory, monkeypatch):
    monkeypatch.setattr(sources, "BUNDLED_DIRECTORY", small_data_directory)
    with pytest.raises(InputError, match="checksum"):
        data.load_dataset()


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    "names",
    [
        IDX_NAMES,
        GZ_NAMES,
        [name.replace("-idx", ".idx") for name in IDX_NAMES],
        [name.upper() for name in GZ_NAMES],
        ["emnist-digits-" + name.replace("t10k", "test") for name in GZ_NAMES],
    ],
)
def test_compression_is_detected_from_the_content(tmp_path, small_arrays, names, zipped):
    dataset = data.load_dataset(write_idx_directory(tmp_path, small_arrays, names, zipped))
    assert has_arrays(dataset, small_arrays)
    assert not dataset.is_mnist


@pytest.mark.parametrize("subdirectory", ["", "MNIST", "MNIST/raw"])
def test_torchvision_layout_is_read(tmp_path, small_arrays, subdirectory):
    write_idx_directory(tmp_path / "MNIST/raw", small_arrays)
    write_idx_directory(tmp_path / "MNIST/raw", small_arrays, GZ_NAMES, zipped=True)
    assert has_arrays(data.load_dataset(tmp_path / subdirectory), small_arrays)


def test_hidden_files_and_directories_are_ignored(tmp_path, small_arrays):
    write_idx_directory(tmp_path, small_arrays)
    (tmp_path / f"._{IDX_NAMES[0]}").write_bytes(b"resource fork")
    (tmp_path / "train-images.idx3-ubyte").mkdir()
    assert has_arrays(data.load_dataset(tmp_path), small_arrays)


def test_npz_is_read_as_file_or_directory(tmp_path, small_arrays):
    path = save_npz(tmp_path / "mnist.npz", small_arrays, y_test=small_arrays[3].astype(np.int64))
    assert has_arrays(data.load_dataset(path), small_arrays)
    assert has_arrays(data.load_dataset(tmp_path), small_arrays)


def test_mnist_is_recognized_in_any_format(tmp_path, dataset):
    parts = dataset.train_images, dataset.train_labels, dataset.test_images, dataset.test_labels
    assert data.load_dataset(save_npz(tmp_path / "copy.npz", parts)).is_mnist


DAMAGE = {
    "truncated": lambda content: content[:-1],
    "is truncated": lambda content: gzip.compress(content)[:-9],
    "damaged gzip": lambda content: gzip.compress(content)[:-8] + bytes(8),
    "is empty": lambda _: b"",
    "web page": lambda _: b"\n<!DOCTYPE html><title>403 Forbidden</title>",
    "swapped": lambda _: encode_idx(np.zeros(1200, np.uint8)),
    "not an IDX file": lambda _: b"label,pixel0\n",
    "holds more than": lambda content: content + b"\0",
    "1 to 2,000,000": lambda content: content[:4] + struct.pack(">I", 2**32 - 1) + content[8:],
    r"are \(n, 28, 28\)": lambda _: encode_idx(np.zeros((1200, 32, 32), np.uint8)),
    "5 training images but 1,200 labels": lambda _: encode_idx(np.zeros((5, 28, 28), np.uint8)),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_damaged_file_gets_a_one_line_error(tmp_path, small_arrays, message):
    images = write_idx_directory(tmp_path, small_arrays) / IDX_NAMES[0]
    images.write_bytes(DAMAGE[message](images.read_bytes()))
    with pytest.raises(InputError, match=message) as error:
        data.load_dataset(tmp_path)
    assert "\n" not in str(error.value)


def test_named_data_never_falls_back_to_mnist(tmp_path, small_arrays):
    with pytest.raises(InputError, match="does not exist"):
        data.load_dataset(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no MNIST-format files"):
        data.load_dataset(tmp_path)
    (write_idx_directory(tmp_path, small_arrays) / IDX_NAMES[3]).unlink()
    with pytest.raises(InputError, match=f"lacks {IDX_NAMES[3]}"):
        data.load_dataset(tmp_path)


def test_labels_out_of_range_are_rejected(tmp_path, small_arrays):
    write_idx_directory(tmp_path, (*small_arrays[:3], small_arrays[3] + 17))
    with pytest.raises(InputError, match="test label 26"):
        data.load_dataset(tmp_path)


def test_swapped_train_and_test_files_are_rejected(tmp_path):
    for name, other in zip(GZ_NAMES, GZ_NAMES[2:] + GZ_NAMES[:2], strict=True):
        shutil.copy(sources.BUNDLED_DIRECTORY / name, tmp_path / other)
    with pytest.raises(InputError, match="swapped"):
        data.load_dataset(tmp_path)


def test_two_datasets_in_one_directory_are_rejected(tmp_path, small_arrays):
    write_idx_directory(tmp_path / "MNIST/raw", small_arrays)
    write_idx_directory(tmp_path / "FashionMNIST/raw", [part[::-1] for part in small_arrays])
    with pytest.raises(InputError, match="differ"):
        data.load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.array([{}] * 300), "holds object values"),
        (np.zeros(300), "holds float64 values"),
        (np.full(300, -1), "outside 0 to 255"),
        (np.zeros((300, 10), np.uint8), "has shape"),
    ],
)
def test_npz_with_invalid_arrays_is_rejected(tmp_path, small_arrays, labels, message):
    with pytest.raises(InputError, match=message):
        data.load_dataset(save_npz(tmp_path / "set.npz", small_arrays, y_test=labels))


def test_truncated_or_incomplete_npz_is_rejected(tmp_path, small_arrays):
    path = save_npz(tmp_path / "set.npz", small_arrays)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="not a complete"):
        data.load_dataset(path)
    np.savez(path, x_train=small_arrays[0])
    with pytest.raises(InputError, match="no array y_train"):
        data.load_dataset(path)


@pytest.mark.parametrize("archive_format", ["tar", "gztar", "zip"])
def test_error_names_the_archive_format(tmp_path, small_data_directory, archive_format):
    with pytest.raises(InputError, match=f"is a {archive_format[-3:]} archive.*Unpack it"):
        data.load_dataset(
            shutil.make_archive(str(tmp_path / "set"), archive_format, small_data_directory)
        )


@pytest.mark.parametrize(
    ("content", "description"),
    [
        (gzip.compress(pickle.dumps([], protocol=2)), "a pickle"),
        (b"MATLAB 5.0 MAT-file", "a MATLAB file"),
        (gzip.compress(encode_idx(np.zeros(3, np.uint8))), "one IDX file"),
        (b"name,age\nAda,36\n", "not a table of images"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_names_the_file_format(tmp_path, content, description):
    (tmp_path / "mnist.data").write_bytes(content)
    with pytest.raises(InputError, match=f"is {description}"):
        data.load_dataset(tmp_path / "mnist.data")


@pytest.fixture(scope="module")
def idx_path(tmp_path_factory):
    return tmp_path_factory.mktemp("idx") / "file"


images = arrays(np.uint8, st.tuples(st.integers(1, 3), st.just(28), st.just(28)))


@seeded
@given(images, st.booleans(), st.floats(0, 1, exclude_max=True))
def test_images_round_trip_and_truncated_files_are_rejected(idx_path, array, zipped, fraction):
    content = gzip.compress(encode_idx(array)) if zipped else encode_idx(array)
    idx_path.write_bytes(content)
    assert np.array_equal(idx.read_idx(idx_path, "images"), array)
    idx_path.write_bytes(content[: int(fraction * len(content))])
    with pytest.raises(InputError):
        idx.read_idx(idx_path, "images")


@seeded
@given(st.sampled_from([b"", b"\x1f\x8b", b"\x1f\x8b\x08", *idx.MAGIC.values()]), st.binary())
def test_arbitrary_bytes_round_trip_or_are_rejected(idx_path, start, rest):
    idx_path.write_bytes(start + rest)
    try:
        labels = idx.read_idx(idx_path, "labels")
    except InputError:
        return
    assert encode_idx(labels) == start + rest
