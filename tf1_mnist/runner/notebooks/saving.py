"""Keeps the executed notebook on disk, so that not even `kill -9` loses the finished cells."""

import _thread
import base64
import contextlib
import sys
import threading
import time
from pathlib import Path
from typing import Any

import nbformat

from tf1_mnist.files import write_text
from tf1_mnist.runner.errors import log_warning

_MIN_SAVE_INTERVAL_SECONDS = 2.0
_MAX_CELL_SAVE_SECONDS = 0.1
_INTERVAL_TO_SAVE_TIME_RATIO = 20


class NotebookSaver:
    """Saves after each cell, unless that is slow, and periodically while a cell runs."""

    def __init__(self, notebook: nbformat.NotebookNode, path: Path) -> None:
        self._notebook, self._path = notebook, path
        self._lock = threading.Lock()
        self._save_seconds = 0.0
        self._closed = False
        # Programs join every thread that `threading.enumerate` lists.
        _thread.start_new_thread(self._save_periodically, ())

    def save_after_cell(self) -> None:
        """Save now, unless the last save was slow."""
        if self._save_seconds < _MAX_CELL_SAVE_SECONDS:
            self._try_to_save()

    def close(self) -> None:
        """Save for the last time, and exit with status 2 if that fails."""
        try:
            self._save_notebook(close=True)
        except OSError as error:
            log_warning(f"cannot write {self._path}: {error.strerror}.")
            sys.exit(2)

    def _save_periodically(self) -> None:
        while not self._closed:
            time.sleep(
                max(_MIN_SAVE_INTERVAL_SECONDS, _INTERVAL_TO_SAVE_TIME_RATIO * self._save_seconds)
            )
            self._try_to_save()

    def _try_to_save(self) -> None:
        """Ignore write errors: a disk that is temporarily full must not end the training."""
        with contextlib.suppress(OSError):
            self._save_notebook()

    def _save_notebook(self, *, close: bool = False) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed, start = close, time.thread_time()
            cells = [_serialize_cell(cell) for cell in self._notebook.cells]
            notebook = nbformat.from_dict({**self._notebook, "cells": cells})
            write_text(self._path, nbformat.v4.writes(notebook) + "\n")
            self._save_seconds = time.thread_time() - start


def _serialize_cell(cell: dict[str, Any]) -> dict[str, Any]:
    if "outputs" not in cell:
        return cell
    outputs = [dict(output) for output in cell["outputs"]]
    for output in outputs:
        if "text" in output:
            # Python 2 printed bytes, so a program's text may contain lone surrogates.
            output["text"] = "".join(output["text"]).encode(errors="replace").decode()
        if "data" in output:
            output["data"] = {
                mime_type: base64.b64encode(value).decode() if isinstance(value, bytes) else value
                for mime_type, value in output["data"].items()
            }
        if output["output_type"] == "execute_result":
            output["execution_count"] = cell["execution_count"]
    return {**cell, "outputs": outputs}
