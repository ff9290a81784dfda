"""Stops the program if an installed library lacks an API that the runner patches or needs."""

import contextlib
import functools
import logging
import os
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import wrapt

_logger = logging.getLogger(__name__)

_EXIT_STATUS = 2
_TENSORFLOW_PACKAGES = frozenset({"tensorflow", "tf_keras"})


def exit_for_missing_api(name: str) -> NoReturn:
    """Print one line with the missing `name` and the remedy, and end the process."""
    package = name.partition(":")[0].partition(".")[0]
    _exit_with_remedy(f"the installed {package} has no {name.replace(':', '.')}", package)


@contextlib.contextmanager
def exit_on_lookup_error(action: str = "patch tensorflow") -> Iterator[None]:
    """End the process if the block, which performs `action`, fails to find a name."""
    try:
        yield
    except (ImportError, AttributeError) as error:
        _logger.debug("cannot %s", action, exc_info=True)
        cause = " ".join(str(error).split())
        _exit_with_remedy(f"cannot {action} ({cause})", "tensorflow")


def _exit_with_remedy(cause: str, package: str) -> NoReturn:
    if package in _TENSORFLOW_PACKAGES:
        remedy = "Rerun `pip install` for tf1-mnist, which selects a supported release."
    else:
        remedy = f"Upgrade tf1-mnist, or install an earlier release of {package}."
    # A Jupyter kernel displays only `sys.stderr`. Elsewhere the program may have redirected it.
    stream = sys.stderr if "ipykernel" in sys.modules else sys.__stderr__
    try:
        print(f"tf1-mnist: {cause}. {remedy}", file=stream, flush=True)
        sys.stdout.flush()
    finally:
        # A bare `except:` would catch any exception, and the program would run on unpatched.
        os._exit(_EXIT_STATUS)


def register_import_callback(
    module_name: str, callback: Callable[[types.ModuleType], object]
) -> None:
    """Call `callback` with a module once it is imported, which may be now.

    A module of TensorFlow or tf-keras that does not exist would never be imported, so its absence
    ends the process as soon as its top-level package is imported.

    Args:
        module_name: The module's full name.
        callback: Takes the module.
    """
    package_name, _, submodule = module_name.partition(".")
    if package_name in _TENSORFLOW_PACKAGES and submodule and module_name not in sys.modules:
        check = functools.partial(_check_module_exists, module_name)
        wrapt.register_post_import_hook(check, package_name)
    wrapt.register_post_import_hook(callback, module_name)


def _check_module_exists(module_name: str, package: types.ModuleType) -> None:
    # `importlib.util.find_spec` would import the parent packages, which is slow.
    for root in filter(None, package.__path__):  # TensorFlow's can contain None.
        path = Path(root, *module_name.split(".")[1:])
        if path.is_dir() or any(path.parent.glob(f"{path.name}.*")):
            return
    exit_for_missing_api(module_name)


def get_required_attribute(module: types.ModuleType, target: str) -> Any:
    """Return the object that `target` (`module:attribute`) names in `module`, or exit."""
    value: Any = module
    for name in filter(None, target.partition(":")[2].split(".")):
        try:
            value = getattr(value, name)
        except AttributeError:
            exit_for_missing_api(target)
    return value


def require_apis(targets: Iterable[str]) -> None:
    """Check each `module` or `module:attribute` when its module is imported."""
    for target in targets:
        check = functools.partial(get_required_attribute, target=target)
        register_import_callback(target.partition(":")[0], check)
