"""Routes the package's debug log to standard error under `--verbose`, in every process."""

import logging
import os

# An environment variable, so that worker processes and programs' processes inherit the setting.
_VERBOSE_VARIABLE = "TF1_MNIST_VERBOSE"


def enable_verbose_logging() -> None:
    """Show the debug log of this process and of those that it starts."""
    os.environ[_VERBOSE_VARIABLE] = "1"
    configure_logging()


def configure_logging() -> None:
    """Configure the `tf1_mnist` logger in a process that this package started.

    Records do not propagate, so a program's own `logging.basicConfig` does not display them.
    """
    logger = logging.getLogger("tf1_mnist")
    logger.propagate = False
    if os.environ.get(_VERBOSE_VARIABLE) and not logger.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(name)s: %(message)s"))
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG)
