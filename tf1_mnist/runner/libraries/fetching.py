"""Fetches into the user's cache the old libraries that pip cannot install with current ones."""

import importlib.machinery
import importlib.util
import subprocess
import sys
import tempfile
import types
import warnings
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from tf1_mnist.errors import InputError
from tf1_mnist.runner.errors import log_warning


@dataclass(frozen=True)
class Library:
    """A pinned release on PyPI, with the SHA-256 of its distribution file."""

    name: str
    version: str
    sha256: str

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def directory(self) -> Path:
        cache = platformdirs.user_cache_path("tf1-mnist")
        return cache / "libraries" / f"{self.name}-{self.version}"


KERAS = Library(
    "Keras", "2.2.4", "794d0c92c6c4122f1f0fcf3a7bc2f49054c6a54ddbef8d8ffafca62795d760b6"
)
TFLEARN = Library(
    "TFLearn", "0.3.2", "3f58016039817450a89a49cd6973edbe4e0652aedd709289917e4746f5da940c"
)
PRETTY_TENSOR = Library(
    "PrettyTensor", "0.7.4", "cb68948583b836a1676a015781e3826bfb365a1993660fd0c33bc730301f51e7"
)


def fetch_libraries() -> list[Path]:
    """Fetch every library that `run` would fetch on first use, and return their directories."""
    return [fetch_library(library) for library in (KERAS, TFLEARN, PRETTY_TENSOR)]


def fetch_library(library: Library) -> Path:
    """Return the directory of `library`, after installing it there if it is missing.

    The directory is created atomically, so concurrent processes need no lock.

    Raises:
        InputError: If pip fails, or the cache is not writable.
    """
    directory = library.directory
    if directory.is_dir():
        return directory
    log_warning(f"fetching {library} into {directory}. This happens once.")
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            prefix=".tmp-", dir=directory.parent
        ) as temporary_directory:
            _install_with_pip(library, Path(temporary_directory)).rename(directory)
    except OSError as error:
        if not directory.is_dir():  # Otherwise another process installed it first.
            raise InputError(
                f"Cannot write {library} to {directory} ({error.strerror}). "
                "Run `tf1-mnist fetch` once as a user who can write there."
            ) from None
    return directory


def _install_with_pip(library: Library, temporary_directory: Path) -> Path:
    requirement = f"{library.name}=={library.version} --hash=sha256:{library.sha256}\n"
    (temporary_directory / "pinned.txt").write_text(requirement, encoding="utf-8")
    options = "--no-deps --no-user --no-input --retries 1 --require-hashes -r pinned.txt -t library"
    # Without -E, the runner would intercept this as a program's own `pip install`.
    command = [sys.executable, "-E", "-m", "pip", "install", "--disable-pip-version-check"]
    pip = subprocess.run(
        [*command, *options.split()],
        cwd=temporary_directory,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if pip.returncode:
        errors = [line for line in pip.stderr.splitlines() if line.startswith("ERROR")]
        raise InputError(
            f"pip could not fetch {library}. Run `tf1-mnist fetch` once while online. "
            f"pip reported: {errors[-1] if errors else pip.stderr.strip()}"
        )
    return temporary_directory / "library"


def load_library(library: Library) -> types.ModuleType:
    """Fetch and import the package of `library`, without adding its directory to `sys.path`.

    Raises:
        InputError: If the library cannot be fetched, or its directory is corrupt.
    """
    name, directory = library.name.lower(), fetch_library(library)
    spec = importlib.machinery.PathFinder.find_spec(name, [str(directory)])
    if spec is None or spec.loader is None:
        raise InputError(f"{directory} is damaged. Delete it, and run `tf1-mnist fetch`.")
    importlib.import_module("tensorflow")  # First, so that TensorFlow does not import the library.
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SyntaxWarning)
        spec.loader.exec_module(module)
    return module
