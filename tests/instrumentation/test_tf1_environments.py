from concurrent.futures import ThreadPoolExecutor

import pytest

from tf1_mnist.errors import InputError
from tf1_mnist.instrumentation.tf1_environments import (
    ENVIRONMENT_SPECS,
    EnvironmentSpec,
    build_environment,
)

# Creates a stub interpreter that logs its arguments, and fails while the file `offline` exists.
STUB_CONDA = """#!/bin/sh
/bin/mkdir -p "$4/bin" "$4/conda-meta"
echo '#!/bin/sh
[ -e {directory}/offline ] && echo no network >&2 && exit 1
echo "$@" >> {directory}/pip.log' > "$4/bin/python"
/bin/chmod +x "$4/bin/python"
/bin/ln -s python "$4/bin/python${{8#python=}}"
"""


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TF1_MNIST_LEGACY_ENVS", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("platform.machine", lambda: "x86_64")


@pytest.fixture
def pip_log(tmp_path):
    """Install the stub conda, and return the path of the log of pip commands."""
    (tmp_path / "conda").write_text(STUB_CONDA.format(directory=tmp_path))
    (tmp_path / "conda").chmod(0o755)
    return tmp_path / "pip.log"


def build_with_user_package(name):
    """Build an environment, add a file as a user's `pip install` would, and return its path."""
    user_package = build_environment(name).python.parents[1] / "user_package.py"
    user_package.touch()
    return user_package


def test_missing_conda_error_names_the_remedy():
    with pytest.raises(InputError, match="Install micromamba"):
        build_environment("1.15.5")


def test_concurrent_callers_share_one_build(pip_log, capsys):
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(build_environment, ["1.15.5"] * 3))) == 1
    (pip_command,) = pip_log.read_text().splitlines()
    assert "tensorflow==1.15.5" in pip_command
    assert "Building real TensorFlow 1.15.5" in capsys.readouterr().err


def test_failed_build_reports_its_cause_and_is_retried(pip_log, tmp_path):
    (tmp_path / "offline").touch()
    with pytest.raises(InputError, match="no network"):
        build_environment("1.15.5")
    (tmp_path / "offline").unlink()
    build_environment("1.15.5")
    assert pip_log.exists()


@pytest.mark.parametrize(
    ("new_spec", "keeps_user_package"),
    [
        pytest.param(EnvironmentSpec("3.7", ("a==1", "b==1", "c==1")), True, id="added"),
        pytest.param(EnvironmentSpec("3.7", ("a==1", "b==2")), True, id="repinned"),
        pytest.param(EnvironmentSpec("3.7", ("a==1",)), False, id="dropped"),
        pytest.param(EnvironmentSpec("3.6", ("a==1", "b==1")), False, id="other-python"),
    ],
)
def test_changed_spec_is_installed_once(new_spec, keeps_user_package, pip_log, monkeypatch):
    monkeypatch.setitem(ENVIRONMENT_SPECS, "test", EnvironmentSpec("3.7", ("a==1", "b==1")))
    user_package = build_with_user_package("test")
    monkeypatch.setitem(ENVIRONMENT_SPECS, "test", new_spec)
    build_environment("test")
    python = build_environment("test").python
    _, pip_command = pip_log.read_text().splitlines()
    assert pip_command.endswith(" ".join(new_spec.requirements))
    assert python.with_name(f"python{new_spec.python_version}").exists()
    assert user_package.exists() == keeps_user_package


def test_failed_update_keeps_the_environment(pip_log, tmp_path, monkeypatch):
    monkeypatch.setitem(ENVIRONMENT_SPECS, "test", EnvironmentSpec("3.7", ("a==1",)))
    user_package = build_with_user_package("test")
    monkeypatch.setitem(ENVIRONMENT_SPECS, "test", EnvironmentSpec("3.7", ("a==2",)))
    (tmp_path / "offline").touch()
    with pytest.raises(InputError, match="no network"):
        build_environment("test")
    (tmp_path / "offline").unlink()
    build_environment("test")
    assert pip_log.read_text().endswith("a==2\n")
    assert user_package.exists()


@pytest.mark.parametrize(
    ("name", "is_current"), [("1.15.5", True), ("1.15-py2", True), ("0.12.1", False)]
)
def test_environment_with_empty_marker_is_kept(name, is_current, pip_log):
    user_package = build_with_user_package(name)
    user_package.with_name("ready").write_text("")
    pip_log.write_text("")
    build_environment(name)
    assert user_package.exists()
    if is_current:
        assert pip_log.read_text() == ""
    else:
        assert "pillow" in pip_log.read_text()


@pytest.mark.parametrize("file_name", ["notes.txt", "ready", "conda-meta/history"])
def test_directory_with_user_files_is_not_replaced(file_name, pip_log, tmp_path):
    user_file = tmp_path / "cache" / "tf1.15.5" / file_name
    user_file.parent.mkdir(parents=True)
    user_file.touch()
    for _ in range(2):
        with pytest.raises(InputError, match="not an environment that tf1-mnist built"):
            build_environment("1.15.5")
    assert user_file.exists()
