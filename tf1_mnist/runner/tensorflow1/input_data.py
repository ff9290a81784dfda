"""The API of `tensorflow.examples.tutorials.mnist.input_data`, on this package's loader."""

import os
import sys
from pathlib import Path
from typing import IO, Any

import numpy as np

from tf1_mnist import data, files
from tf1_mnist.data import Datasets, idx
from tf1_mnist.errors import InputError
from tf1_mnist.runner.errors import UnsupportedError
from tf1_mnist.runner.tensorflow1.data_directory import choose_source
from tf1_mnist.runner.tensorflow1.downloads import get_bundled_content, is_mnist_mirror
from tf1_mnist.runner.tensorflow1.settings import Settings, SettingsProvider
from tf1_mnist.runner.tensorflow1.type_aliases import TensorLike

# Before `source_url` existed, programs assigned to one of these to get another dataset.
SOURCE_URL = DEFAULT_SOURCE_URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"

_Split = tuple[np.ndarray, np.ndarray]

_get_settings: SettingsProvider = Settings


def use_settings(get_settings: SettingsProvider) -> None:
    """Inject the settings, for which the signatures of this module's functions have no room."""
    global _get_settings
    _get_settings = get_settings


class DataSet(data.DataSet):
    """A split that, as in TensorFlow 1, shuffles with NumPy's global generator."""

    def __init__(
        self,
        images: TensorLike,
        labels: TensorLike,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = np.float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        super().__init__(
            images,
            labels,
            fake_data,
            one_hot,
            dtype,
            reshape,
            era=_get_settings().era,
            rng=np.random,
        )
        _seed_numpy(seed)


def read_data_sets(
    train_dir: str | os.PathLike[str] | None,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = np.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = None,
) -> Datasets:
    """Read the dataset in `train_dir`, or else the bundled MNIST. No file is created.

    The arguments are TensorFlow 1's.

    Raises:
        InputError: If `train_dir` or `source_url` indicates a dataset that cannot be read.
    """
    source = None if fake_data else _resolve_source(train_dir, source_url)
    splits = data.read_data_sets(
        source,
        fake_data,
        one_hot,
        dtype,
        reshape,
        validation_size,
        era=_get_settings().era,
        rng=np.random,
    )
    _seed_numpy(seed)
    return splits


def _resolve_source(
    train_dir: str | os.PathLike[str] | None, source_url: str | None
) -> Path | None:
    urls = [source_url] if source_url else [SOURCE_URL, DEFAULT_SOURCE_URL]
    other_url = next((url for url in urls if not is_mnist_mirror(url)), None)
    if train_dir is None and other_url is None:
        return None
    return choose_source(Path(train_dir or ".").expanduser(), other_url)


def _seed_numpy(seed: int | None) -> None:
    """Seed the global generator as the late loader did: from `seed`, the graph seed or entropy."""
    if _get_settings().era is data.Era.EARLY and seed is None:
        return
    tf = sys.modules.get("tensorflow")
    graph_seed, op_seed = tf.get_seed(seed) if tf else (None, seed)
    np.random.seed(graph_seed if seed is None else op_seed)


def load_mnist(train_dir: str = "MNIST-data") -> Datasets:
    """Call `read_data_sets` with its defaults."""
    return read_data_sets(train_dir)


def load_dataset(name: str, size: str = "small", test_with_fake_data: bool = False) -> Datasets:
    """Return MNIST. Any other `name` raises `UnsupportedError`."""
    if name != "mnist":
        raise UnsupportedError(
            f"load_dataset({name!r}) is not supported, only 'mnist'. Load that dataset yourself."
        )
    return load_mnist()


def load_data(path: str = "mnist.npz") -> tuple[_Split, _Split]:
    """Return Keras' `(x_train, y_train), (x_test, y_test)` as uint8."""
    cached_path = Path.home() / ".keras" / "datasets" / path
    dataset = data.load_dataset(cached_path if cached_path.is_file() else None)
    train = dataset.train_images.copy(), dataset.train_labels.copy()
    return train, (dataset.test_images.copy(), dataset.test_labels.copy())


def maybe_download(filename: str, work_directory: str, source_url: str | None = None) -> str:
    """Return the path of `filename` in `work_directory`, writing it from the bundle if missing.

    Raises:
        InputError: If the file is missing and its URL is not a known copy of MNIST.
    """
    path = Path(work_directory, filename)
    if not path.exists():
        url = source_url or SOURCE_URL + filename
        content = get_bundled_content(url)
        if content is None:
            raise InputError(f"Nothing is downloaded. Fetch {url} and save it as {path}.")
        files.write_files({path: content})
    return str(path)


def extract_images(f: str | IO[bytes]) -> np.ndarray:
    """Read an IDX file of images as `[count, height, width, 1]`."""
    return idx.read_idx(_get_path(f), "images")[..., None]


def extract_labels(f: str | IO[bytes], one_hot: bool = False, num_classes: int = 10) -> np.ndarray:
    """Read an IDX file of labels, as integers or one-hot rows."""
    labels = idx.read_idx(_get_path(f), "labels")
    return dense_to_one_hot(labels, num_classes) if one_hot else labels


def dense_to_one_hot(labels_dense: np.ndarray, num_classes: int = 10) -> np.ndarray:
    """Convert integer labels to one-hot rows."""
    return np.eye(num_classes)[labels_dense.ravel()]


def _get_path(file: str | IO[bytes]) -> Path:
    """Accept a file name, as until TensorFlow 0.10, or an open file."""
    return Path(file if isinstance(file, str) else file.name)
