"""Writes the files of `reproduce --report`."""

import functools
import json
import os
import tempfile
from pathlib import Path

from tf1_mnist.data import load_dataset
from tf1_mnist.errors import InputError
from tf1_mnist.files import check_replaceable, contains_marker, write_files
from tf1_mnist.reproduction.environment import get_environment
from tf1_mnist.reproduction.findings import Findings
from tf1_mnist.reproduction.rendering import render_macro

PAGE_FILE, JSON_FILE = "report.html", "report.json"
# By these, `--overwrite` recognizes the reports of any release.
_MARKERS = {PAGE_FILE: b"<title>tf1-mnist: ", JSON_FILE: b', "holds": '}
_MAX_MARKER_OFFSET = 500


def prepare_report_directory(path: str | os.PathLike[str], *, overwrite: bool) -> Path:
    """Create the report's directory, and check before training that it can be written.

    Args:
        path: The directory.
        overwrite: Whether an earlier report may be replaced.

    Raises:
        InputError: If `path` is not writable, or holds a report that must not be replaced.
    """
    directory = Path(path).expanduser()
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
        for name, marker in _MARKERS.items():
            is_report = functools.partial(
                contains_marker, marker=marker, max_bytes=_MAX_MARKER_OFFSET
            )
            check_replaceable(directory / name, overwrite=overwrite, is_own_output=is_report)
    except OSError as error:
        raise InputError.from_write_error(directory, error) from None
    return directory


def write_report(findings: Findings, directory: Path) -> None:
    """Write `findings` to `directory`, as a page and as JSON."""
    page = render_macro(
        "page", findings, load_dataset(), get_environment(), directory.resolve().name
    )
    document = json.dumps(findings.to_dict()) + "\n"
    write_files({directory / PAGE_FILE: page.encode(), directory / JSON_FILE: document.encode()})
