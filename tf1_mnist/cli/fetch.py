"""`tf1-mnist fetch`."""

import click


@click.command()
def fetch() -> None:
    """Fetch Keras 2.2.4, TFLearn and Pretty Tensor now, for running offline later.

    `run` otherwise fetches each when a program first imports it. Prints their directories.
    """
    from tf1_mnist.runner.libraries.fetching import fetch_libraries

    for directory in fetch_libraries():
        click.echo(directory)
