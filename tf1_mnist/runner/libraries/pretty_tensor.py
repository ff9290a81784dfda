"""Pretty Tensor swaps the current variable scope in a graph collection, which held it until 1.6."""

import types
from typing import Any

from tf1_mnist.runner.patching.patches import Patch


class _ScopeCollection:
    """A one-element list whose element is the current variable scope."""

    def __init__(self) -> None:
        from tensorflow.python.ops import variable_scope

        self._store = variable_scope.get_variable_scope_store()

    def __getitem__(self, _: int) -> Any:
        return self._store.current_scope

    def __setitem__(self, _: int, scope: Any) -> None:
        self._store.current_scope = scope


def _override_collection_ref(_: types.ModuleType) -> types.SimpleNamespace:
    import tensorflow.compat.v1 as tf  # `vars` of the program's lazy `tensorflow` is incomplete.

    # `prettytensor.scopes` requests no other collection.
    return types.SimpleNamespace(**vars(tf) | {"get_collection_ref": lambda _: _ScopeCollection()})


PATCHES = [
    Patch.replace_value(
        "prettytensor.scopes:variable_scope", types.SimpleNamespace(_VARSCOPE_KEY=None)
    ),
    Patch("prettytensor.scopes:tf", _override_collection_ref),
]
