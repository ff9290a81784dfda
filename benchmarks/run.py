"""Print the tables of docs/speed.md: those of the named parts, or all.

Needs Linux, the `benchmarks` extra, and micromamba or conda for real TensorFlow 1.15.5.
The public programs also need git and bubblewrap.
"""

import importlib.metadata
from pathlib import Path

import click
import commands
import platformdirs
import ports
import programs

from tf1_mnist.reproduction.environment import get_environment

PARTS = "loops", "python", "public", "ports", "shapes", "commands"


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--repeats", default=3, type=click.IntRange(1), help="Runs per measurement.")
@click.option(
    "--checkouts",
    default=platformdirs.user_cache_path("tf1-mnist") / "checkouts",
    type=click.Path(file_okay=False, path_type=Path),
    help="The directory for the public programs' repositories.",
)
def main(parts: tuple[str, ...], repeats: int, checkouts: Path) -> None:
    """Run the selected parts."""
    packages = "tensorflow", "keras", "torch", "jax"
    try:
        versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
    except importlib.metadata.PackageNotFoundError as error:
        raise SystemExit(f"{error}. Run: pip install '.[benchmarks]'") from None
    click.echo(
        "{cores} cores of {processor}; Python {python}, ".format(**get_environment()) + versions
    )
    for part in parts or PARTS:
        match part:
            case "loops":
                programs.benchmark_typical_loops(repeats)
            case "python":
                programs.benchmark_pure_python(repeats)
            case "public":
                programs.benchmark_public_programs(checkouts)
            case "ports":
                ports.benchmark_full_runs(ports.benchmark_reproduce(repeats), repeats)
            case "shapes":
                ports.benchmark_other_shapes(repeats)
                ports.benchmark_lstm_cells()
                ports.benchmark_dataset_size()
            case "commands":
                commands.benchmark_commands()


if __name__ == "__main__":
    main()
