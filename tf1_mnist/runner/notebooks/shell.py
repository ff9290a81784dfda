"""A headless IPython shell that records each cell's outputs as Jupyter would."""

import functools
import io
import linecache
import os
import sys
import traceback
import types
from typing import Any, TextIO

import IPython.core.display
import IPython.display
from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from tf1_mnist.runner.errors import log_warning
from tf1_mnist.runner.language.source_translator import SourceTranslator
from tf1_mnist.runner.notebooks.magics import prepare_shell
from tf1_mnist.runner.patching.missing_api import register_import_callback
from tf1_mnist.runner.tracebacks import report_exception

Output = dict[str, Any]
"""One output of a cell, in the notebook format."""


class _ResultHook(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: dict[str, Any], md_dict: Any = None) -> None:
        self.shell.display_output("execute_result", format_dict, md_dict)


class _DisplayPublisher(DisplayPublisher):
    def publish(self, data: dict[str, Any], metadata: Any = None, *_: Any, **__: Any) -> None:
        self.shell.display_output("display_data", data, metadata)

    def clear_output(self, wait: bool = False) -> None:
        self.shell.clear_outputs(wait=wait)


class _NamedCellCompiler(CachingCompiler):
    """Caches each cell's source under the name that tracebacks should show."""

    cell_name = "<cell>"

    def cache(self, transformed_code: str, number: int = 0, raw_code: str | None = None) -> str:
        lines = (raw_code or transformed_code).splitlines(keepends=True)
        linecache.cache[self.cell_name] = (0, None, lines, self.cell_name)
        return self.cell_name


class RecordingStream(io.TextIOBase):
    """Writes text to a real stream and adds it to the current cell's outputs."""

    def __init__(self, shell: "Shell", name: str, stream: TextIO) -> None:
        self._shell, self._name, self._stream = shell, name, stream

    def write(self, text: str) -> int:
        if not text:
            return 0
        self._shell.append_output({"output_type": "stream", "name": self._name, "text": [text]})
        return self._stream.write(text)

    def flush(self) -> None:
        self._stream.flush()

    def fileno(self) -> int:
        return self._stream.fileno()

    encoding = "utf-8"


class Shell(InteractiveShell):
    """The shell that runs a notebook's cells, or the magics of an exported script."""

    translator: SourceTranslator
    terminal: TextIO
    shown_error: BaseException | None = None
    """Some magics show an error and do not raise it."""

    _outputs: list[Output]
    _is_clear_pending = False

    def start_cell(self, name: str, outputs: list[Output]) -> None:
        """Prepare to run a cell that tracebacks call `name`, and whose output goes in `outputs`."""
        self._outputs, self._is_clear_pending = outputs, False
        self.shown_error, self.compile.cell_name = None, name

    def clear_outputs(self, *, wait: bool) -> None:
        """Clear the current cell's outputs: now, or with `wait` only when another one arrives."""
        self._is_clear_pending = wait
        if not wait:
            self._outputs.clear()

    def append_output(self, output: Output) -> None:
        """Add an output to the current cell, merging consecutive text of one stream."""
        if self._is_clear_pending:
            self.clear_outputs(wait=False)
        if "name" in output and self._outputs and self._outputs[-1].get("name") == output["name"]:
            self._outputs[-1]["text"] += output["text"]
        else:
            self._outputs.append(output)

    def display_output(
        self, output_type: str, data: dict[str, Any], metadata: dict[str, Any] | None
    ) -> None:
        """Record a result or a displayed object, and print its text if that is informative."""
        self.append_output({"output_type": output_type, "data": data, "metadata": metadata or {}})
        text = data.get("text/plain", "")
        if text and not text.startswith("<Figure") and " at 0x" not in text:
            print(text, file=self.terminal)

    def init_user_ns(self) -> None:
        super().init_user_ns()
        # IPython's own `exit` asks a front end to close the kernel.
        self.push({"exit": sys.exit, "quit": sys.exit}, interactive=False)

    def transform_cell(self, raw_cell: str) -> str:
        # IPython drops a cell's leading blank lines, which would shift its line numbers.
        blank_line_count = raw_cell[: len(raw_cell) - len(raw_cell.lstrip())].count("\n")
        return "\n" * blank_line_count + super().transform_cell(raw_cell)

    def showtraceback(self, *_: Any, **__: Any) -> None:
        error = sys.exc_info()[1]
        if error is None or isinstance(error, SystemExit):
            return
        self.shown_error = error
        self.terminal.flush()
        self._add_cell_frame(error)
        text = report_exception(error, python2=self.translator.python == 2)
        self.append_output(
            {
                "output_type": "error",
                "ename": type(error).__name__,
                "evalue": str(error),
                "traceback": text.splitlines(),
            }
        )

    showsyntaxerror = showindentationerror = showtraceback

    def _add_cell_frame(self, error: BaseException) -> None:
        """Start the traceback at the cell, even if a magic such as `%run` caught the error."""
        for frame, line_number in traceback.walk_stack(sys._getframe()):
            if frame.f_code.co_filename == self.compile.cell_name:
                error.__traceback__ = types.TracebackType(
                    error.__traceback__, frame, frame.f_lasti, line_number
                )

    def enable_gui(self, gui: str | None = None) -> None:
        pass

    def enable_matplotlib(self, gui: str | None = None) -> Any:
        return super().enable_matplotlib("inline")

    def magic(self, line: str) -> Any:
        """Run a line magic, as scripts exported before IPython 5 do."""
        name, _, arguments = line.lstrip("%").partition(" ")
        return self.run_line_magic(name, arguments, _stack_depth=2)


def start_shell(
    translator: SourceTranslator,
    ipython_directory: str,
    *,
    draw_figures: bool,
    user_module: types.ModuleType | None = None,
) -> Shell:
    """Create the process's IPython shell.

    Args:
        translator: Translates the code that the shell runs.
        ipython_directory: A temporary directory for IPython's profile.
        draw_figures: Whether to render figures and other rich output.
        user_module: The module whose globals the shell uses. By default, a new one.
    """
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    shell = Shell.instance(
        config=Config(HistoryManager={"enabled": False}),
        ipython_dir=ipython_directory,
        display_page=True,
        user_module=user_module,
        compiler_class=_NamedCellCompiler,
        displayhook_class=_ResultHook,
        display_pub_class=_DisplayPublisher,
    )
    shell.translator, shell.terminal = translator, sys.stdout
    shell.start_cell("<cell>", [])
    if not draw_figures:
        shell.display_formatter.active_types = ["text/plain"]
    prepare_shell(shell, translator)
    _stub_browser_features(shell)
    return shell


def _stub_browser_features(shell: Shell) -> None:
    shell.extension_manager.loaded.add("tensorboard")
    shell.extension_manager.reload_extension = shell.extension_manager.load_extension
    for name in ("tensorboard", "autosave", "qtconsole", "connect_info", "clear"):
        shell.register_magic_function(functools.partial(_skip_magic, name), "line", name)
    register_import_callback("tqdm.notebook", _use_text_progress_bars)
    # IPython 5 exported these names here.
    for name in ("display", "clear_output", "publish_display_data"):
        vars(IPython.core.display).setdefault(name, getattr(IPython.display, name))
    vars(IPython.display).setdefault("set_matplotlib_formats", lambda *_, **__: None)


def _skip_magic(name: str, _: str) -> None:
    log_warning(f"skipping %{name}: it needs Jupyter's page.")


def _use_text_progress_bars(notebook: types.ModuleType) -> None:
    vars(notebook).update(tqdm=notebook.std_tqdm, tqdm_notebook=notebook.std_tqdm)
