"""The versions and hardware of a run, which determine its rounding."""

import functools
import importlib.metadata
import os
import platform
import re
from pathlib import Path
from typing import Any


def get_environment() -> dict[str, Any]:
    """Return the versions and hardware, as JSON results store them."""
    packages = ("tf1-mnist", "tensorflow", "tf-keras", "numpy")
    return {
        "python": platform.python_version(),
        **{package: importlib.metadata.version(package) for package in packages},
        "system": platform.system(),
        "machine": platform.machine(),
        "processor": _get_processor_name(),
        "cores": os.cpu_count(),
    }


@functools.cache
def _get_processor_name() -> str:
    # On Linux, `platform` does not know the model.
    cpuinfo = Path("/proc/cpuinfo")
    match = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    return match[1] if match else platform.processor()
