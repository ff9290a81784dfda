"""`tf1-mnist migrate`."""

from typing import Any

import click

from tf1_mnist.cli import output


@click.command()
@click.argument("program")
@click.argument("output_directory")
@click.argument("args", nargs=-1, metavar="[-- ARGS...]")
@click.option("--overwrite", is_flag=True, help="Replace the files of an earlier migration.")
@click.option("--python", type=click.Choice([2, 3]), help="As for `run`.")
@click.option("--loader-era", type=click.Choice(["early", "late"]), help="As for `run`.")
@click.option("--timeout", default=600.0, help="Seconds for running the program (default 600).")
def migrate(program: str, output_directory: str, args: tuple[str, ...], **options: Any) -> None:
    """Turn a TF1 script or notebook into Keras 3 source, and verify that it trains alike.

    OUTPUT_DIRECTORY receives model.py, train.py and the data. ARGS are passed to the program.
    """
    from tf1_mnist import migration

    with output.create_console(stderr=True).status("Running the program and verifying the result"):
        result = migration.migrate(program, output_directory, args, **options)
    click.echo(f"Wrote {', '.join(path.name for path in result.files)} to {output_directory}.")
    click.echo(f"train.py takes {result.steps:,} steps with batches of {result.batch_size:,}.")
    click.echo(
        f"On the program's own batches, logits, loss and gradients agree through "
        f"{result.parity.stages[-1].name}, within {result.parity.largest_difference:.0e}."
    )
    click.echo("\n- ".join(["Not carried over:", *result.left_out]))
