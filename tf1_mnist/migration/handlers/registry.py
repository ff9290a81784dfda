"""The table from op types to their handlers."""

from collections.abc import Callable

from tf1_mnist.migration.handlers.context import ConversionContext
from tf1_mnist.migration.handlers.views import View
from tf1_mnist.migration.ir.nodes import Node

Handler = Callable[[ConversionContext, Node], View]

_HANDLERS: dict[str, Handler] = {}


def register_handler(*ops: str) -> Callable[[Handler], Handler]:
    """Return a decorator that registers a handler for the nodes whose op is one of `ops`.

    Raises:
        ValueError: If one of `ops` already has a handler.
    """

    def add_handler(handler: Handler) -> Handler:
        for op in ops:
            if op in _HANDLERS:
                raise ValueError(
                    f"{op} is handled by {_HANDLERS[op].__name__}. Extend that handler."
                )
            _HANDLERS[op] = handler
        return handler

    return add_handler


def get_handler(op: str) -> Handler | None:
    """Return the handler that is registered for `op`, if any."""
    return _HANDLERS.get(op)
