"""Build Python environments with real TensorFlow 1 in the user's cache."""

import hashlib
import json
import logging
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import filelock
import platformdirs

from tf1_mnist.data.sources import BUNDLED_DIRECTORY
from tf1_mnist.errors import InputError
from tf1_mnist.files import write_atomically

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class EnvironmentSpec:
    """A Python version from conda-forge, and the requirements that pip installs into it."""

    python_version: str
    requirements: tuple[str, ...]

    def serialize_marker(self) -> str:
        """Return the text of the `ready` file of an environment built from this spec."""
        lines = f"python=={self.python_version}", *sorted(self.requirements)
        return "\n".join(lines) + "\n"

    def compute_digest(self) -> str:
        """Return a short hash that changes whenever the spec does."""
        return hashlib.sha256(self.serialize_marker().encode()).hexdigest()[:12]


# Every library that can affect a recorded value is pinned.
_PYTHON2_LIBRARIES = ("numpy==1.16.6", "protobuf==3.17.3")
_PYTHON36_LIBRARIES = ("numpy==1.16.6", "protobuf==3.19.6")
# What TensorFlow 1 programs import besides TensorFlow.
_PROGRAM_LIBRARIES = (
    *("keras==2.2.4", "tflearn==0.3.2", "h5py==2.10.0", "scipy==1.2.3", "scikit-learn==0.19.2"),
    *("ipython", "tqdm"),
)
ENVIRONMENT_SPECS = {
    "0.12.1": EnvironmentSpec(
        "2.7", ("tensorflow==0.12.1", *_PYTHON2_LIBRARIES, "scipy==1.1.0", "pillow==6.2.2")
    ),
    "1.0.1": EnvironmentSpec(
        "2.7", ("tensorflow==1.0.1", *_PYTHON2_LIBRARIES, "prettytensor==0.7.4")
    ),
    "1.0.1-py3": EnvironmentSpec("3.6", ("tensorflow==1.0.1", *_PYTHON36_LIBRARIES)),
    "1.12.0": EnvironmentSpec("3.6", ("tensorflow==1.12.0", *_PYTHON36_LIBRARIES)),
    "1.15.5": EnvironmentSpec(
        "3.7",
        (
            *("tensorflow==1.15.5", "numpy==1.18.5", "protobuf==3.20.3", *_PROGRAM_LIBRARIES),
            *("matplotlib==3.5.3", "pillow==9.5.0", "pandas==1.3.5", "scikit-image==0.18.3"),
        ),
    ),
    "1.15-py2": EnvironmentSpec(
        "2.7",
        (
            *("tensorflow==1.15.0", *_PYTHON2_LIBRARIES, *_PROGRAM_LIBRARIES),
            *("matplotlib==2.2.5", "pillow==6.2.2", "pandas==0.24.2"),
        ),
    ),
}
# Release 0.2.0 left `ready` empty. Its 1.15.5 and 1.15-py2 environments hold the versions that
# the specs with these digests pin. Do not update the digests when a spec changes.
_EMPTY_MARKER_DIGESTS = frozenset({"b89f32eca40a", "cdef3aecae1c"})

_PRINT_VERSIONS = (
    "import json, platform, numpy, tensorflow; print(json.dumps({'tensorflow': "
    "tensorflow.__version__, 'python': platform.python_version(), 'numpy': numpy.__version__}))"
)
# Importing TensorFlow 2 sets TF2_BEHAVIOR, which 1.15 would obey.
_EXCLUDED_VARIABLES = ("TF2_BEHAVIOR", "PYTHONPATH", "PYTHONHOME", "KERAS_BACKEND")
_MAX_ERROR_LINES = 20


def get_environment_variables() -> dict[str, str]:
    """Return this process's environment variables, adjusted for a TensorFlow 1 interpreter."""
    inherited = {
        name: value for name, value in os.environ.items() if name not in _EXCLUDED_VARIABLES
    }
    return inherited | {
        "PYTHONNOUSERSITE": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONIOENCODING": "utf-8",
        "KERAS_BACKEND": "tensorflow",
        "MPLBACKEND": "agg",
    }


@dataclass(frozen=True)
class Environment:
    """A built environment, identified by the path of its interpreter."""

    python: Path

    def run_python(self, *arguments: str | Path, variables: Mapping[str, str] | None = None) -> str:
        """Run the interpreter in a temporary directory that contains `MNIST_data`.

        Args:
            *arguments: The interpreter's command-line arguments.
            variables: Environment variables to add.

        Returns:
            The standard output.

        Raises:
            InputError: If the exit status is not 0.
        """
        with tempfile.TemporaryDirectory() as directory:
            shutil.copytree(BUNDLED_DIRECTORY, Path(directory, "MNIST_data"))
            return _run_command([self.python, *arguments], directory, variables)

    def get_versions(self) -> dict[str, str]:
        """Return the installed versions under the keys `tensorflow`, `python` and `numpy`."""
        return json.loads(self.run_python("-c", _PRINT_VERSIONS))


