"""Everything is installed into a temporary environment, from wheels that the tests build."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest
from support import ROOT

from tf1_mnist.runner.process.guarded_pip import find_overwritten_module

WHEELS = {
    "tensorflow-2.99": [],
    "tensorflow-1.15": [],
    "tensorflow_gpu-1.15": [],
    "old_addon-1.0": ["tensorflow<2"],
    "gpu_addon-1.0": ["tensorflow-gpu"],
    "addon-1.0": ["tensorflow", "extra"],
    "extra-1.0": [],
    "listed-1.0": [],
    "tensorboard-2.99": [],
    "tensorflow_tensorboard-1.5": [],
    "unlisted_board-1.0": [],
    "board_addon-1.0": ["unlisted-board", "extra"],
}
# The distributions that install another one's module.
MODULE_NAMES = {
    "tensorflow_gpu": "tensorflow",
    "tensorflow_tensorboard": "tensorboard",
    "unlisted_board": "tensorboard",
}
PROTECTED = ["tensorboard-2.99", "tensorflow-2.99"]
UV = shutil.which("uv")


@pytest.fixture
def python(tmp_path, monkeypatch):
    """An interpreter that sees this one's packages, and has its own `tensorflow`."""
    pytest.importorskip("pip")
    venv.create(tmp_path / "env", symlinks=True)
    (packages,) = tmp_path.glob("env/lib/python*/site-packages")
    (packages / "outer.pth").write_text("\n".join([str(ROOT), *sys.path]))
    for stem, requirements in WHEELS.items():
        name, version = stem.split("-")
        metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
        metadata += [f"Requires-Dist: {requirement}" for requirement in requirements]
        files = {
            f"{MODULE_NAMES.get(name, name)}_files.py": f"wheel = {stem!r}",
            f"{stem}.dist-info/METADATA": "\n".join(metadata),
            f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true",
        }
        with zipfile.ZipFile(f"{stem}-py3-none-any.whl", "w") as wheel:
            for path, text in files.items():
                wheel.writestr(path, text)
            wheel.writestr(f"{stem}.dist-info/RECORD", "".join(f"{path},,\n" for path in files))
    for stem in ("tensorflow-2.99", "tensorboard-2.99"):
        with zipfile.ZipFile(f"{stem}-py3-none-any.whl") as wheel:
            wheel.extractall(packages)
    for name, value in {"NO_INDEX": "1", "FIND_LINKS": str(tmp_path), "QUIET": "1"}.items():
        monkeypatch.setenv(f"PIP_{name}", value)
    # Should the guard fail, no installer of the real environment may be on the path.
    monkeypatch.setenv("PATH", str(tmp_path / "env/bin"))
    for command in ("sh", "bash"):
        (tmp_path / "env/bin" / command).symlink_to(f"/bin/{command}")
    return tmp_path / "env/bin/python"


def list_installed_wheels(python):
    files = python.parents[1].glob("lib/*/site-packages/*_files.py")
    return sorted(file.read_text().split("'")[1] for file in files)


def test_every_install_method_skips_dependencies_and_installs_the_rest(
    python, write_notebook, tmp_path
):
    requirements = tmp_path / "requirements.txt"
    requirements.write_text("TensorFlow == 1.15  # old\nlisted\n")
    path = write_notebook(
        "import os, subprocess, sys",
        "!pip uninstall -y tensorflow",
        "%env PYTHONPATH=models\n%pip install tensorflow==1.15",
        "%conda install -y tensorflow=1.15",
        "%%bash\nset -e\npip3 install tensorflow-gpu",
        f"assert os.system('python -m pip install -qr {requirements}') == 0",
        "command = [sys.executable, '-m', 'pip', 'uninstall', '-y', 'tensorflow']\n"
        "subprocess.check_call(command, env={'A': 'b'})",
        "import pip\nassert pip.main(['install', '../tensorflow-1.15-py3-none-any.whl']) == 0",
        "!sudo -H pip install --force-reinstall -U addon",
        "!pip install old_addon gpu_addon",
        "print('continued')",
    )
    result = subprocess.run(
        [python, "-m", "tf1_mnist", "run", path], capture_output=True, text=True
    )
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "continued"), result.stderr
    assert "not uninstalling tensorflow" in result.stdout and "skipping `conda" in result.stdout
    others = ["addon-1.0", "extra-1.0", "gpu_addon-1.0", "listed-1.0", "old_addon-1.0"]
    assert list_installed_wheels(python) == [*others, *PROTECTED]


