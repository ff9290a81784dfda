"""A stub for `google.colab`, whose functions need Colab's page in a browser."""

import importlib.util
import re
import sys
import types
from collections.abc import Callable

from tf1_mnist.runner.errors import UnsupportedAttributeError, UnsupportedError, log_warning

# An indented import is a program's test of whether it is on Colab, and should fail.
_UNGUARDED_IMPORT = re.compile(r"^(from|import) +google(\.| +import +)colab", re.MULTILINE)


def install_stub(source: str) -> None:
    """Install the stub if `source` imports `google.colab` unconditionally and it is missing."""
    if not _UNGUARDED_IMPORT.search(source) or importlib.util.find_spec("google.colab"):
        return
    colab = vars(sys.modules["google"])["colab"] = _create_module("google.colab", __path__=[])
    for name, function_names in {
        "auth": ["authenticate_user"],
        "drive": ["mount", "flush_and_unmount"],
        "files": ["download", "view"],
        "output": ["clear"],
        "patches": ["cv2_imshow"],
    }.items():
        functions = {
            function_name: _create_skipped_function(f"{name}.{function_name}")
            for function_name in function_names
        }
        setattr(colab, name, _create_module(f"google.colab.{name}", **functions))
    colab.files.upload = _reject_upload


def _create_module(name: str, **members: object) -> types.ModuleType:
    def raise_unsupported(attribute: str) -> None:
        raise UnsupportedAttributeError(f"{name}.{attribute} works only on Colab. Remove its use.")

    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(members, __getattr__=raise_unsupported)
    return module


def _create_skipped_function(name: str) -> Callable[..., None]:
    return lambda *_, **__: log_warning(f"skipping {name}(): it works only on Colab.")


def _reject_upload() -> None:
    raise UnsupportedError(
        "files.upload() works only on Colab. Put the files beside the program and remove the call."
    )
