"""The entry point of the program's process: restores TensorFlow 1, then runs the program."""

import io
import pkgutil
import sys
from pathlib import Path

from tf1_mnist.logging_setup import configure_logging
from tf1_mnist.runner import installation
from tf1_mnist.runner.errors import log_warning
from tf1_mnist.runner.language.source_translator import SourceTranslator
from tf1_mnist.runner.process import descendants, run_independence, signals
from tf1_mnist.runner.process.request import Request
from tf1_mnist.runner.process.scripts import run_script
from tf1_mnist.runner.program.reader import read_program


def main(request_json: str) -> int:
    """Run the program of a serialized `Request`, and return its exit status."""
    signals.exit_with_parent()
    configure_logging()
    request = Request.from_json(request_json)
    path = Path(request.path)
    program = read_program(path)
    sys.argv = [request.path, *request.args]
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Python 2 printed bytes, so no console's encoding could stop a program.
        sys.stdout.reconfigure(errors="backslashreplace")
    signals.merge_repeated_interrupts()
    if request.era_reason:
        log_warning(request.era_reason)
    installation.install_runner(
        request.era,
        before_1_0=request.before_1_0,
        seed=request.seed,
        read_step_count_first=request.read_step_count_first,
    )
    descendants.export_settings(
        era=request.era,
        before_1_0=request.before_1_0,
        python=request.python,
        seed=request.seed,
        workspace=request.workspace,
    )
    if request.series_start_ns is not None:
        run_independence.forbid_earlier_checkpoints(request.series_start_ns)
    if request.observer:
        pkgutil.resolve_name(request.observer)()
    if isinstance(program, str):
        return run_script(program, path, SourceTranslator(request.python), request.module)

    from tf1_mnist.runner.notebooks.execution import NotebookSettings, run_notebook

    settings = NotebookSettings(
        path=request.path,
        python=request.python,
        all_cells=request.all_cells,
        output_path=request.output,
        ipython_directory=descendants.get_settings().directory,
    )
    return run_notebook(program, settings)
