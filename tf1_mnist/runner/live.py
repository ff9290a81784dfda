"""Enables TensorFlow 1 in a process that is already running, such as a Jupyter or Colab kernel."""

import importlib
import sys
from typing import TYPE_CHECKING

from tf1_mnist.data import Era
from tf1_mnist.errors import InputError
from tf1_mnist.runner.process.request import validate_options
from tf1_mnist.runner.program.reader import PythonVersion

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


def enable(*, python: PythonVersion | None = None, loader_era: Era | str = Era.LATE) -> None:
    """Make `import tensorflow` return TensorFlow 1 until this process exits.

    Under IPython, later cells also get NumPy 1's arithmetic. Calling again changes the settings.

    Args:
        python: The Python version of later cells. By default, each cell's source decides.
        loader_era: "early" for TensorFlow 0.x to 1.0, or "late" for 1.15.

    Raises:
        InputError: If an option is invalid, or `python` is 2 outside IPython.
    """
    ipython = sys.modules.get("IPython")
    _enable_in_shell(ipython.get_ipython() if ipython else None, python, loader_era)


def load_ipython_extension(ipython: "InteractiveShell") -> None:
    """Handle `%load_ext tf1_mnist`, keeping any settings from `enable` or `tf1-mnist run`."""
    if "ast_parse" not in vars(ipython.compile):
        _enable_in_shell(ipython, None, Era.LATE)


def _enable_in_shell(
    shell: "InteractiveShell | None", python: PythonVersion | None, loader_era: Era | str
) -> None:
    from tf1_mnist.runner import installation
    from tf1_mnist.runner.language.module_finder import translate_program_modules
    from tf1_mnist.runner.language.source_translator import SourceTranslator
    from tf1_mnist.runner.notebooks.magics import prepare_shell
    from tf1_mnist.runner.process import descendants

    validate_options(python, loader_era)
    if shell is None and python == 2:
        raise InputError(
            "python is 2, but only IPython's later cells can be read as Python 2. "
            "Use `tf1-mnist run --python 2`."
        )
    imported = {name: sys.modules[name] for name in ("tensorflow", "keras") if name in sys.modules}
    era = Era(loader_era or Era.LATE)
    installation.install_runner(era)
    descendants.export_settings(era=era, before_1_0=False, python=python)
    if shell is None:
        return
    translator = SourceTranslator(python)
    prepare_shell(shell, translator)
    translate_program_modules(translator)
    # An earlier cell's `tf` would otherwise stay TensorFlow 2, and its `keras` Keras 3.
    for library, module in imported.items():
        for name in [name for name, value in shell.user_ns.items() if value is module]:
            shell.user_ns[name] = importlib.import_module(library)
