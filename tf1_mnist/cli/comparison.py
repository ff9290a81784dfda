"""Formats the comparison of a notebook's recorded and new numbers, as a table or as JSON."""

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import click

from tf1_mnist.cli.output import print_table
from tf1_mnist.runner import ComparedLine, Consistency, EvaluatedNumber, RunResult
from tf1_mnist.runner.notebooks.comparison import get_line_template

_Item = TypeVar("_Item")
_MAX_GROUP_ROWS = 8
_MAX_LINE_WIDTH = 80


def convert_to_json(result: RunResult) -> dict[str, Any]:
    """Return the era, verdict, lines and numbers of `result` as JSON fields."""
    return {
        "era": result.era,
        "verdict": result.verdict,
        "lines": [
            _replace_non_finite(dataclasses.asdict(line) | {"difference": line.difference})
            for line in result.comparison
        ],
        "numbers": [_replace_non_finite(dataclasses.asdict(number)) for number in result.numbers],
    }


def _replace_non_finite(value: Any) -> Any:
    """Convert NaN and infinity, which JSON lacks, to strings."""
    if isinstance(value, dict):
        return {key: _replace_non_finite(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return list(map(_replace_non_finite, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def print_comparison(result: RunResult) -> None:
    """Print the verdicts of `result`, or else its compared lines."""
    click.echo()
    if result.verdict:
        _print_numbers(result.numbers, result.verdict)
    elif result.comparison:
        _print_lines(result.comparison)
    elif not result.exit_status:
        click.echo("The notebook has no recorded numbers to compare with.")


def _print_lines(lines: Sequence[ComparedLine]) -> None:
    def get_severity(line: ComparedLine) -> float:
        return math.inf if line.difference is None else line.difference

    rows = []
    for group, shown in _summarize_groups(
        lines, lambda line: (line.cell, get_line_template(line.recorded)), get_severity
    ):
        for line in shown:
            fresh = _truncate_line(line.fresh or "(not printed)")
            rows.append(
                (
                    str(line.cell),
                    _truncate_line(line.recorded),
                    fresh,
                    _format_difference(line.difference),
                )
            )
        if len(shown) < len(group):
            equal_count = sum(line.difference == 0 for line in group)
            max_difference = _format_difference(max(line.difference or 0 for line in group))
            rows.append(
                (
                    "",
                    f"All {len(group)} lines like these",
                    f"{equal_count} are the same",
                    max_difference,
                )
            )
    print_table(("Cell", "Recorded", "Fresh", "Difference"), rows)


def _print_numbers(numbers: Sequence[EvaluatedNumber], verdict: Consistency) -> None:
    def get_severity(number: EvaluatedNumber) -> float:
        return list(Consistency).index(number.verdict)

    # Counters and shapes would obscure the results.
    informative_numbers = [
        number
        for number in numbers
        if set(number.fresh) != {number.recorded} or not number.recorded.is_integer()
    ]
    rows = []
    for group, shown in _summarize_groups(
        informative_numbers,
        lambda number: (number.cell, get_line_template(number.line)),
        get_severity,
    ):
        rows += [
            (
                str(number.cell),
                _truncate_line(number.line),
                f"{number.recorded:.6g}",
                _format_range(number.fresh) or "(not printed)",
                _format_range(number.allowed or ()),
                number.verdict.value,
            )
            for number in shown
        ]
        if len(shown) < len(group):
            rows.append(
                (
                    "",
                    f"All {len(group)} numbers like these",
                    "",
                    "",
                    "",
                    _format_verdict_counts(group),
                )
            )
    if rows:
        print_table(("Cell", "Line", "Recorded", "Our runs", "Allowed", "Verdict"), rows)
    counts = _format_verdict_counts(numbers)
    click.echo(f"Verdict: {verdict.value}. Of {len(numbers)} recorded numbers: {counts}.")
    if verdict is Consistency.UNDECIDED:
        click.echo("Where our runs differ among themselves, a larger --repeat may decide.")


def _summarize_groups(
    items: Sequence[_Item],
    get_key: Callable[[_Item], object],
    get_severity: Callable[[_Item], float],
) -> Iterator[tuple[list[_Item], list[_Item]]]:
    """Yield each group and the items to show: of a long one, its ends and its worst."""
    groups = defaultdict(list)
    for item in items:
        groups[get_key(item)].append(item)
    for group in groups.values():
        indices = range(len(group))
        worst_index = max(indices, key=lambda index: get_severity(group[index]))
        shown = indices if len(group) <= _MAX_GROUP_ROWS else sorted({0, worst_index, indices[-1]})
        yield group, [group[index] for index in shown]


def _format_verdict_counts(numbers: Sequence[EvaluatedNumber]) -> str:
    counts = Counter(number.verdict for number in numbers)
    return ", ".join(
        f"{counts[verdict]} {verdict.value}" for verdict in Consistency if counts[verdict]
    )


def _format_range(values: Sequence[float]) -> str:
    bounds = [min(values), max(values)] if values else []
    return " to ".join(dict.fromkeys(f"{bound:.6g}" for bound in bounds))


def _truncate_line(line: str) -> str:
    return line if len(line) <= _MAX_LINE_WIDTH else f"{line[: _MAX_LINE_WIDTH - 3]}..."


def _format_difference(difference: float | None) -> str:
    if difference is None:
        return ""
    return f"{100 * difference:.3g}%" if difference else "same"
