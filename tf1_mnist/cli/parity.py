"""`tf1-mnist parity`."""

import sys
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

import click

from tf1_mnist.cli import output
from tf1_mnist.cli.training import names_argument

if TYPE_CHECKING:
    from tf1_mnist.migration import Parity, Stage


def _iterate_rows(result: "Parity") -> Iterator[tuple[str, ...]]:
    """Yield a table row for each stage, with consecutive steps that agree merged into one."""
    for (is_mergeable, _), group in groupby(result.stages, _get_group_key):
        stages = list(group)
        if is_mergeable and len(stages) > 1:
            largest = max(stages, key=lambda stage: stage.difference)
            yield _format_row(f"{stages[0].name} to {stages[-1].step}", largest)
        else:
            yield from (_format_row(stage.name, stage) for stage in stages)


def _get_group_key(stage: "Stage") -> tuple[bool, str]:
    return stage.step is not None and stage.agrees, stage.weights


def _format_row(name: str, stage: "Stage") -> tuple[str, ...]:
    return (
        name,
        stage.weights.value,
        f"{stage.difference:.1e}",
        f"{stage.tolerance:.1e}",
        stage.where if stage.difference else "",
        stage.verdict if stage.agrees else stage.verdict.upper(),
    )


@click.command()
@names_argument
@click.option("--seed", default=0, help="Fixes the weights and the batches (default 0).")
@output.json_option
def parity(names: tuple[str, ...], seed: int, as_json: bool) -> None:
    """Check that each tutorial trains in Keras 3 as it does in TensorFlow 1."""
    from tf1_mnist.migration import parity

    with output.create_console(stderr=True).status("Comparing"):
        results = parity(*names, seed=seed)
    agrees = all(result.agrees for result in results.values())
    if as_json:
        tutorials = {name: result.to_dict() for name, result in results.items()}
        output.print_json({"agrees": agrees, "tutorials": tutorials})
    else:
        for name, result in results.items():
            output.create_console().print(name, style="bold")
            columns = "Stage", "Weights", "Largest difference", "Allowed", "Where", "Verdict"
            output.print_table(columns, list(_iterate_rows(result)))
            click.echo(f"{result}\n")
    sys.exit(0 if agrees else output.CHECK_FAILED)
