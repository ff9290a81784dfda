"""The two training engines, and the loop that drives both."""

from tf1_mnist.errors import InputError
from tf1_mnist.training.fused import FusedEngine
from tf1_mnist.training.session import SessionEngine

ENGINES: dict[str, type[SessionEngine]] = {"session": SessionEngine, "fused": FusedEngine}


def get_engine_class(name: str) -> type[SessionEngine]:
    """Return the engine class called `name`, or raise `InputError`."""
    if name not in ENGINES:
        raise InputError(f"There is no engine {name!r}. Choose from {', '.join(ENGINES)}.")
    return ENGINES[name]
