"""Runs pip, uv and conda for a program, without letting them change this package's dependencies.

Three layers protect them: requirements that name one are dropped, constraints pin their
versions, and no distribution is installed whose files lie in one of their import packages.
"""

import json
import logging
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tf1_mnist.errors import InputError
from tf1_mnist.logging_setup import configure_logging
from tf1_mnist.runner.errors import log_warning
from tf1_mnist.runner.process import guarded_pip, protected_distributions
from tf1_mnist.runner.process.requirements import RequirementFilter

_logger = logging.getLogger(__name__)

_MODIFYING_ACTIONS = {"install", "uninstall", "remove", "update", "upgrade", "sync", "add"}
_RESOLUTION_CONFLICT = re.compile(r"ResolutionImpossible|resolution-too-deep|No solution found")
_COMMAND_NOT_FOUND = 127


def run_installer(tool: str, command_json: str, *args: str) -> int:
    """Run an installer under the guard, and return its exit status.

    Args:
        tool: The installer's name, such as `pip`, `uv` or `conda`.
        command_json: The command line that starts the real installer, as a JSON list.
        *args: The arguments that the program passed to the installer.
    """
    configure_logging()
    command = json.loads(command_json)
    action = next((argument for argument in args if argument in _MODIFYING_ACTIONS), None)
    has_pip_interface = tool == "pip" or (tool == "uv" and "pip" in args)
    if action in ("install", "uninstall") and has_pip_interface:
        start = args.index(action) + 1
        with tempfile.TemporaryDirectory() as directory:
            guard = _Guard(tool, command, args[:start], Path(directory))
            try:
                return guard.run_command(args[start:])
            except InputError as error:
                log_warning(str(error))
                return 1
    if (action and tool != "pip") or tool == "easy_install":
        log_warning(
            f"skipping `{' '.join([tool, *args])}`: it could replace TensorFlow. Use pip for it."
        )
        return 0
    return _run_command([*command, *args]).returncode


def _run_command(
    command: Sequence[str], *, stderr: int | None = None
) -> "subprocess.CompletedProcess[str]":
    if not shutil.which(command[0]):
        print(f"{command[0]}: command not found", file=sys.stderr)
        sys.exit(_COMMAND_NOT_FOUND)
    _logger.debug("Running %s", command)
    return subprocess.run(command, stderr=stderr, text=True, errors="replace")


class _Guard:
    """One `install` or `uninstall` command. `leading_args` ends with that action."""

    def __init__(
        self, tool: str, command: list[str], leading_args: Sequence[str], workspace: Path
    ) -> None:
        self._tool, self._command, self._leading_args = tool, command, leading_args
        self._workspace = workspace
        self._protected = protected_distributions.find_protected_distributions()
        self._filter = RequirementFilter(self._protected.constraints.keys(), workspace)

    def run_command(self, args: Sequence[str]) -> int:
        action = self._leading_args[-1]
        allowed_args = self._filter.filter_arguments(args)
        if self._filter.skipped:
            skipped = ", ".join(self._filter.skipped)
            log_warning(f"not {action}ing {skipped}: this run requires the installed version.")
            if not self._filter.allowed_count:
                return 0
        if action == "uninstall":
            return _run_command([*self._command, *self._leading_args, *allowed_args]).returncode

        constraints_path = self._filter.write_file(self._protected.constraints.values())
        fallbacks = {
            (): "its dependencies would replace a required package: installing without them.",
            ("--no-deps",): "the package itself would replace a required package: skipping it.",
        }
        install = self._install_with_pip if self._tool == "pip" else self._install_with_uv
        for options, conflict_warning in fallbacks.items():
            result = install([*self._leading_args, "-c", constraints_path, *allowed_args, *options])
            if not (result.returncode and _RESOLUTION_CONFLICT.search(result.stderr)):
                sys.stderr.write(result.stderr)
                return result.returncode
            log_warning(conflict_warning)
        return 0

    def _install_with_pip(self, args: list[str]) -> "subprocess.CompletedProcess[str]":
        modules_path = self._filter.write_file(self._protected.modules)
        command = [self._command[0], guarded_pip.__file__, modules_path, *args]
        return _run_command(command, stderr=subprocess.PIPE)

    def _install_with_uv(self, args: list[str]) -> "subprocess.CompletedProcess[str]":
        """Install into a staging directory first, because uv has no hook for inspecting wheels."""
        command = [*self._command, *args]
        if {"--target", "--prefix"} & set(args):
            return _run_command(command, stderr=subprocess.PIPE)
        staging_directory = Path(tempfile.mkdtemp(dir=self._workspace))
        exclusions = self._build_exclusion_options(list(self._protected.constraints))
        result = _run_command(
            [*command, "--target", str(staging_directory), *exclusions], stderr=subprocess.PIPE
        )
        if result.returncode:
            return result
        exclusions = self._build_exclusion_options(list(self._find_conflicts(staging_directory)))
        return _run_command([*command, *exclusions], stderr=subprocess.PIPE)

    def _find_conflicts(self, staging_directory: Path) -> Iterator[str]:
        installed = protected_distributions.find_distributions([str(staging_directory)])
        for name, distribution in installed.items():
            paths = protected_distributions.list_files(distribution)
            if module := guarded_pip.find_overwritten_module(paths, self._protected.modules):
                guarded_pip.warn_skipped(name, module)
                yield name

    def _build_exclusion_options(self, names: list[str]) -> list[str]:
        """Return uv options that drop requirements, by overriding them with a false marker."""
        if not names:
            return []
        overrides = [f"{name}; python_version < '0'" for name in names]
        return ["--override", self._filter.write_file(overrides)]
