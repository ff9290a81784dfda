"""Migrate the listed public classifiers, and count outcomes.

Needs Linux with git and bubblewrap. Each program's capture is cached in RESULTS/captures, and the
migrated programs are written to RESULTS/migrated.
"""

import collections
import re
from itertools import chain
from pathlib import Path

import click
from public_programs import (
    PROGRAM_LISTS,
    PublicProgram,
    build_sandbox_command,
    fetch_program,
    read_program_list,
)

from tf1_mnist.errors import InputError
from tf1_mnist.instrumentation.instrumented_run import InstrumentedRun
from tf1_mnist.instrumentation.probe.event_log import TRACE_FILE
from tf1_mnist.migration.programs import running
from tf1_mnist.migration.programs.migrating import migrate_capture

TIMEOUT_SECONDS = 900
# Less than `migrate` allows: only the step count of a long run depends on it.
LOOP_SECONDS = 1
# GANs, autoencoders, embeddings, clustering, trees, and lessons that start with no classifier.
NON_CLASSIFIER_PATTERN = re.compile(
    r"(?<![a-z])(dc)?gan(?![a-z])|auto_?encoder|(?<![a-z])[cdv]?ae(?![a-z])|triplet|siamese|kmeans"
    r"|decision_tree|automatic-differentiation|reproducibility",
    re.IGNORECASE,
)


def migrate_program(
    program: PublicProgram, checkouts: Path, results: Path, *, translate: bool
) -> tuple[str, str]:
    """Capture a program, migrate it if `translate`, and return the outcome and its details."""
    capture_directory = results / "captures" / str(program)
    if not (capture_directory / TRACE_FILE).exists():
        path = fetch_program(program, checkouts)
        run = InstrumentedRun(
            path,
            timeout=TIMEOUT_SECONDS,
            to_end_cpu_seconds=LOOP_SECONDS,
            build_command_prefix=build_sandbox_command,
        )
        running.watch(run, capture_directory)
    try:
        capture = running.read_capture(capture_directory)
        if not translate:
            return "captured", f"{len(capture.sizes)} steps, complete: {capture.complete}"
        output_directory = results / "migrated" / str(program)
        migration = migrate_capture(capture, Path(program.path), output_directory, overwrite=True)
    except running.NoTrainingError as error:
        return "does not train", str(error)
    except InputError as error:
        return "refused", str(error)
    return "migrated", f"within {migration.parity.largest_difference:.0e}"


@click.command(help=__doc__)
@click.argument("checkouts", type=click.Path(file_okay=False, path_type=Path))
@click.argument("results", type=click.Path(file_okay=False, path_type=Path))
@click.option("--only", default="", help="A pattern that OWNER/REPOSITORY/PATH must contain.")
@click.option("--translate/--capture-only", default=True)
def main(checkouts: Path, results: Path, only: str, translate: bool) -> None:
    """Print each program's outcome, and the counts."""
    counts: collections.Counter[str] = collections.Counter()
    for program in chain.from_iterable(map(read_program_list, PROGRAM_LISTS)):
        if re.search(only, str(program)) and not NON_CLASSIFIER_PATTERN.search(str(program)):
            outcome, detail = migrate_program(program, checkouts, results, translate=translate)
            counts[outcome] += 1
            click.echo(f"{program}  {outcome}: {detail}")
    for outcome, count in counts.most_common():
        click.echo(f"{count:5} {outcome}")


if __name__ == "__main__":
    main()
