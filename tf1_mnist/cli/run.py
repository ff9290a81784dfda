"""`tf1-mnist run`."""

import itertools
import os
import re
import sys
from pathlib import Path
from typing import Any

import click

from tf1_mnist import runner
from tf1_mnist.cli import comparison
from tf1_mnist.cli.output import BAD_INPUT, CHECK_FAILED, INTERRUPTED, json_option, print_json
from tf1_mnist.errors import InputError
from tf1_mnist.runner.errors import log_warning
from tf1_mnist.runner.program.reachable_code import iterate_program_sources

_VERDICT_EXIT_STATUSES: dict[runner.Consistency | None, int] = {
    runner.Consistency.INCONSISTENT: CHECK_FAILED,
    runner.Consistency.UNDECIDED: BAD_INPUT,
}
_MAY_READ_ARGUMENTS = re.compile(
    r"argv|argparse|optparse|getopt|docopt|click|fire|flags|parse_", re.I
)


class _RunCommand(click.Command):
    """Accepts options after a notebook's name too. After a script's, they go to the script."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if _is_notebook(str(self.make_parser(ctx).parse_args(list(args))[0].get("file"))):
            ctx.allow_interspersed_args = True
            if "--" in args:
                # click consumes one separator, and `_split_arguments` the other.
                args.insert(args.index("--"), "--")
        return super().parse_args(ctx, args)


@click.command(cls=_RunCommand, context_settings={"allow_interspersed_args": False})
@click.argument("file", type=click.Path(readable=False))
@click.argument("args", nargs=-1, type=click.UNPROCESSED, metavar="[FILE|ARG]...")
@click.option("-m", "module", is_flag=True, help="FILE is a module's name, as for python -m.")
@click.option(
    "--each", "args_are_programs", is_flag=True, help="What follows FILE are more programs to run."
)
@click.option("--seed", type=int, help="Seed whatever the program leaves unseeded.")
@click.option(
    "--python",
    type=click.Choice([2, 3]),
    help="The file's Python version. Default: from a script's syntax or a notebook's metadata.",
)
@click.option(
    "--loader-era",
    type=click.Choice(["early", "late"]),
    help="Early is TensorFlow 0.x to 1.0, late is 1.15. Default: what the program shows.",
)
@click.option("--output", type=click.Path(), help="Write the executed notebook to this file.")
@click.option("--overwrite", is_flag=True, help="Replace an existing --output file.")
@click.option("--compare", is_flag=True, help="Show the author's numbers beside the fresh ones.")
@click.option("--repeat", type=int, metavar="K", help="Test the author's numbers against K seeds.")
@click.option("--all-cells", is_flag=True, help="Also run the cells that the author never ran.")
@json_option
def run(
    file: str, args: tuple[str, ...], args_are_programs: bool, as_json: bool, **options: Any
) -> None:
    """Run TensorFlow 1 scripts or notebooks, unmodified.

    Like `python`, this executes FILE with your privileges: run only what you trust. Whatever
    follows a script's name goes to the script. The program's exit status is passed on.
    """
    files, arguments = _split_arguments(file, list(args), args_are_programs=args_are_programs)
    has_several_programs = len(files) > 1
    if has_several_programs and options["output"]:
        raise InputError("--output takes one notebook. Run them one by one.")
    reports: list[dict[str, Any]] = []
    for name in files:
        if has_several_programs:
            log_warning(f"running {name}.")
        try:
            result = runner.run(name, arguments, to_stderr=as_json, **options)
        except InputError as error:
            if not has_several_programs:
                raise
            log_warning(str(error))
            reports.append({"path": name, "exit_status": BAD_INPUT, "error": str(error)})
            continue
        status = result.exit_status or _VERDICT_EXIT_STATUSES.get(result.verdict, 0)
        reports.append({"path": name, "exit_status": status, **comparison.convert_to_json(result)})
        if (options["compare"] or options["repeat"]) and not as_json:
            comparison.print_comparison(result)
        if result.interrupted and (has_several_programs or options["repeat"]):
            sys.exit(status or INTERRUPTED)
    statuses = [report["exit_status"] for report in reports]
    if as_json:
        print_json({"programs": reports})
    if has_several_programs:
        failed = [f"\n  failed: {report['path']}" for report in reports if report["exit_status"]]
        log_warning(f"{len(files) - len(failed)} of {len(files)} passed." + "".join(failed))
    sys.exit(next(filter(None, statuses), 0))


def _split_arguments(
    file: str, args: list[str], *, args_are_programs: bool
) -> tuple[list[str], list[str]]:
    """Return the programs to run and their arguments, skipping no file of a shell's `course/*`."""
    if args_are_programs or _is_notebook(file):
        end = args.index("--") if "--" in args else len(args)
        other_programs = [
            argument
            for argument in args[:end]
            if args_are_programs or _is_notebook(argument) or _is_program(argument)
        ]
        return [file, *other_programs], [
            argument for argument in args[:end] if argument not in other_programs
        ] + args[end + 1 :]
    if args[:1] == ["--"] and _get_leading_programs(args[1:]):
        return [file], args[1:]
    other_programs = _get_leading_programs(args)
    if not (other_programs and os.path.isfile(file)):
        return [file], args
    code = iterate_program_sources(Path(file).read_text(encoding="latin-1"), Path(file).parent)
    if other_programs == args and not any(map(_MAY_READ_ARGUMENTS.search, code)):
        return [file, *other_programs], []
    raise InputError(
        f"Is {other_programs[0]} an argument of {file}, or another program? "
        f"Put -- after {file} to pass it on, or --each before {file} to run them all."
    )


def _get_leading_programs(args: list[str]) -> list[str]:
    return list(filter(_is_program, itertools.takewhile(os.path.exists, args)))


def _is_notebook(argument: str) -> bool:
    return argument.lower().endswith(".ipynb")


def _is_program(argument: str) -> bool:
    return argument.lower().endswith((".py", ".ipynb")) and os.path.isfile(argument)
