"""`tf1-mnist export`."""

import click

from tf1_mnist import tutorials
from tf1_mnist.cli.training import NAME


@click.command()
@click.argument("name", type=NAME, metavar="NAME")
@click.argument("file", metavar="FILE.py")
@click.option("--overwrite", is_flag=True, help="Replace an existing FILE.py.")
def export(name: str, file: str, overwrite: bool) -> None:
    """Write a tutorial's script, to edit and to run with plain python."""
    click.echo(f"Wrote {tutorials.export(name, file, overwrite=overwrite)}. Run it with python.")
