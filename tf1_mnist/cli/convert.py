"""`tf1-mnist convert`."""

from typing import Any

import click

_BOOLEANS = {"true": True, "false": False}


def _parse_feeds(
    _context: click.Context, _option: click.Parameter, assignments: tuple[str, ...]
) -> dict[str, bool | float]:
    feeds: dict[str, bool | float] = {}
    for assignment in assignments:
        name, _, text = assignment.rpartition("=")
        try:
            feeds[name] = _BOOLEANS[text.lower()] if text.lower() in _BOOLEANS else float(text)
        except ValueError:
            raise click.BadParameter(
                f"Give NAME=VALUE, as in keep_prob=0.75. Received: {assignment!r}."
            ) from None
    return feeds


def _parse_shape(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> list[int] | None:
    return [click.IntRange(1)(size) for size in text.split(",")] if text else None


@click.command()
@click.argument("source")
@click.argument("out", metavar="OUT.keras|DIRECTORY")
@click.option("--input", metavar="TENSOR", help="The model's input tensor.")
@click.option("--output", metavar="TENSOR", help="Its output tensor. By default, the logits.")
@click.option(
    "--input-shape",
    metavar="N,...",
    callback=_parse_shape,
    help="The shape of a batch, such as 100,784, if the graph does not record it.",
)
@click.option(
    "--feed",
    "feeds",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_feeds,
    help="What training fed to a placeholder, such as keep_prob=0.75.",
)
@click.option(
    "--architecture",
    metavar="NAME|FILE",
    help="For a checkpoint with no .meta: a tutorial's name, or a .meta of the same model.",
)
@click.option(
    "--weights",
    metavar="raw|averaged",
    help="The set to convert, if the checkpoint holds both the weights and their moving averages.",
)
@click.option(
    "--interpolation",
    type=click.Choice(["nearest", "bilinear"]),
    help="That of UpSampling2D, in an .h5 from TensorFlow 1.13 or 1.14, which did not save it.",
)
@click.option("--overwrite", is_flag=True, help="Replace the files of an earlier conversion.")
def convert(source: str, out: str, **options: Any) -> None:
    """Convert a saved TF1 model to Keras 3, and verify it against its graph.

    SOURCE is a checkpoint (its prefix, a file or its directory), a frozen .pb, a SavedModel or a
    Keras 2 .h5. A DIRECTORY gets model.keras and its source, model.py.
    """
    from tf1_mnist.migration import convert

    result = convert(source, out, **options)
    paths = " and ".join(str(path) for path in (result.out, result.source_file) if path)
    click.echo(f"Wrote {paths} from {result.checkpoint}: {result.description}.")
    click.echo(
        f"From {result.input} to {result.output}, it matches the graph to {result.difference:.1e}."
    )
    for note in result.notes:
        click.echo(f"Note: {note}")
