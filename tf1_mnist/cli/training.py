"""The commands that train: `list`, `reproduce` and `train`."""

import sys
from typing import Any

import click

from tf1_mnist.cli import output
from tf1_mnist.training import ENGINES
from tf1_mnist.tutorials import PORTS
from tf1_mnist.tutorials.settings import CHOICES

NAME = click.Choice(list(PORTS))
names_argument = click.argument("names", nargs=-1, type=NAME, metavar="[NAME]...")
_ENGINE_HELP = "session (default) feeds each step, as the originals do; fused is faster."


def _parse_sizes(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> list[int] | None:
    try:
        return None if text is None else [int(size) for size in text.split(",")]
    except ValueError:
        raise click.BadParameter("give comma-separated integers, such as 256,128.") from None


def _create_choice_option(name: str, help: str) -> Any:
    return click.option(f"--{name.replace('_', '-')}", type=click.Choice(CHOICES[name]), help=help)


@click.command("list")
def list_tutorials() -> None:
    """List the tutorials."""
    output.print_table(("Name", "Model"), [(port.name, port.summary) for port in PORTS.values()])


@click.command()
@names_argument
@click.option("--engine", type=click.Choice(list(ENGINES)), default="session", help=_ENGINE_HELP)
@click.option("--seed", default=0, help="The first seed (default 0).")
@click.option("--seeds", default=1, help="Run this many seeds, and give mean and spread.")
@click.option("--report", metavar="DIR", help="Write report.html and report.json here.")
@click.option("--overwrite", is_flag=True, help="Replace an existing report.")
@click.option("--workers", type=int, help="Processes to use (default: one per core, at most 8).")
@output.json_option
def reproduce(names: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Train the tutorials in full and check their claims."""
    from tf1_mnist.reproduction.report import PAGE_FILE
    from tf1_mnist.reproduction.reproduce import reproduce
    from tf1_mnist.reproduction.verdicts import LEGEND, group_verdicts

    with output.show_progress_bar("Training") as on_progress:
        result = reproduce(*names, on_progress=on_progress, **options)
    if as_json:
        output.print_json(result.to_dict())
    else:
        console = output.create_console()
        for name, finding in result.tutorials.items():
            console.print(f"{name}  (real TF1: {finding.reference})", style="bold")
            for columns, verdicts in group_verdicts(finding.verdicts).items():
                output.print_table(columns, [verdict.format_cells() for verdict in verdicts])
                console.print()
            for note in finding.notes:
                console.print(note, end="\n\n", soft_wrap=not console.is_terminal)
        console.print(LEGEND, style="dim")
        console.print(result.summary, style="bold green" if result.holds else "bold red")
    if options["report"]:
        click.echo(f"Wrote {PAGE_FILE} in {options['report']}", err=True)
    sys.exit(0 if result.holds else output.CHECK_FAILED)


@click.command()
@click.argument("name", type=NAME, metavar="NAME")
@click.option("--engine", type=click.Choice(list(ENGINES)), help=_ENGINE_HELP)
@click.option("--seed", type=int, help="Fixes the initial weights and the batches (default 0).")
@click.option("--data", metavar="PATH", help="An MNIST-format directory, .npz or CSV file.")
@click.option("--out", metavar="DIR", help="Keep checkpoints, results and TensorBoard events here.")
@click.option("--resume", is_flag=True, help="Continue the run in --out.")
@click.option("--overwrite", is_flag=True, help="Replace the run in --out.")
@click.option("--epochs", type=int, help="Train for this many epochs.")
@click.option("--steps", type=int, help="Train for this many batches.")
@click.option("--batch-size", type=int, help="Images in a batch.")
@click.option("--learning-rate", type=float, help="The optimizer's step size.")
@click.option(
    "--hidden", metavar="N[,N...]", callback=_parse_sizes, help="Sizes of the hidden layers."
)
@_create_choice_option("initializer", "The weights' initializer.")
@_create_choice_option("batch_norm", "lstm: the original's is frozen, and never normalizes.")
@_create_choice_option(
    "cell", "lstm: LSTMCell, BasicLSTMCell, LSTMBlockCell or LSTMBlockFusedCell."
)
@_create_choice_option("rnn", "lstm: dynamic_rnn or static_rnn.")
@output.json_option
def train(name: str, as_json: bool, **options: Any) -> None:
    """Train one tutorial, with its own settings or yours."""
    from tf1_mnist.reproduction.experiment import train

    with output.show_progress_bar(name, print_log=not as_json) as on_progress:
        result = train(name, on_progress=on_progress, **options)
    if as_json:
        output.print_json(result.to_dict())
    else:
        click.echo(f"Test accuracy: {result.test_accuracy:.4f}")
