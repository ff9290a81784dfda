"""The removed APIs of the standard library and PyYAML that Keras 2.2.4 and its programs use."""

import collections
import inspect
from collections.abc import Callable
from typing import IO, Any

_ArgSpec = collections.namedtuple("_ArgSpec", "args varargs keywords defaults")


def getargspec(function: Callable[..., object]) -> _ArgSpec:
    """Return the result of `inspect.getargspec`, which Python 3.11 removed."""
    return _ArgSpec(*inspect.getfullargspec(function)[:4])


def load_yaml(stream: str | bytes | IO[Any], Loader: Any = None) -> Any:
    """Implement `yaml.load` with an optional `Loader`, as before PyYAML 6."""
    import yaml

    loader = (Loader or yaml.FullLoader)(stream)
    try:
        return loader.get_single_data()
    finally:
        loader.dispose()
