import importlib.util
import shutil
from pathlib import Path

import numpy as np
import pytest

import tf1_mnist

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture(scope="session")
def data_files(dataset, tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    np.savez(
        directory / "mnist.npz",
        x_train=dataset.train_images,
        y_train=dataset.train_labels,
        x_test=dataset.test_images,
    )
    random_state = np.random.RandomState(0)
    kernel, bias = (np.float32(0.2 * random_state.randn(*shape)) for shape in ([44, 64], [64]))
    np.savez(directory / "lstm.npz", kernel=kernel, bias=bias)
    return directory


@pytest.fixture
def write_programs(data_files, tmp_path, request):
    """Copy a rewrite such as "mlp_torch" and its original, each with its (old, new) edits."""

    def write(name, rewrite_edits=(), original_edits=()):
        model_name, _, framework = name.rpartition("_")
        if framework == "keras":
            request.getfixturevalue("keras")
        elif not importlib.util.find_spec("torch"):
            pytest.skip("PyTorch is not installed")
        for path in data_files.iterdir():
            (tmp_path / path.name).symlink_to(path)
        paths = []
        for stem, edits in ((f"{model_name}_tf1", original_edits), (name, rewrite_edits)):
            path = Path(shutil.copy(PROGRAMS / f"{stem}.py", tmp_path))
            source = path.read_text()
            for old, new in edits:
                assert old in source
                source = source.replace(old, new)
            path.write_text(source)
            paths.append(path)
        return paths

    return write


@pytest.fixture
def verify_programs(write_programs):
    return lambda *args, **kwargs: tf1_mnist.verify(*write_programs(*args, **kwargs))
