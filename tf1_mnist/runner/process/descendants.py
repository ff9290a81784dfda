"""Passes the runner's settings to every Python interpreter that a program starts.

Any number of shells may lie in between, so the settings are stored in the environment, where
`startup/sitecustomize.py` reads them.
"""

import atexit
import dataclasses
import functools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tf1_mnist.data import Era
from tf1_mnist.runner.patching.patches import Patch, apply_patches
from tf1_mnist.runner.patching.wrappers import Function
from tf1_mnist.runner.process.bootstrap import PACKAGE_ROOT, build_python_command
from tf1_mnist.runner.program.reader import PythonVersion

_SETTINGS_VARIABLE = "TF1_MNIST_PARENT"
_STARTUP_DIRECTORY = str(Path(__file__).with_name("startup"))
_INSTALLERS = r"(?:-m)?(pip|uv|conda|mamba|micromamba|easy_install)[-\d.]*(?:\.exe|-script\.py)?"


@dataclasses.dataclass(frozen=True)
class InheritedSettings:
    """What a program's Python subprocesses inherit. `sitecustomize` reads these fields as JSON."""

    era: Era
    before_1_0: bool
    python: PythonVersion | None
    seed: int | None
    directory: str
    """A temporary directory with the command shims, which comes first on `PATH`."""
    guard_command: list[str]
    prefix: str = sys.prefix
    package_root: str = PACKAGE_ROOT
    installer_pattern: str = _INSTALLERS


def export_settings(
    *,
    era: Era,
    before_1_0: bool,
    python: PythonVersion | None,
    seed: int | None = None,
    workspace: str | None = None,
) -> None:
    """Make subprocesses inherit these settings, and route installers through the guard.

    The arguments are the `Request` fields of the same names.
    """
    guard_command = build_python_command("tf1_mnist.runner.process.installer_guard:run_installer")
    settings = InheritedSettings(
        era=era,
        before_1_0=before_1_0,
        python=python,
        seed=seed,
        directory=_create_shim_directory(guard_command, workspace),
        guard_command=guard_command,
    )
    os.environ.update(_add_settings(_get_original_environment(), settings))
    preserve_settings()
    redirect_pip_commands(tuple(guard_command))


def export_python_version(python: PythonVersion | None) -> None:
    """Update the inherited Python version, which is known only once a script has been parsed."""
    os.environ[_SETTINGS_VARIABLE] = _serialize_settings(
        dataclasses.replace(get_settings(), python=python)
    )


def get_settings() -> InheritedSettings:
    """Return the settings that this process exported or inherited."""
    fields = json.loads(os.environ[_SETTINGS_VARIABLE])
    return InheritedSettings(**fields | {"era": Era(fields["era"])})


def clear_settings() -> None:
    """Stop this process's subprocesses from inheriting the settings."""
    os.environ.update(_get_original_environment())
    del os.environ[_SETTINGS_VARIABLE]


def _serialize_settings(settings: InheritedSettings) -> str:
    return json.dumps(dataclasses.asdict(settings))


def _get_path_entries(settings: InheritedSettings) -> dict[str, str]:
    return {"PYTHONPATH": _STARTUP_DIRECTORY, "PATH": settings.directory}


def _get_original_environment() -> dict[str, str]:
    """Return this process's environment without what `export_settings` added."""
    environment = dict(os.environ)
    if environment.pop(_SETTINGS_VARIABLE, None):
        for name, added_entry in _get_path_entries(get_settings()).items():
            entries = environment.get(name, "").split(os.pathsep)
            environment[name] = os.pathsep.join(entry for entry in entries if entry != added_entry)
    return environment


def _add_settings(environment: Mapping[str, str], settings: InheritedSettings) -> dict[str, str]:
    result = {"PATH": os.defpath, **environment, _SETTINGS_VARIABLE: _serialize_settings(settings)}
    for name, entry in _get_path_entries(settings).items():
        if entry not in result.get(name, "").split(os.pathsep):
            result[name] = os.pathsep.join(filter(None, [entry, result.get(name)]))
    return result


def _create_shim_directory(guard_command: list[str], workspace: str | None) -> str:
    """Write shell scripts that run this environment's `python`, and installers under the guard."""
    directory, owner_pid = tempfile.mkdtemp(prefix="tf1-mnist-", dir=workspace), os.getpid()

    @atexit.register
    def remove_directory() -> None:
        if os.getpid() == owner_pid:  # A fork inherits this function.
            shutil.rmtree(directory, ignore_errors=True)

    commands = {name: [sys.executable] for name in ("python", "python3")}
    commands |= {name: [sys.executable, "-m", "pip"] for name in ("pip", "pip2", "pip3")}
    installers = ["conda", *filter(shutil.which, ("uv", "mamba", "micromamba"))]
    commands |= {name: [*guard_command, name, json.dumps([name])] for name in installers}
    assignment = f"PYTHONPATH={shlex.quote(_STARTUP_DIRECTORY)}${{PYTHONPATH:+:$PYTHONPATH}}"
    for name, command in commands.items():
        script = Path(directory, name)
        script.write_text(
            f'#!/bin/sh\n{assignment}; export PYTHONPATH\nexec {shlex.join(command)} "$@"\n'
        )
        script.chmod(0o700)
    return directory


@functools.cache
def preserve_settings() -> None:
    """Keep the settings inherited when a program sets `PYTHONPATH` or passes `env` to `Popen`."""
    putenv = os.putenv

    def change_variable(original: Function, *args: str | bytes) -> None:
        original(*args)
        name, *value = map(os.fsdecode, args)
        if _SETTINGS_VARIABLE in os.environ and name in _get_path_entries(get_settings()):
            putenv(name, _add_settings({name: "".join(value)}, get_settings())[name])

    def start_process(original: Function, /, *args: Any, **kwargs: Any) -> None:
        if _SETTINGS_VARIABLE in os.environ and kwargs.get("env") is not None:
            kwargs["env"] = _add_settings(kwargs["env"], get_settings())
        original(*args, **kwargs)

    apply_patches(
        [
            Patch.wrap_calls("os:putenv", change_variable),
            Patch.wrap_calls("os:unsetenv", change_variable),
            Patch.wrap_calls("subprocess:Popen.__init__", start_process),
        ]
    )


@functools.cache
def redirect_pip_commands(guard_command: tuple[str, ...]) -> None:
    """Route pip through the guard when it runs in this process, as by `runpy` or `pip.main`."""
    pip_command = json.dumps([sys.executable, "-m", "pip"])

    def run_guarded(command: Any, args: list[str]) -> int:
        return subprocess.call([*guard_command, "pip", pip_command, command.name, *args])

    # Every entry point of pip ends in this method.
    apply_patches([Patch.replace_value("pip._internal.cli.base_command:Command.main", run_guarded)])
