"""Removes the protected projects from pip's arguments, requirements files and constraints files."""

import codecs
import locale
import os
import re
import urllib.parse
import urllib.request
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path

from tf1_mnist.errors import InputError, describe_cause

_OPTION_WITH_VALUE = re.compile(
    r"-[Cfitp]|--((extra-)?index-url|find-links|target|prefix|root|src|python|proxy"
    r"|trusted-host|upgrade-strategy|(no|only)-binary|progress-bar|(default-)?timeout|retries)"
)
_REINSTALL_OPTION = re.compile(r"-I|--(force|ignore-i|reinstall|exact).*")
_FILE_OPTIONS = {
    **dict.fromkeys(["-r", "--requirement", "--requirements"], "-r"),
    **dict.fromkeys(["-c", "--constraint", "--constraints"], "-c"),
}
_LOCATION_LINE = re.compile(
    r"""(-[rcf]|--requirements?|--constraints?|--find-links)[\s=]*["']?(.+?)["']?"""
)
_URL = re.compile(r"(https?|file):", re.IGNORECASE)
_DOWNLOAD_TIMEOUT_SECONDS = 60
# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8-sig": (codecs.BOM_UTF8,),
}
_ENCODING_DECLARATION = re.compile(rb"(?:.*\n)?#.*?coding[:=]\s*([-\w.]+)")


def get_project_name(requirement: str) -> str:
    """Return the normalized name in `Keras==2.2`, `a/keras-2.2.whl` or `git+https://a/keras.git`."""
    if not re.match(r"[\w.-]+\s*(\[.*\])?\s*([@<>=!~;(]|$)", requirement):
        requirement = re.split(r"egg=|[/\\]", requirement.rstrip("/"))[-1]
    name = re.split(r"-\d+(?:\.\d+)+(?!-preview)|\.git\b|[^\w.-]", requirement)[0]
    return re.sub(r"[-_.]+", "-", name).lower()


class RequirementFilter:
    """Filters one pip command line. Filtered copies of the files that it names go in `workspace`.

    Attributes:
        skipped: The requirements that were removed.
        allowed_count: The number of requirements that were kept.
    """

    def __init__(self, protected_names: Container[str], workspace: Path) -> None:
        self.skipped: list[str] = []
        self.allowed_count = 0
        self._protected_names, self._workspace = protected_names, workspace

    def filter_arguments(self, args: Sequence[str]) -> list[str]:
        """Return `args` without protected projects and without options that force a reinstall.

        Raises:
            InputError: If a requirements or constraints file is unreadable or includes itself.
        """
        allowed: list[str] = []
        arguments = _split_options(args)
        for argument in arguments:
            if option := _FILE_OPTIONS.get(argument):
                allowed += [option, self._filter_file(option, next(arguments, ""))]
            elif argument in ("-e", "--editable"):
                if self._check_requirement(project := next(arguments, "")):
                    allowed += [argument, project]
            elif _OPTION_WITH_VALUE.fullmatch(argument):
                allowed += [argument, next(arguments, "")]
            elif not _REINSTALL_OPTION.fullmatch(argument) and self._check_requirement(argument):
                allowed.append(argument)
        return allowed

    def write_file(self, lines: Iterable[str]) -> str:
        """Write `lines` to a new file in the workspace, and return its path."""
        path = self._workspace / f"{len(list(self._workspace.iterdir()))}.txt"
        path.write_text("\n".join(lines), encoding="utf-8")
        return path.as_posix()

    def _filter_file(self, option: str, location: str, includers: tuple[str, ...] = ()) -> str:
        """Return the path of a filtered copy, in which relative locations are made absolute."""
        if location in includers:
            raise InputError(f"{location} includes itself. Remove that -r or -c line.")
        text = re.sub(r"(?m)\\\r?\n|(^|\s)#.*", " ", _read_file(location))
        lines = []
        for line in filter(None, map(str.strip, text.splitlines())):
            if match := _LOCATION_LINE.fullmatch(line):
                target = _resolve_location(os.path.expandvars(match[2]), location)
                if nested_option := _FILE_OPTIONS.get(match[1]):
                    copy_path = self._filter_file(nested_option, target, (*includers, location))
                    lines.append(f"{nested_option} {_format_location(copy_path)}")
                elif os.path.exists(target):
                    lines.append(f"--find-links {_format_location(target)}")
                else:
                    lines.append(line)
            elif option == "-c":
                if get_project_name(line) not in self._protected_names:
                    lines.append(line)
            elif self._check_requirement(line.removeprefix("-e ")):
                lines.append(line)
        return self.write_file(lines)

    def _check_requirement(self, requirement: str) -> bool:
        """Record a requirement as allowed or skipped, and return whether it is allowed."""
        if requirement.startswith("-"):
            return True
        if get_project_name(requirement) in self._protected_names:
            self.skipped.append(requirement)
            return False
        self.allowed_count += 1
        return True


def _split_options(args: Sequence[str]) -> Iterator[str]:
    """Split `-qrfile` and `--requirement=file` into separate options and values."""
    for argument in args:
        if match := re.fullmatch(r"-(?=\w)([IUqvy]*)([a-zA-Z]?)(.*)", argument):
            yield from (f"-{letter}" for letter in match[1] + match[2])
            yield from filter(None, [match[3]])
        else:
            yield from argument.split("=", 1) if argument.startswith("--") else [argument]


def _resolve_location(location: str, includer: str) -> str:
    """Resolve a path or URL against the file that names it, as pip does."""
    if _URL.match(includer):
        return urllib.parse.urljoin(includer, location)
    if _URL.match(location):
        return location
    return os.path.abspath(os.path.join(os.path.dirname(includer), location))


def _format_location(path: str) -> str:
    """Return a path that has spaces as a URL, because pip and uv differ in how they read quotes."""
    return Path(path).as_uri() if " " in path else Path(path).as_posix()


def _read_file(location: str) -> str:
    try:
        if _URL.match(location):
            with urllib.request.urlopen(location, timeout=_DOWNLOAD_TIMEOUT_SECONDS) as response:
                return _decode_text(response.read())
        return _decode_text(Path(location).read_bytes())
    except (OSError, LookupError, ValueError) as error:
        raise InputError(
            f"cannot read the requirements in {location}: {describe_cause(error)}. "
            "Check the path or URL."
        ) from None


def _decode_text(content: bytes) -> str:
    """Decode as pip does: by byte order mark, declared encoding, UTF-8, and then the locale."""
    for encoding, marks in _BYTE_ORDER_MARKS.items():
        if content.startswith(marks):
            return content.decode(encoding)
    if declaration := _ENCODING_DECLARATION.match(content):
        return content.decode(declaration[1].decode())
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode(locale.getpreferredencoding(), errors="replace")
