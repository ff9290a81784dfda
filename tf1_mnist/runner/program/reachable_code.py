"""Finds the lines that a program is certain to run, without parsing, since it may be Python 2."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

_STRING_OR_COMMENT = re.compile(
    r'''""".*?"""|\'\'\'.*?\'\'\'|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#[^\n]*''', re.DOTALL
)
_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +)?import +(\([^()]*\)|[\w., *]+)", re.MULTILINE)
_DEFINITION = re.compile(r"(?:def|class) +(?!__|main\b)(\w+)")
# Programs that support several versions of TensorFlow do so in branches.
_BRANCH = re.compile(r"(?:if(?! +__name__)|elif|else|try|except)\b")
_UNREACHABLE = "<branch>"


def find_reachable_code(source: str, directory: Path) -> str:
    """Return a program's code without comments, strings, branches and unused definitions.

    Args:
        source: The main file's text.
        directory: The main file's directory. Modules imported from it are included.
    """
    pending: dict[frozenset[str], list[str]] = defaultdict(list)
    for code in iterate_program_sources(source, directory):
        for definitions, line in _iterate_lines(code):
            pending[definitions].append(line)
    reachable: list[str] = []
    used_names: set[str] = set()
    while satisfied := [definitions for definitions in pending if definitions <= used_names]:
        for definitions in satisfied:
            reachable.append("\n".join(pending.pop(definitions)))
            used_names.update(re.findall(r"\w+", _IMPORT.sub("", reachable[-1])))
    return "\n".join(reachable)


def iterate_program_sources(source: str, directory: Path) -> Iterator[str]:
    """Yield the code of `source` and its imports from `directory`, without comments or strings."""
    yield _STRING_OR_COMMENT.sub("''", source)
    for _, text in iterate_program_files(source, directory):
        yield _STRING_OR_COMMENT.sub("''", text)


def iterate_program_files(source: str, directory: Path) -> Iterator[tuple[Path, str]]:
    """Yield the path and text of each module in `directory` that `source` transitively imports."""
    sources, visited = [source], set()
    for text in sources:
        for name in find_imported_modules(text):
            # A file may import the package that contains it.
            parts = name.removeprefix(f"{directory.name}.").strip(".").split(".")
            file = directory / f"{'/'.join(parts)}.py"
            if file not in visited:
                visited.add(file)
                with contextlib.suppress(OSError):
                    sources.append(file.read_text(encoding="latin-1"))
                    yield file, sources[-1]


def find_imported_modules(source: str) -> Iterator[str]:
    """Yield the imported names. `from a import b` yields `a` and `a.b`, which may be a module."""
    for package, names in _IMPORT.findall(_STRING_OR_COMMENT.sub("''", source)):
        yield from filter(None, [package])
        for name in re.findall(r"(?:^|,)[\s(]*([\w.]+)", names):
            yield f"{package}.{name}" if package else name


def _iterate_lines(code: str) -> Iterator[tuple[frozenset[str], str]]:
    """Yield the names of the enclosing definitions, and the text, of each line."""
    blocks: list[tuple[int, str]] = []
    for line in code.expandtabs().splitlines():
        text = line.lstrip()
        if text in ("", "''"):
            continue
        indent = len(line) - len(text)
        blocks = [block for block in blocks if block[0] < indent]
        if definition := _DEFINITION.match(text):
            blocks.append((indent, definition[1]))
        elif _BRANCH.match(text):
            blocks.append((indent, _UNREACHABLE))
        if " else " not in text:
            yield frozenset(name for _, name in blocks), text
