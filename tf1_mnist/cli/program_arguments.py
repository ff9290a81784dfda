"""Separates a command's own arguments from those that it passes to a program."""

import click


class ProgramCommand(click.Command):
    """A command whose callback gets what follows `--` as `args`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse the arguments before `--`, and store the others."""
        # A leading `--` only ends the options, as it does for any command.
        separator_index = args.index("--", 1) if "--" in args[1:] else len(args)
        remaining_args = super().parse_args(ctx, args[:separator_index])
        ctx.params["args"] = args[separator_index + 1 :]
        return remaining_args
