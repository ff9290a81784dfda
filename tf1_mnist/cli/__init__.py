"""The command line: arguments in, text out."""

import atexit
import contextlib
import gc
import os
import sys
import traceback
from collections.abc import Iterator
from typing import Any, NoReturn

import click

from tf1_mnist.cli import check, convert, export, fetch, migrate, parity, run, training, verify
from tf1_mnist.cli.output import BAD_INPUT, INTERRUPTED
from tf1_mnist.errors import InputError, describe_cause
from tf1_mnist.logging_setup import enable_verbose_logging


@contextlib.contextmanager
def _report_failures() -> Iterator[None]:
    """Exit with status 2 on an exception: Python's own 1 means here that a check failed."""
    try:
        yield
    except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
        raise
    except KeyboardInterrupt:
        _exit_with_message("Interrupted.", INTERRUPTED)
    except Exception as error:
        message = _describe_error(error)
        _exit_with_message(
            f"Error: {message}" if message else traceback.format_exc().rstrip(), BAD_INPUT
        )


def _describe_error(error: Exception) -> str | None:
    """Return the cause and the remedy in one line, or None for a bug in this package."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'Cannot continue'}: {describe_cause(error)}."
    if isinstance(error, MemoryError):
        return "Out of memory. Try a smaller model, a smaller batch or less data."
    if type(error).__name__ == "ResourceExhaustedError":
        return f"TensorFlow ran out of memory or disk space: {describe_cause(error)}."
    if isinstance(error, ImportError):
        return f"A library fails to import: {' '.join(str(error).split())}"
    return None


def _exit_with_message(message: str, status: int) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try again at exit, and replace the status with its own.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    click.echo(message, err=True)
    sys.exit(status)


class _CommandGroup(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _report_failures():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _report_failures():
            return super().invoke(ctx)


@click.group(
    cls=_CommandGroup,
    commands=[
        check.check,
        convert.convert,
        export.export,
        fetch.fetch,
        migrate.migrate,
        parity.parity,
        run.run,
        training.list_tutorials,
        training.reproduce,
        training.train,
        verify.verify,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="tf1-mnist")
@click.option("-v", "--verbose", is_flag=True, help="Log each rewrite, graph pass and fallback.")
def main(verbose: bool) -> None:
    """TensorFlow 1 MNIST tutorials that run today, with the results they gave then."""
    if verbose:
        enable_verbose_logging()
    # Python would spend a second at exit on collecting TensorFlow's modules.
    atexit.register(gc.freeze)
