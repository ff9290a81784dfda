import importlib.metadata
import signal

import pytest
from support import write_idx_directory

from tf1_mnist import data
from tf1_mnist.training import schedule


@pytest.fixture(scope="session")
def dataset():
    return data.load_dataset()


@pytest.fixture(scope="session")
def examples(dataset):
    return schedule.split_dataset(dataset)[0]


@pytest.fixture(scope="session")
def small_arrays(dataset):
    """1,200 training and 300 test images: 1,100 remain after the validation split."""
    train, test = slice(1200), slice(300)
    return (
        dataset.train_images[train],
        dataset.train_labels[train],
        dataset.test_images[test],
        dataset.test_labels[test],
    )


@pytest.fixture(scope="session")
def small_data_directory(small_arrays, tmp_path_factory):
    return write_idx_directory(tmp_path_factory.mktemp("small"), small_arrays)


@pytest.fixture(scope="session")
def keras():
    if importlib.metadata.version("keras").startswith("2."):
        pytest.skip("TensorFlow 2.15 comes with Keras 2")
    from tf1_mnist.migration import keras3

    return keras3.import_keras()


@pytest.fixture(autouse=True)
def default_log_level(monkeypatch):
    """If JAX is installed, Keras imports it, and it sets this for every child process."""
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL", raising=False)


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    # The long runs go first, so that parallel workers finish together.
    items.sort(key=lambda item: item.get_closest_marker("full") is None)


def pytest_report_header():
    packages = "tensorflow", "tf-keras", "keras", "numpy"
    return ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
