"""The list of the files that a run wrote in its directory. No other file is replaced or removed."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from tf1_mnist.files import write_text

_FILE_NAME = ".tf1-mnist.files"


class Manifest:
    """A file is listed before it is written and until it is deleted, so SIGKILL orphans none."""

    def __init__(self, directory: Path) -> None:
        self._directory, self._path = directory, directory / _FILE_NAME
        self.exists = self._path.is_file()
        listed = self._path.read_text("utf-8", "replace").splitlines() if self.exists else []
        self.names = {name for name in listed if name and name == Path(name).name}

    def find_foreign_file(self, names: Iterable[str]) -> str | None:
        """Return the first of `names` that exists and is not listed."""
        unlisted = (name for name in names if name not in self.names)
        return next((name for name in unlisted if os.path.lexists(self._directory / name)), None)

    def add_files(self, names: Iterable[str]) -> None:
        """List `names`."""
        self.names |= set(names)
        self._write_names()

    def remove_files(self, names: Iterable[str]) -> None:
        """Delete those of `names` that are listed."""
        for name in self.names & set(names):
            # A killed Saver leaves its temporary files.
            temporary_paths = self._directory.glob(f"{glob.escape(name)}.tempstate*")
            for path in (*temporary_paths, self._directory / name):
                path.unlink(missing_ok=True)
            self.names.remove(name)
        self._write_names()

    def _write_names(self) -> None:
        write_text(self._path, "".join(f"{name}\n" for name in sorted(self.names)))
