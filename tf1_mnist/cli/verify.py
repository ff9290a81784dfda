"""`tf1-mnist verify`."""

import sys
from typing import Any

import click

from tf1_mnist.cli.output import CHECK_FAILED, json_option, print_json
from tf1_mnist.cli.program_arguments import ProgramCommand


@click.command(cls=ProgramCommand)
@click.argument("original", type=click.Path(readable=False))
@click.argument("rewrite", type=click.Path(readable=False), metavar="REWRITE [-- ARGS]")
@click.option("--python", metavar="EXECUTABLE", help="The interpreter for the rewrite.")
@click.option("--against-tf1", is_flag=True, help="Run the original on real TensorFlow 1.15.")
@click.option("--timeout", default=600.0, show_default=True, help="Seconds for the two runs.")
@json_option
def verify(as_json: bool, **options: Any) -> None:
    """Compare a Keras 3 or PyTorch REWRITE with its TensorFlow 1 ORIGINAL.

    Both are scripts or notebooks. They run unmodified, with ARGS, and change no file. The exit
    status is 0 only if they are the same.
    """
    from tf1_mnist.verification.rewrites import reports
    from tf1_mnist.verification.rewrites.verify import verify as verify_rewrite

    result = verify_rewrite(on_progress=lambda stage: click.echo(stage, err=True), **options)
    if as_json:
        print_json(reports.create_json_document(result))
    else:
        click.echo(reports.format_verification(result))
    sys.exit(0 if result.verdict == "same" else CHECK_FAILED)
