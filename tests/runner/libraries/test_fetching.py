import concurrent.futures
import hashlib
import zipfile

import pytest
from support import run_cli

from tf1_mnist.errors import InputError
from tf1_mnist.runner.libraries import fetching


@pytest.fixture
def index(tmp_path, monkeypatch):
    """An empty cache, and a directory that is pip's only source."""
    wheels = tmp_path / "wheels"
    wheels.mkdir()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheels))
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    return wheels


@pytest.fixture
def library(index):
    path = index / "sample-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("sample/__init__.py", "")
        info = "sample-1.0.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: sample\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return fetching.Library("sample", "1.0", hashlib.sha256(path.read_bytes()).hexdigest())


def test_concurrent_fetches_leave_one_complete_copy_usable_offline(library, index, capsys):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        assert set(pool.map(fetching.fetch_library, [library, library])) == {library.directory}
    assert list(library.directory.parent.iterdir()) == [library.directory]
    assert f"fetching sample 1.0 into {library.directory}" in capsys.readouterr().err

    next(index.iterdir()).unlink()
    assert (fetching.fetch_library(library) / "sample" / "__init__.py").is_file()
    assert not capsys.readouterr().err


def test_hash_mismatch_raises(library):
    other = fetching.Library(library.name, library.version, "0" * 64)
    with pytest.raises(InputError, match="DO NOT MATCH THE HASHES"):
        fetching.fetch_library(other)
    assert not list(other.directory.parent.iterdir())


def test_unwritable_cache_raises_with_its_path(library):
    library.directory.parents[1].mkdir(parents=True)
    library.directory.parent.write_text("not a directory")
    with pytest.raises(InputError, match=r"Cannot write sample 1\.0 to"):
        fetching.fetch_library(library)


def test_offline_import_stops_with_hint_and_does_not_fall_back(index, run_script):
    result = run_script("""
        try:
            import keras
        except ImportError:
            from tensorflow import keras
        print(keras.__version__)
    """)
    assert (result.exit_status, result.stdout) == (1, "")
    assert "line 2: pip could not fetch Keras 2.2.4. Run `tf1-mnist fetch`" in result.stderr


def test_fetch_command_prints_directories(index, tmp_path):
    directories = [
        fetching.KERAS.directory,
        fetching.TFLEARN.directory,
        fetching.PRETTY_TENSOR.directory,
    ]
    for directory in directories:
        directory.mkdir(parents=True)
    assert run_cli("fetch", cwd=tmp_path).stdout.splitlines() == [
        str(directory) for directory in directories
    ]
