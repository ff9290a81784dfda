"""`tf1-mnist check`."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from tf1_mnist.cli.output import CHECK_FAILED, json_option, print_json
from tf1_mnist.cli.program_arguments import ProgramCommand
from tf1_mnist.errors import InputError
from tf1_mnist.files import check_replaceable, write_text


@click.command(cls=ProgramCommand)
@click.argument(
    "paths", nargs=-1, required=True, type=click.Path(readable=False), metavar="PATH... [-- ARGS]"
)
@click.option("--steps", default=5, show_default=True, help="Training steps to observe.")
@click.option("--timeout", default=120.0, show_default=True, help="Seconds for each run.")
@click.option("--to-end", is_flag=True, help="Then skip the training, and run the last lines.")
@click.option("--against-tf1", is_flag=True, help="Compare the steps with real TensorFlow 1.15.")
@click.option("--jobs", type=int, help="Programs at a time. Default: one for each core.")
@click.option("--junit", type=click.Path(path_type=Path), help="Write JUnit XML to this file.")
@json_option
def check(paths: tuple[str, ...], junit: Path | None, as_json: bool, **options: Any) -> None:
    """Check that TensorFlow 1 scripts and notebooks, or directories of them, still train.

    Each runs for a few steps, with ARGS, and what it writes goes to a temporary directory.
    Programs can read your files and use the network: check only what you trust.
    """
    from tf1_mnist.verification import check_reports, checks

    def print_result(result: checks.Check) -> None:
        name = click.format_filename(result.program)
        name = click.style(name, fg="green" if result.passed else "red")
        click.echo(f"{name}  {check_reports.format_result(result)}", err=as_json)

    if junit:
        if not (junit.parent.is_dir() and os.access(junit.parent, os.W_OK)):
            raise InputError(f"Cannot write {junit}. Give --junit a file in a writable directory.")
        check_replaceable(junit, overwrite=True, is_own_output=check_reports.is_junit_report)
    results = checks.check(paths, on_result=print_result, **options)
    click.echo(f"\n{check_reports.format_summary(results)}", err=as_json)
    if as_json:
        print_json(check_reports.create_json_document(results))
    if junit:
        write_text(junit, check_reports.format_junit(results))
    sys.exit(0 if all(result.passed for result in results) else CHECK_FAILED)
