import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def models(keras, tmp_path_factory):
    """The directory of the models that make_models.py saved on real TensorFlow 1."""
    directory = tmp_path_factory.mktemp("models")
    with tarfile.open(Path(__file__).with_name("models.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(directory)
    return directory
