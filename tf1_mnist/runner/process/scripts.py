"""Runs a script as `__main__`, with the import path and the IPython magics that its author had."""

import ast
import importlib.util
import itertools
import logging
import os
import re
import signal
import sys
import types
from pathlib import Path

from tf1_mnist.runner.language.module_finder import translate_program_modules
from tf1_mnist.runner.language.source_translator import SourceTranslator
from tf1_mnist.runner.notebooks import colab, magics
from tf1_mnist.runner.process import descendants
from tf1_mnist.runner.program.reachable_code import find_imported_modules
from tf1_mnist.runner.tracebacks import report_exception

_logger = logging.getLogger(__name__)

_IPYTHON_LINE = re.compile(r"^[ \t]*(\w+ *= *)?(!|%+[a-z])", re.MULTILINE)
# An exported notebook has no cell boundaries, and these magics only wrap their cell's code.
_WRAPPING_MAGIC = re.compile(r"^%%(time|timeit|capture|prun)\b.*", re.MULTILINE)


def run_script(
    source: str, path: Path, translator: SourceTranslator, module_name: str | None = None
) -> int:
    """Run a script as `__main__`, report any exception, and return the exit status.

    The arguments are those of `execute_script`.
    """
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        execute_script(source, path, translator, module, module_name)
    except (Exception, KeyboardInterrupt) as error:
        report_exception(error, python2=translator.python == 2)
        return 128 + signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1
    return 0


def execute_script(
    source: str,
    path: Path,
    translator: SourceTranslator,
    module: types.ModuleType,
    module_name: str | None = None,
) -> None:
    """Translate a script and execute it.

    Args:
        source: The script's text.
        path: The script's file.
        translator: Translates the script and the modules beside it.
        module: The module whose globals the script gets.
        module_name: The script's importable name, if it runs as under `python -m`.
    """
    module.__file__ = filename = os.path.abspath(path)
    source, tree = _translate_with_magics(source, filename, translator)
    code = compile(tree, filename, "exec", dont_inherit=True)
    descendants.export_python_version(translator.python)
    if "get_ipython" in source:
        from tf1_mnist.runner.notebooks.shell import start_shell

        ipython_directory = descendants.get_settings().directory
        start_shell(translator, ipython_directory, draw_figures=False, user_module=module)
    sys.path.insert(0, os.getcwd() if module_name else str(path.resolve().parent))
    translate_program_modules(translator)
    colab.install_stub(source)
    if module_name:
        module.__package__ = module_name.rpartition(".")[0]
        module.__spec__ = importlib.util.find_spec(module_name)
    else:
        _make_package_importable(source, path.resolve(), module)
    exec(code, vars(module))


def _translate_with_magics(
    source: str, filename: str, translator: SourceTranslator
) -> tuple[str, ast.Module]:
    """Also accept `!ls` and `%time`, which Colab's exports keep, unlike Jupyter's."""
    try:
        return source, translator.translate_script(source, filename)
    except SyntaxError:
        if not _IPYTHON_LINE.search(source):
            raise
    from IPython.core.inputtransformer2 import TransformerManager

    _logger.debug("%s: not valid Python; converting IPython's `!` and `%%` lines", filename)
    lines = _WRAPPING_MAGIC.sub("", source + "\n").splitlines(keepends=True)
    source = "".join(TransformerManager().do_token_transforms(magics.remove_sudo(lines)))
    return source, translator.translate_script(source, filename)


def _make_package_importable(source: str, path: Path, module: types.ModuleType) -> None:
    """Let `package/train.py` import `package.model` or `.model`, as an IDE or `-m` would."""
    packages = list(
        itertools.takewhile(lambda parent: (parent / "__init__.py").is_file(), path.parents)
    )
    imported_names = {name.partition(".")[0] for name in find_imported_modules(source)}
    if "" in imported_names:  # A relative import.
        packages = packages or [path.parent]
        module.__package__ = ".".join(package.name for package in reversed(packages))
    imported_parents = [parent for parent in path.parents if parent.name in imported_names]
    # Last on the path, so that a directory named `tensorflow` or `keras` shadows no library.
    sys.path += [str(package.parent) for package in (*packages[-1:], *imported_parents[:1])]
