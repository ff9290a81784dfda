"""`migrate --overwrite` recognizes the files of earlier releases, and no others."""

import pytest

from tf1_mnist import InputError
from tf1_mnist.migration.programs.migrating import _check_replaceable

pytestmark = pytest.mark.unit

EARLIER_SCRIPT = '"""Trains the model of lenet.py as that program does.\n\nNot carried over:\n"""\n'


@pytest.fixture
def paths(tmp_path):
    paths = [tmp_path / name for name in ("train.py", "model.py", "mnist.npz")]
    for path in paths:
        path.write_text("content")
    return paths


def test_an_earlier_migration_is_replaced_only_when_asked(tmp_path, paths):
    paths[0].write_text(EARLIER_SCRIPT)
    _check_replaceable(tmp_path, True, *paths)
    with pytest.raises(InputError, match="--overwrite"):
        _check_replaceable(tmp_path, False, *paths)


def test_a_script_that_only_quotes_the_marker_is_never_replaced(tmp_path, paths):
    paths[0].write_text(f"import os\n{EARLIER_SCRIPT}")
    with pytest.raises(InputError, match="did not write it"):
        _check_replaceable(tmp_path, True, *paths)
