"""Reads the file that the user named, and reports the cause if it is not a program."""

import importlib.machinery
import importlib.util
import json
import os
import re
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

from tf1_mnist.errors import InputError

if TYPE_CHECKING:
    from nbformat import NotebookNode

PythonVersion = Literal[2, 3]
Notebook: TypeAlias = "NotebookNode"
Cell: TypeAlias = "NotebookNode"
MAX_MEGABYTES = 200
_WEB_PAGE = re.compile(r"\s*<(!doctype|html|head|body|meta|\?xml|!--)", re.IGNORECASE)
_JSON_OBJECT = re.compile(r'\s*\{\s*"')


def read_program(path: Path) -> "str | Notebook":
    """Return a script's source, or a notebook in format 4.

    Raises:
        InputError: If `path` is unreadable, or is neither a script nor a Python notebook.
    """
    text = read_source(path)
    if not text.strip():
        raise InputError(f"{path} is empty. Download or save it again.")
    if _WEB_PAGE.match(text):
        raise InputError(
            f"{path} is a saved web page, not a program. Download the raw file (on GitHub: Raw)."
        )
    # Browsers save notebooks as .txt or .json, so the content counts as well as the name.
    if path.suffix.lower() == ".ipynb" or _JSON_OBJECT.match(text):
        return _parse_notebook(text, path)
    return text


def read_notebook(path: Path) -> Notebook:
    """Return a notebook in format 4, or raise `InputError`."""
    return _parse_notebook(read_source(path), path)


def find_module(name: str) -> tuple[str, Path]:
    """Return the name and the file of the module that `python -m name` would run. Import nothing.

    Raises:
        InputError: If there is no such module.
    """
    search_path = [os.getcwd(), *sys.path]
    for part in name.split("."):
        # Asked for a full name, the finder would look for the parent among the loaded modules.
        spec = importlib.machinery.PathFinder.find_spec(part, search_path)
        if spec is None:
            raise InputError(f"There is no module {name}. Run from the directory that contains it.")
        search_path, origin = list(spec.submodule_search_locations or ()), spec.origin
    return find_module(f"{name}.__main__") if search_path else (name, Path(str(origin)))


def read_source(path: Path) -> str:
    """Return the text of a file, decoded as Python source.

    Raises:
        InputError: If `path` is unreadable, too large, or not text.
    """
    try:
        if path.stat().st_size > MAX_MEGABYTES * 10**6:
            raise InputError(f"{path} is over {MAX_MEGABYTES} MB. Give a script or a notebook.")
        text = importlib.util.decode_source(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Give a .py or .ipynb file."
        ) from None
    except (SyntaxError, UnicodeDecodeError):
        raise InputError(
            f"{path} is not text in UTF-8 or in an encoding that it declares. Save it as UTF-8."
        ) from None
    if "\0" in text:
        raise InputError(f"{path} contains null bytes. Give a script or a notebook saved as UTF-8.")
    return text


def _parse_notebook(text: str, path: Path) -> Notebook:
    import nbformat

    try:
        fields = json.loads(text)
        for part in (fields, *fields.get("cells", ())):
            part["metadata"] = part.get("metadata") or {}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # Unlike `nbformat.reads`, this accepts the slightly invalid notebooks of old tools.
            notebook = nbformat.convert(
                nbformat.versions[fields["nbformat"]].to_notebook_json(fields), 4
            )
        sources = [cell.source.strip() for cell in notebook.cells if cell.cell_type == "code"]
        language = notebook.metadata.get("language_info", {}).get("name") or "python"
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path} is not a notebook: invalid JSON at line {error.lineno}. Download it again."
        ) from None
    except (ValueError, LookupError, TypeError, AttributeError, nbformat.ValidationError):
        raise InputError(f"{path} is JSON but not a notebook. Give a Jupyter file.") from None
    if not language.lower().startswith("python"):
        raise InputError(f"{path} is written in {language}. Give a Python notebook.")
    if not any(sources):
        raise InputError(f"{path} has no code cells. Give a notebook with code in it.")
    return notebook
