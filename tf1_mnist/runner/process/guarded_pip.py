"""Runs pip, and skips each resolved distribution that would overwrite a protected module.

Usage: `python guarded_pip.py MODULES_FILE PIP_ARGUMENT...`. The interpreter may belong to another
environment, so this file imports only the standard library and pip.
"""

import re
import sys
import zipfile
from collections.abc import Iterable, Set
from pathlib import Path
from typing import Any

_WHEEL_DATA_PREFIX = re.compile(r"^[^/]+\.data/(purelib|platlib|data/lib/.*?site-packages)/", re.I)
_MODULE_SUFFIX = re.compile(r"(\.[\w-]+)?\.(py|pyc|pyd|so)$")


def get_module_path(path: str) -> str:
    """Return the path of an installed file without its module suffix: `a/b` for `a/b.py`."""
    # Case-insensitive file systems merge `TensorBoard/` with `tensorboard/`.
    return _MODULE_SUFFIX.sub("", _WHEEL_DATA_PREFIX.sub("", path)).lower()


def find_overwritten_module(paths: Iterable[str], protected_modules: Set[str]) -> str | None:
    """Return a protected module that one of the files would overwrite, extend or shadow.

    Args:
        paths: The files of a distribution, relative to `site-packages`.
        protected_modules: Module paths, such as `tensorboard` and `google/protobuf`.
    """
    namespaces = {module.rpartition("/")[0] for module in protected_modules} - {""}
    for path in paths:
        module_path = get_module_path(path)
        parts = module_path.split("/")
        for depth in range(1, len(parts) + 1):
            if (prefix := "/".join(parts[:depth])) in protected_modules:
                return prefix
        # `google/__init__.py` or `google.py` would replace the namespace package `google`.
        if _MODULE_SUFFIX.search(path) and module_path.removesuffix("/__init__") in namespaces:
            return module_path.removesuffix("/__init__")
    return None


def warn_skipped(distribution_name: str, module: str) -> None:
    """Tell the user that a distribution is not installed because it conflicts with `module`."""
    print(
        f"tf1-mnist: not installing {distribution_name}: it would overwrite "
        f"{module.replace('/', '.')}, which this run needs.",
        file=sys.stderr,
    )


def _list_files(requirement: Any) -> list[str]:
    """Return the files that one of pip's `InstallRequirement` objects would install."""
    if requirement.is_wheel:
        with zipfile.ZipFile(requirement.local_file_path) as wheel:
            return wheel.namelist()
    # `setup.py install` and `setup.py develop` build no wheel.
    return Path(requirement.metadata_directory, "top_level.txt").read_text("utf-8").split()


def _run_pip(modules_path: str, *args: str) -> int:
    from pip._internal.cli.main import main
    from pip._internal.commands import install

    protected_modules = set(Path(modules_path).read_text("utf-8").splitlines())
    install_requirements = getattr(install, "install_given_reqs", None)
    if install_requirements is None:
        sys.exit("tf1-mnist: cannot guard this version of pip. Install the package before the run.")

    def install_allowed(requirements: list[Any], *args: Any, **kwargs: Any) -> Any:
        allowed = []
        for requirement in requirements:
            if module := find_overwritten_module(_list_files(requirement), protected_modules):
                warn_skipped(requirement.name, module)
            else:
                allowed.append(requirement)
        return install_requirements(allowed, *args, **kwargs)

    install.install_given_reqs = install_allowed
    return main(list(args))


if __name__ == "__main__":
    # The modules beside this file must not shadow the ones that pip imports.
    sys.path[:] = [entry for entry in sys.path if Path(entry) != Path(__file__).resolve().parent]
    sys.exit(_run_pip(*sys.argv[1:]))
