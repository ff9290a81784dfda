"""Redirects a program's imports of `tensorflow.python.keras` to `tensorflow.keras`.

The two were one package. The private one is now a stale copy, whose models cannot hold the
public one's layers. TensorFlow itself needs that copy, so only the program's imports change.
"""

import ast
import re

from tf1_mnist.runner.language.settings import RewriteSettings

_PRIVATE = re.compile(r"^tensorflow\.python\.keras(?:\._impl\.keras)?\b")
# These have no public name.
_INTERNAL = re.compile(r"\.(engine|utils\.(?!np_utils))")


def redirect_private_imports(tree: ast.Module, settings: RewriteSettings) -> None:
    """Rewrite the imports in `tree` in place."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module:
            module = _get_public_module_name(node.module)
            if module == "tensorflow.python" and [alias.name for alias in node.names] == ["keras"]:
                module = "tensorflow"
            if module != node.module:
                settings.log_rewrite(node, f"importing from {module} instead of {node.module}")
                node.module = module
        elif isinstance(node, ast.Import):
            for alias in node.names:
                if alias.asname and (module := _get_public_module_name(alias.name)) != alias.name:
                    settings.log_rewrite(node, f"importing {module} instead of {alias.name}")
                    alias.name = module


def _get_public_module_name(module: str) -> str:
    if not (private := _PRIVATE.match(module)):
        return module
    suffix = module[private.end() :]
    return ("tf_keras.src" if _INTERNAL.match(suffix) else "tensorflow.keras") + suffix
