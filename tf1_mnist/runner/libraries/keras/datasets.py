"""Serves a program's own `get_file` call for mnist.npz from the bundled MNIST."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path
from typing import Any

from tf1_mnist.runner.patching.wrappers import Function
from tf1_mnist.runner.tensorflow1.downloads import get_bundled_content


def get_file(
    original: Function,
    fname: str | None = None,
    origin: str | None = None,
    *args: Any,
    **kwargs: Any,
) -> str:
    """Wrap Keras' `get_file`, which still handles every other `origin`."""
    return _write_bundled_npz(str(origin)) or original(fname, origin, *args, **kwargs)


@functools.cache
def _write_bundled_npz(url: str) -> str | None:
    """Write to a temporary directory, not Keras' cache: the file's hash is not the original's."""
    if not url.endswith("/mnist.npz") or (content := get_bundled_content(url)) is None:
        return None
    directory = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    path = Path(directory, "mnist.npz")
    path.write_bytes(content)
    return str(path)
