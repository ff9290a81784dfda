"""Pairs the numbers that a notebook's author recorded with those of a new run."""

import math
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from tf1_mnist.runner.program.notebook_record import get_output_text
from tf1_mnist.runner.program.reader import Cell, Notebook
from tf1_mnist.tolerances import compute_relative_error

# The digits in `float32` and `conv2d_1` belong to a name. Those in `loss0.25` do not.
_NUMBER = re.compile(
    r"(?:(?<![\w)])[-+])?(?:(?:(?<!\d)\d+\.\d+|(?<![\w.])(?:\d+\.?|\.\d+))(?:e[-+]?\d{1,3})?"
    r"|\b(?:nan|inf)\b)",
    re.IGNORECASE | re.ASCII,
)
# Lines whose numbers are not results: addresses, figure sizes, downloads and the clock.
_IGNORED_LINE = re.compile(
    r" at 0x|^<Figure |^Extracting |^Successfully downloaded |^Downloading |^CPU times:"
    r"|^Wall time:|per loop|^(INFO|WARNING):|ETA:|^\d+/\d+ \[=+\] - \S+ ?\S*$|\d%\|"
)
_AMOUNT = r"(?<![\w.])\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_UNIT = r"(?:[mnuµμ]?s|sec|second|m|min|minute|h|hr|hour)s?\b"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
# Parts of a line that differ from one machine or day to the next.
_VOLATILE_TEXT = re.compile(
    "|".join(
        [
            rf"\b{_MONTH} +\d\d?,? (?:\d\d:\d\d:\d\d )?\d{{4}}|\b\d\d? {_MONTH},? \d{{4}}",
            r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b",
            r"\b\d{4}[-/]\d\d?[-/]\d\d?T?|\b\d\d?/\d\d?/\d{4}\b",
            r"(?<![\d.])\d\d?:\d\d:\d\d(?:[.,]\d+)?",
            rf"{_AMOUNT} ?(?:{_UNIT}(?:/\w+)?(?! *[=:])|[a-z]+(?:/| per )(?:s|sec|second)\b)",
            r"(?:(?<![a-z])(?:run|wall)?time|elapsed|took|duration|seconds|speed|/sec)"
            r"(?:[\W_]{1,3}(?:taken|usage|used|spent|elapsed|cost|is|was|per \w+|in \w+|s|sec))*"
            rf"\W{{0,9}}?{_AMOUNT}(?:[-:/.]\d+)*(?: ?{_UNIT})?",
            r"\b\d+\.\d+\.\d+\S*",
            r"(?<![\w/.])(?:\.{0,2}|[a-z][\w.-]{0,99}|[a-z]:)[/\\][a-z.][\w./\\-]*",
        ]
    ),
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class ComparedLine:
    """A line of output with numbers in it. `fresh` is None if this run printed none like it."""

    cell: int
    recorded: str
    fresh: str | None

    @property
    def difference(self) -> float | None:
        """The largest difference of a pair of numbers, relative to the larger of the two."""
        if self.fresh is None:
            return None
        pairs = zip(extract_numbers(self.recorded), extract_numbers(self.fresh), strict=True)
        return max(compute_difference(float(old), float(new)) for old, new in pairs)


def compare_notebooks(original: Notebook, executed: Notebook) -> tuple[ComparedLine, ...]:
    """Pair the nth recorded line of each cell and template with the nth such line of a new run.

    Args:
        original: The notebook with its author's outputs.
        executed: The same notebook with the outputs of a new run.
    """
    compared = []
    cells = zip(original["cells"], executed["cells"], strict=True)
    for number, (recorded_cell, executed_cell) in enumerate(cells, start=1):
        fresh: dict[str, deque[str]] = defaultdict(deque)
        for line in _iterate_numeric_lines(executed_cell):
            fresh[get_line_template(line)].append(line)
        for line in _iterate_numeric_lines(recorded_cell):
            candidates = fresh[get_line_template(line)]
            compared.append(
                ComparedLine(number, line, candidates.popleft() if candidates else None)
            )
    return tuple(compared)


def extract_numbers(line: str) -> list[str]:
    """Return a line's numbers as printed, except those in times, dates, versions and paths."""
    return _NUMBER.findall(_VOLATILE_TEXT.sub(" ", line))


def get_line_template(line: str) -> str:
    """Return a line with its numbers masked, and without spacing and punctuation, which vary."""
    template = _NUMBER.sub("\0", _VOLATILE_TEXT.sub(" ", line))
    # Python 2 marked long integers and Unicode text.
    return re.sub(r"(?<=\0)L\b|\bu(?=')|[^\w\0]", "", template)


def compute_difference(old: float, new: float) -> float:
    """Return the difference relative to the larger number. Two NaNs count as equal."""
    if old == new or (math.isnan(old) and math.isnan(new)):
        return 0.0
    return compute_relative_error(*sorted([old, new], key=abs, reverse=True))


def _iterate_numeric_lines(cell: Cell) -> Iterator[str]:
    # NumPy's versions wrap an array's rows at different columns.
    text = re.sub(r"(?<=[\d.,])\n +(?=[-\d])", " ", get_output_text(cell).replace("\r\n", "\n"))
    for raw_line in text.split("\n"):
        # A progress bar overwrites its own line.
        line = re.split(r"[\r\x08]", re.sub(r"\x1b\[[\d;]*\w", "", raw_line).rstrip("\r\b"))[
            -1
        ].strip()
        if not _IGNORED_LINE.search(line) and extract_numbers(line):
            yield line
