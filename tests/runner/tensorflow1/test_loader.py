"""The loader's choice of data. `import input_data` works without TensorFlow."""

import gzip
import io
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from support import write_idx_directory

from tf1_mnist.data import archives, idx
from tf1_mnist.data.sources import BUNDLED_DIRECTORY
from tf1_mnist.errors import InputError
from tf1_mnist.runner.tensorflow1 import downloads, input_data

FASHION = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"


@pytest.fixture(autouse=True)
def without_tensorflow(monkeypatch):
    """Other tests may have imported TensorFlow 2, which the loader never sees under `run`."""
    monkeypatch.delitem(sys.modules, "tensorflow", raising=False)


@pytest.fixture
def custom_data_directory(tmp_path):
    for split in ("train", "t10k"):
        for name, shape in (("images-idx3", (12, 28, 28)), ("labels-idx1", (12,))):
            array = np.full(shape, 4, np.uint8)
            (tmp_path / f"{split}-{name}-ubyte").write_bytes(
                idx.encode_header(array) + array.tobytes()
            )
    return tmp_path


def test_missing_directory_gives_mnist_and_is_not_created(run_script):
    result = run_script("""
        import input_data
        print(input_data.read_data_sets("data/fashion").train.labels[:3])
    """)
    assert result.stdout == "[7 3 4]\n"
    assert "data/fashion holds no data, so this run uses MNIST" in result.stderr
    assert not Path("data").exists()


def test_files_in_train_dir_take_precedence(custom_data_directory, run_script):
    result = run_script(f"""
        import input_data
        data = input_data.read_data_sets(".", validation_size=10, source_url="{FASHION}")
        print(data.train.labels)
    """)
    assert result.stdout == "[4 4]\n"


@pytest.mark.unit
def test_incomplete_directory_raises(custom_data_directory):
    (custom_data_directory / "t10k-labels-idx1-ubyte").unlink()
    with pytest.raises(InputError, match="lacks t10k-labels"):
        input_data.read_data_sets(custom_data_directory)


def read_first_labels(directory):
    return input_data.read_data_sets(directory, validation_size=0).train.labels[:3].tolist()


MNIST_LABELS = [5, 0, 4]


@pytest.mark.unit
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_partial_copy_of_mnist_falls_back_to_bundle(tmp_path, capsys, compress):
    name = "t10k-labels-idx1-ubyte.gz"
    (tmp_path / name).write_bytes(
        compress(gzip.decompress((BUNDLED_DIRECTORY / name).read_bytes()))
    )
    assert read_first_labels(tmp_path) == MNIST_LABELS
    assert capsys.readouterr().err == ""


@pytest.mark.unit
@pytest.mark.parametrize(
    ("train_dir", "nested"),
    [("data", "download"), ("data", "a/b"), ("Fashion", "fashion-mnist")],
)
def test_dataset_in_subdirectory_raises(tmp_path, small_arrays, train_dir, nested):
    inner = write_idx_directory(tmp_path / train_dir / nested, small_arrays)
    with pytest.raises(InputError, match=f"holds other data than MNIST, in .*{inner.name}"):
        read_first_labels(train_dir)
    assert read_first_labels(inner) == small_arrays[1][:3].tolist()


@pytest.mark.unit
def test_custom_npz_raises_unless_passed_as_train_dir(small_arrays):
    np.savez("mine.npz", **dict(zip(archives.NPZ_KEYS, small_arrays, strict=True)))
    with pytest.raises(InputError, match=r"holds other data than MNIST, in mine\.npz"):
        read_first_labels(".")
    assert read_first_labels("mine.npz") == small_arrays[1][:3].tolist()


@pytest.mark.unit
def test_ambiguous_data_logs_warning(tmp_path, small_arrays, capsys):
    write_idx_directory(tmp_path / "sets" / "fashion", small_arrays)
    np.savez("mine.npz", pictures=small_arrays[0])
    for directory, expected_warning in [
        ("sets", f"and not {Path('sets/fashion')}"),
        (".", "and not mine.npz"),
        ("Fashion_MNIST/data", "holds no data, so this run uses MNIST"),
    ]:
        assert read_first_labels(directory) == MNIST_LABELS
        assert expected_warning in capsys.readouterr().err


@pytest.mark.unit
def test_one_hot_rejects_more_than_ten_classes(tmp_path, small_arrays):
    write_idx_directory(tmp_path, (*small_arrays[:3], small_arrays[3] + 17))
    with pytest.raises(InputError, match="test label 26"):
        input_data.read_data_sets(tmp_path, one_hot=True, validation_size=0)


@pytest.mark.unit
def test_url_of_another_dataset_never_gives_mnist(monkeypatch):
    with pytest.raises(InputError, match="Fetch the four files"):
        input_data.read_data_sets("empty", source_url=FASHION)
    with pytest.raises(InputError, match="holds MNIST"):
        input_data.read_data_sets(BUNDLED_DIRECTORY, source_url=FASHION)
    with pytest.raises(InputError, match="Nothing is downloaded"):
        input_data.maybe_download(
            "t10k-labels-idx1-ubyte.gz", "empty", f"{FASHION}t10k-labels-idx1-ubyte.gz"
        )
    monkeypatch.setattr(input_data, "SOURCE_URL", FASHION)
    with pytest.raises(InputError, match="Fetch the four files"):
        input_data.read_data_sets("empty")


def test_local_loader_is_imported_and_its_download_is_served_from_bundle(run_script):
    Path("input_data.py").write_text(
        "import requests, socket, urllib\n"
        "socket.getaddrinfo = socket.socket.connect = None\n"
        "url = 'http://yann.lecun.com/exdb/mnist/t10k-labels-idx1-ubyte.gz'\n"
        "urllib.urlretrieve(url, 'downloaded')\n"
        "assert requests.get(url).content == open('downloaded', 'rb').read()"
    )
    assert run_script("import input_data", python=2).exit_status == 0
    downloaded, bundled = (
        Path("downloaded").read_bytes(),
        (BUNDLED_DIRECTORY / "t10k-labels-idx1-ubyte.gz").read_bytes(),
    )
    assert (len(downloaded), gzip.decompress(downloaded)) == (4542, gzip.decompress(bundled))


@pytest.mark.unit
def test_only_mnist_urls_are_served():
    assert downloads.get_bundled_content(f"{FASHION}t10k-labels-idx1-ubyte.gz") is None
    assert downloads.get_bundled_content("http://yann.lecun.com/exdb/mnist/NOTICE") is None


def test_theano_pickle_and_keras_npz_are_served(dataset):
    compressed = downloads.get_bundled_content("http://deeplearning.net/data/mnist/mnist.pkl.gz")
    splits = pickle.loads(gzip.decompress(compressed))
    assert [images.shape for images, _ in splits] == [(50000, 784), (10000, 784), (10000, 784)]
    (images, labels), (_, validation_labels), _ = splits
    assert (images.dtype, images.max(), labels.dtype) == (np.float32, 255 / 256, np.int64)
    assert validation_labels[:3].tolist() == [3, 8, 6]
    npz = downloads.get_bundled_content("https://s3.amazonaws.com/img-datasets/mnist.npz")
    assert np.array_equal(np.load(io.BytesIO(npz))["x_test"], dataset.test_images)