def test_extension_and_colab_export_are_guarded(python):
    Path("export.py").write_text("!sudo pip uninstall -y tensorflow\nfor n in [7]:\n  !echo {n}\n")
    result = subprocess.run([python, "-m", "tf1_mnist", "run", "export.py"], capture_output=True)
    assert (result.returncode, result.stdout.split()[-1]) == (0, b"7")
    assert b"not uninstalling" in result.stdout
    Path("cells.ipy").write_text("%load_ext tf1_mnist\n%pip uninstall -y tensorflow\n")
    environment = os.environ | {"IPYTHONDIR": "profile"}
    subprocess.run([python, "-m", "IPython", "cells.ipy"], env=environment, check=True)
    assert list_installed_wheels(python) == PROTECTED


def run_guarded_script(python, source):
    Path("install.py").write_text(source)
    command = [python, "-m", "tf1_mnist", "run", "install.py"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.parametrize("installer", ["pip install", "uv pip install --offline --no-cache"])
def test_distribution_that_would_overwrite_a_protected_module_is_skipped(python, installer):
    if installer.startswith("uv"):
        python.with_name("uv").symlink_to(UV or pytest.skip("uv is not installed"))
        installer += f" --python {python}"
    Path("course").mkdir()
    Path("course/pins.txt").write_text("tensorboard==1.15\nextra==1.0")
    requirements = "-c pins.txt\ntensorflow-tensorboard\nboard_addon"
    Path("course/requirements.txt").write_text(requirements, encoding="utf-16")
    command = f"{installer} --no-index --find-links . -r course/requirements.txt"
    result = run_guarded_script(python, f"import os\nassert os.system({command!r}) == 0")
    assert list_installed_wheels(python) == ["board_addon-1.0", "extra-1.0", *PROTECTED]
    assert "not installing unlisted-board: it would overwrite tensorboard_files" in result.stderr


def test_pip_is_guarded_through_every_python_entry_point(python):
    result = run_guarded_script(
        python,
        "import pip, runpy, subprocess, sys\n"
        "from pip._internal.commands import create_command\n"
        "args = ['uninstall', '-y', 'tensorflow']\n"
        "create_command(args[0]).main(args[1:])\n"
        "subprocess.call([sys.executable, pip.__path__[0] + '/__main__.py', *args])\n"
        "sys.argv[1:] = args\n"
        "runpy.run_module('pip', run_name='__main__')",
    )
    assert result.stderr.count("not uninstalling tensorflow") == 3
    assert list_installed_wheels(python) == PROTECTED


@pytest.mark.unit
@pytest.mark.parametrize(
    "path, expected",
    [
        ("tensorboard/plugins/new.py", "tensorboard"),
        ("TensorBoard/__init__.py", "tensorboard"),
        ("a-1.0.data/purelib/tensorboard/main.py", "tensorboard"),
        ("six/__init__.py", "six"),
        ("six.cpython-311-x86_64-linux-gnu.so", "six"),
        ("google/protobuf/message.py", "google/protobuf"),
        ("google/__init__.py", "google"),
        ("google/auth/__init__.py", None),
        ("tensorboardX/writer.py", None),
    ],
)
def test_file_conflicts_with_the_module_that_it_would_overwrite_or_shadow(path, expected):
    assert find_overwritten_module([path], {"tensorboard", "six", "google/protobuf"}) == expected


def test_source_distributions_are_checked_by_the_files_that_they_build(python):
    for project, module in {"board": "tensorboard_files", "own": "own_files"}.items():
        Path(project).mkdir()
        Path(project, f"{module}.py").write_text(f"wheel = '{project}-1.0'")
        Path(project, "setup.py").write_text(
            f"import setuptools\nsetuptools.setup(name='{project}', py_modules=['{module}'])"
        )
    command = "pip install --no-build-isolation ./board ./own"
    run_guarded_script(python, f"import os\nassert os.system({command!r}) == 0")
    assert list_installed_wheels(python) == ["own-1.0", *PROTECTED]