def build_environment(name: str) -> Environment:
    """Return a cached environment, building it first if it is missing or its spec has changed.

    Users may have installed packages of their own, so an outdated environment is deleted only if
    pip cannot bring it to the new spec: when the Python version changed or a package was dropped.

    Args:
        name: A key of `ENVIRONMENT_SPECS`.

    Returns:
        The environment, under `TF1_MNIST_LEGACY_ENVS` or else in the user's cache directory.

    Raises:
        InputError: If the build fails, or the directory holds files that tf1-mnist did not write.
    """
    default_root = platformdirs.user_cache_path("tf1-mnist") / "environments"
    prefix = Path(os.environ.get("TF1_MNIST_LEGACY_ENVS", default_root)).resolve() / f"tf{name}"
    spec = ENVIRONMENT_SPECS[name]
    environment = Environment(prefix / "bin" / "python")
    try:
        if _is_current(prefix, spec):
            return environment
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{prefix}.lock"):
            if not _is_current(prefix, spec):
                _install_spec(name, spec, prefix)
    except OSError as error:
        raise InputError(
            f"Cannot build {prefix}: {error.strerror}. "
            "Set TF1_MNIST_LEGACY_ENVS to another directory."
        ) from None
    return environment


def _read_marker(prefix: Path) -> str | None:
    """Return the text of `ready`, or None unless tf1-mnist completed a build in `prefix`."""
    try:
        marker = (prefix / "ready").read_text(encoding="utf-8", errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return None
    has_known_format = not marker or marker.startswith("python==")
    return marker if has_known_format and (prefix / "conda-meta").is_dir() else None


def _is_current(prefix: Path, spec: EnvironmentSpec) -> bool:
    marker = _read_marker(prefix)
    if marker == "":
        return spec.compute_digest() in _EMPTY_MARKER_DIGESTS
    return marker == spec.serialize_marker()


def _is_updatable(prefix: Path, spec: EnvironmentSpec) -> bool:
    marker = _read_marker(prefix)
    if marker is None or not (prefix / "bin" / f"python{spec.python_version}").exists():
        return False
    return _parse_package_names(marker) <= _parse_package_names(spec.serialize_marker())


def _parse_package_names(marker: str) -> set[str]:
    return set(re.findall(r"^[\w.-]+", marker, re.MULTILINE))


def _install_spec(name: str, spec: EnvironmentSpec, prefix: Path) -> None:
    # Identifies an interrupted build. It lies outside `prefix`, which conda must create.
    incomplete_marker = Path(f"{prefix}.incomplete")
    if _is_updatable(prefix, spec):
        print(f"Updating the packages of real TensorFlow {name} in {prefix}.", file=sys.stderr)
    else:
        conda = _find_conda(spec.python_version)
        is_owned = _read_marker(prefix) is not None or incomplete_marker.exists()
        if not is_owned and prefix.exists() and any(prefix.iterdir()):
            raise InputError(
                f"Cannot build {prefix}: the directory is not empty, and is not an environment "
                "that tf1-mnist built. Remove it, or set TF1_MNIST_LEGACY_ENVS to another "
                "directory."
            )
        incomplete_marker.touch()
        if prefix.exists():
            print(f"Removing the outdated or incomplete environment {prefix}.", file=sys.stderr)
            shutil.rmtree(prefix)
        print(f"Building real TensorFlow {name}, once, in {prefix}.", file=sys.stderr)
        print(f"1/2: Python {spec.python_version}, from conda-forge", file=sys.stderr)
        channel_options = "--override-channels", "-c", "conda-forge"
        packages = f"python={spec.python_version}", "pip"
        _run_command([conda, "create", "-qy", "-p", prefix, *channel_options, *packages])
        print("2/2: TensorFlow and its libraries, from PyPI (minutes)", file=sys.stderr)
    python = prefix / "bin" / "python"
    _run_command([python, "-m", "pip", "install", "--prefer-binary", *spec.requirements])
    with write_atomically(prefix / "ready") as temporary_path:
        temporary_path.write_text(spec.serialize_marker(), encoding="utf-8")
    incomplete_marker.unlink(missing_ok=True)


def _find_conda(python_version: str) -> str:
    if platform.machine() != "x86_64":
        raise InputError(
            "Real TensorFlow 1 needs Linux, WSL or macOS on an x86-64 processor. "
            f"Received: {platform.system()} on {platform.machine()}."
        )
    for program in ("micromamba", "mamba", "conda"):
        if path := shutil.which(program):
            return path
    raise InputError(
        f"Real TensorFlow 1 needs Python {python_version}, which comes from conda-forge. "
        "Install micromamba (https://mamba.readthedocs.io) or conda, and try again."
    )


def _run_command(
    command: list[str | Path],
    working_directory: str | None = None,
    variables: Mapping[str, str] | None = None,
) -> str:
    command_line = " ".join(map(str, command))
    _logger.debug("Running %s", command_line)
    result = subprocess.run(
        command,
        cwd=working_directory,
        env={**get_environment_variables(), **(variables or {})},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode:
        error_output = "\n".join(result.stderr.splitlines()[-_MAX_ERROR_LINES:])
        raise InputError(f"{command_line} failed:\n{error_output}")
    return result.stdout
