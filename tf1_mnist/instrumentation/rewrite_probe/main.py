"""Runs a rewrite, unmodified, with hooks in each framework that it imports.

This file is executed by path, in an interpreter in which the package need not be installed.
"""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import linecache
import os
import random
import re
import runpy
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

_HOOK_MODULES = {"torch": "torch_hooks", "keras": "keras_hooks"}


def main(program: str) -> None:
    """Run the script or notebook at `program`, with the remaining arguments as its own."""
    sys.path[0], sys.argv = os.path.dirname(program), sys.argv[1:]
    _load_package()
    import numpy as np

    from tf1_mnist.instrumentation.probe.event_log import EventLog
    from tf1_mnist.instrumentation.rewrite_probe.recorder import RewriteRecorder

    event_log = EventLog()
    recorder = RewriteRecorder(event_log)

    def hook_framework(framework_name: str) -> None:
        module_name = f"tf1_mnist.instrumentation.rewrite_probe.{_HOOK_MODULES[framework_name]}"
        importlib.import_module(module_name).install_hooks(recorder)

    sys.meta_path.insert(0, _ImportWatcher(hook_framework))
    random.seed(event_log.settings["seed"])
    np.random.seed(event_log.settings["seed"])
    if event_log.settings["cells"] is None:
        runpy.run_path(program, run_name="__main__")
    else:
        _run_cells(program, event_log.settings["cells"], event_log.write_event)


def _load_package() -> None:
    """Import the package by path, so that its neighbors do not shadow this interpreter's."""
    directory = Path(__file__).parents[2]
    spec = importlib.util.spec_from_file_location(
        "tf1_mnist", directory / "__init__.py", submodule_search_locations=[str(directory)]
    )
    assert spec and spec.loader
    sys.modules["tf1_mnist"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["tf1_mnist"])


class _ImportWatcher(importlib.abc.MetaPathFinder):
    """Calls `on_import` with the name of each framework, once its import is complete."""

    def __init__(self, on_import: Callable[[str], None]) -> None:
        self._on_import = on_import

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in _HOOK_MODULES:
            return None
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_report(module: ModuleType) -> None:
                execute(module)
                self._on_import(name)

            spec.loader.exec_module = execute_and_report  # type: ignore[method-assign]
        return spec


class _Shell:
    """What cells call for IPython's syntax. Magics that only configure Jupyter do nothing."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace

    def run_line_magic(self, name: str, line: str) -> None:
        if name == "time":
            exec(line, self._namespace)
        elif name == "env":
            variable, _, value = line.replace("=", " ", 1).partition(" ")
            os.environ[variable] = value.strip()

    def run_cell_magic(self, name: str, line: str, body: str) -> None:
        if name in ("time", "capture"):
            file_name = sys._getframe(1).f_code.co_filename
            exec(compile(f"\n{body}", file_name, "exec"), self._namespace)

    def system(self, command: str) -> None:
        if not re.search(r"\b(pip\d?|conda)\b", command):
            os.system(command)


def _run_cells(
    program: str, cells: Sequence[tuple[int, str]], write_event: Callable[..., None]
) -> None:
    module = sys.modules["__main__"] = ModuleType("__main__")
    shell = _Shell(vars(module))
    vars(module).update(get_ipython=lambda: shell, display=print)
    for number, source in cells:
        write_event(cell={"number": number})
        file_name = f"{program}, cell {number}"
        linecache.cache[file_name] = 0, None, source.splitlines(keepends=True), file_name
        exec(compile(source, file_name, "exec", dont_inherit=True), vars(module))


if __name__ == "__main__":
    main(sys.argv[1])
