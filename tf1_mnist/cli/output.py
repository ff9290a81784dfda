"""Results on standard output, progress on standard error."""

import contextlib
import json
import sys
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from tf1_mnist.tutorials import get_port

# rich is imported where it is used: it is slow to load, and draws a global random number.
if TYPE_CHECKING:
    from rich.console import Console

    from tf1_mnist.training.jobs import Job
    from tf1_mnist.training.loop import OnProgress, Progress

CHECK_FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130
_SECONDS_BETWEEN_PLAIN_LINES = 15
_STYLES = {
    "holds": "green",
    "equal": "green",
    "FAILS": "bold red",
    "DIFFERS": "bold red",
    "INCONCLUSIVE": "bold yellow",
}

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def create_console(stderr: bool = False) -> "Console":
    """Create a console for standard output or, with `stderr`, for standard error."""
    from rich.console import Console

    # Without markup, a user's text stays text.
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def print_json(document: object) -> None:
    """Print `document` as one line of JSON."""
    click.echo(json.dumps(document))


def print_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print `rows` under the header `columns`."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell, _STYLES.get(cell, "")) for cell in row))
    console = create_console()
    if not console.is_terminal:
        console.width = 240
    console.print(table)


@contextlib.contextmanager
def show_progress_bar(label: str, print_log: bool = False) -> Iterator["OnProgress"]:
    """Show one progress bar for all jobs, and yield the `on_progress` callback that updates it.

    Args:
        label: The bar's label. If standard error is not a terminal, it starts a periodic line.
        print_log: Whether to print the scripts' log lines to standard output.
    """
    from rich import progress as bars

    fractions: dict[Job, float] = {}
    console = create_console(stderr=True)
    bar = bars.Progress(
        *bars.Progress.get_default_columns(),
        bars.TextColumn("left"),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        # Log lines pass above the bar only if both share the screen.
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=4,
    )
    task = bar.add_task(label, total=1.0)
    last_line = time.monotonic()

    def update_progress(progress: "Progress") -> None:
        nonlocal last_line
        fractions[progress.job] = (
            progress.steps_done / progress.total_steps if progress.total_steps else 0.0
        )
        durations = {job: get_port(job.name).relative_duration for job in fractions}
        done = sum(durations[job] * fractions[job] for job in fractions) / sum(durations.values())
        bar.update(task, completed=done)
        if print_log and progress.line:
            print(progress.line, flush=True)
        if bar.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_PLAIN_LINES:
            last_line, remaining = time.monotonic(), bar.tasks[task].time_remaining
            estimate = f" ({timedelta(seconds=remaining)} left)" if remaining else ""
            console.print(f"{label}: {done:.0%}{estimate}")

    with bar:
        yield update_progress
