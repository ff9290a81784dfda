"""Applies the inherited settings in a Python interpreter that a program started."""

import contextlib
import logging
import os
import re
import subprocess
import sys
import sysconfig
import types
from pathlib import Path
from typing import TYPE_CHECKING

from tf1_mnist.logging_setup import configure_logging
from tf1_mnist.runner.patching.patches import Patch, apply_patches
from tf1_mnist.runner.process import descendants
from tf1_mnist.runner.process.bootstrap import build_python_command
from tf1_mnist.runner.process.request import SEEDS
from tf1_mnist.runner.program.reader import read_source

if TYPE_CHECKING:
    from tf1_mnist.runner.language.source_translator import SourceTranslator

_logger = logging.getLogger(__name__)

# This package's own processes and workers need the installed TensorFlow, as TensorBoard does.
_TOOL_PROCESS = re.compile(r"\btf1_mnist\b|resource_tracker|^(loky|tensorboard|ipykernel|jupyter)")


def initialize_subprocess(command: list[str]) -> None:
    """Prepare a starting interpreter to run its script, module or code as the program runs.

    Args:
        command: The interpreter's command line, up to and including that script, module or code.
    """
    configure_logging()
    settings = descendants.get_settings()
    descendants.redirect_pip_commands(tuple(settings.guard_command))
    *interpreter, operand = [part for part in command if part != "--"] if command[1:] else ("", "")
    script = Path(sys.argv[0])
    if __name__ in operand:  # Already restarted by `_restart_interpreter`.
        return
    if not script.is_file():
        if _TOOL_PROCESS.search(operand):
            descendants.clear_settings()
        elif re.fullmatch(r"-\w*c", interpreter[-1]) and settings.python == 2:
            code = _build_entry_code("resume_code")
            _restart_interpreter([*interpreter, code, operand, *sys.argv[1:]])
        else:
            _apply_settings()
    elif any(script.is_relative_to(sysconfig.get_path(name)) for name in ("scripts", "purelib")):
        _logger.debug("%s: an installed command, which keeps the installed TensorFlow", script)
        descendants.clear_settings()
    elif script.name == "setup.py" and {"install", "develop"} & set(sys.argv):
        _logger.debug("%s: installing with pip instead", script)
        _restart_interpreter([*interpreter, "-m", "pip", "install", str(script.resolve().parent)])
    else:
        _restart_interpreter([*interpreter, "-c", _build_entry_code("resume_script"), *sys.argv])


def _build_entry_code(function_name: str) -> str:
    return build_python_command(f"{__name__}:{function_name}")[-1]


def _restart_interpreter(command: list[str]) -> None:
    """Replace this process, because no hook can change how Python compiles its main program."""
    command = [sys.executable, *command[1:]]
    if sys.platform == "win32":
        os._exit(subprocess.call(command))
    os.execv(sys.executable, command)


def resume_script(path: str, *args: str) -> int:
    """Run `python PATH ARGS` in the restarted interpreter, and return the exit status."""
    from tf1_mnist.runner.process.scripts import run_script

    sys.argv = [path, *args]
    return run_script(read_source(Path(path)), Path(path), _apply_settings())


def resume_code(source: str, *args: str) -> None:
    """Run `python -c SOURCE ARGS` in the restarted interpreter."""
    sys.argv = ["-c", *args]
    tree = _apply_settings().translate_source(source, "<string>")
    code = compile(tree, "<string>", "exec", dont_inherit=True)
    sys.path.insert(0, "")
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    exec(code, vars(module))


def _apply_settings() -> "SourceTranslator":
    from tf1_mnist.runner import installation
    from tf1_mnist.runner.language.module_finder import translate_program_modules
    from tf1_mnist.runner.language.source_translator import SourceTranslator
    from tf1_mnist.runner.process.scripts import execute_script

    settings = descendants.get_settings()
    installation.install_runner(
        settings.era, before_1_0=settings.before_1_0, seed=_derive_seed(settings)
    )
    descendants.preserve_settings()
    translator = SourceTranslator(settings.python)
    translate_program_modules(translator)

    def import_main_script(path: str) -> None:
        """Import the parent's script in a spawned worker, which needs its functions."""
        if getattr(sys.modules["__main__"], "__file__", None) != path:
            module = types.ModuleType("__mp_main__")
            sys.modules["__main__"] = sys.modules["__mp_main__"] = module
            execute_script(read_source(Path(path)), Path(path), translator, module)

    apply_patches(
        [Patch.replace_value("multiprocessing.spawn:_fixup_main_from_path", import_main_script)]
    )
    return translator


def _derive_seed(settings: descendants.InheritedSettings) -> int | None:
    """Return a distinct seed for each subprocess, so that they do not draw the same numbers."""
    if settings.seed is None:
        return None
    for index in SEEDS[1:]:
        with contextlib.suppress(FileExistsError):
            Path(settings.directory, f"descendant-{index}").touch(exist_ok=False)
            return hash((settings.seed, index)) % len(SEEDS)
    return None
