"""Adapts an IPython shell, the runner's or a Jupyter kernel's, to old notebooks."""

import ast
import contextlib
import functools
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tf1_mnist.errors import InputError
from tf1_mnist.runner.errors import log_warning
from tf1_mnist.runner.language.source_translator import SourceTranslator
from tf1_mnist.runner.program.reader import read_source

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

# sudo would drop the environment through which installers are guarded.
_SUDO_INSTALLER = re.compile(r"\bsudo( +-[A-Z]+)* +(?=\S*\b(pip|conda|python[\d.]* +-m +pip))")
_NAMELESS_MAGIC = re.compile(r"""run_line_magic\('', (['"]) *(\w+) *""")


def prepare_shell(shell: "InteractiveShell", translator: SourceTranslator) -> None:
    """Make `shell` translate its cells, the code of `%%time` and the files of `%run`."""
    has_warned = False

    def ast_parse(source: str, filename: str = "<unknown>", symbol: str = "exec") -> ast.Module:
        nonlocal has_warned
        tree = translator.translate_source(source, filename)
        if translator.last_was_python2 and translator.python is None and not has_warned:
            has_warned = True
            log_warning(
                "this cell is Python 2. For Python 2's division in the other cells too, "
                "use --python 2 or tf1_mnist.enable(python=2)."
            )
        return tree

    shell.compile.ast_parse = ast_parse
    shell.safe_execfile = functools.partial(_run_file, shell, translator)
    shell.input_transformers_cleanup.append(remove_sudo)
    shell.input_transformers_post.append(_fix_spaced_magics)
    shell.register_magic_function(_select_tensorflow_version, "line", "tensorflow_version")
    for tool in ("conda", "mamba", "micromamba"):
        # IPython's own magics bypass the guard, since they use the tool's full path.
        shell.register_magic_function(
            functools.partial(_run_in_system_shell, shell, tool), "line", tool
        )


def _run_file(
    shell: "InteractiveShell",
    translator: SourceTranslator,
    name: str,
    *namespaces: dict[str, Any],
    exit_ignore: bool = False,
    **options: object,
) -> None:
    """Replace IPython's `safe_execfile`, which `%run` calls."""
    path = Path(name).expanduser().resolve()
    sys.path.insert(0, str(path.parent))
    try:
        tree = SourceTranslator(translator.python).translate_script(read_source(path), str(path))
        exec(compile(tree, path, "exec", dont_inherit=True), *namespaces)
    except (Exception, SystemExit) as error:
        if isinstance(error, SystemExit) and (exit_ignore or not error.code):
            return
        if options.get("raise_exceptions"):
            raise
        shell.showtraceback()
    finally:
        with contextlib.suppress(ValueError):
            sys.path.remove(str(path.parent))


def remove_sudo(lines: list[str]) -> list[str]:
    """Remove `sudo` from the installer commands among a cell's lines."""
    is_shell_cell = re.match(r"%%(ba)?sh", "".join(lines[:1]))
    return [
        _SUDO_INSTALLER.sub("", line) if is_shell_cell or line.lstrip().startswith("!") else line
        for line in lines
    ]


def _fix_spaced_magics(lines: list[str]) -> list[str]:
    """Accept `% matplotlib inline`, which IPython 7 and later read as a magic with no name."""
    return [_NAMELESS_MAGIC.sub(r"run_line_magic('\2', \1", line) for line in lines]


def _run_in_system_shell(shell: "InteractiveShell", tool: str, line: str) -> None:
    shell.system(f"{tool} {line}")


def _select_tensorflow_version(line: str) -> None:
    """Implement `%tensorflow_version`, Colab's former switch between the major versions."""
    if line.strip().startswith("2"):
        raise InputError("This notebook asks for TensorFlow 2. Run it without tf1-mnist.")
