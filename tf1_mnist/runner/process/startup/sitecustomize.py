"""Runs first in every Python that a program starts, of any version: keep to the syntax of 2.7."""

import json
import os
import re
import subprocess
import sys

_directory = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _directory]
_this_module = sys.modules.pop(__name__)
try:
    __import__(__name__)  # The `sitecustomize` that this file shadows.
except ImportError:
    sys.modules[__name__] = _this_module

_settings = json.loads(os.environ.get("TF1_MNIST_PARENT", "{}"))
if _settings and hasattr(sys, "orig_argv"):
    # `-m pip` and `-c code` leave their operand out of `sys.argv`.
    _command = sys.orig_argv[: len(sys.orig_argv) - len(sys.argv) + 1]
    _tool = re.fullmatch(_settings["installer_pattern"], os.path.basename(_command[-1]))
    if _tool and sys.argv[0] != "-c":
        _tool_command = json.dumps([sys.executable] + _command[1:])  # noqa: RUF005
        os._exit(
            subprocess.call(
                _settings["guard_command"] + [_tool.group(1), _tool_command] + sys.argv[1:]
            )
        )
    if sys.prefix == _settings["prefix"]:
        sys.path.append(_settings["package_root"])
        from tf1_mnist.runner.process.subprocess_startup import initialize_subprocess

        sys.path.pop()
        initialize_subprocess(_command)
