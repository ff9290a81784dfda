"""Iterative graph traversal. The probe imports it, so it keeps to Python 2.7's syntax."""

TYPE_CHECKING = False  # Python 2.7 has no `typing`.
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable  # noqa: F401
    from typing import TypeVar

    T = TypeVar("T", bound=Hashable)


def sort_topologically(roots, get_inputs):
    # type: (Iterable[T], Callable[[T], Iterable[T]]) -> list[T]
    """Return `roots` and every node that they depend on, each once.

    Args:
        roots: The nodes at which the traversal starts.
        get_inputs: Returns the direct dependencies of a node.

    Returns:
        The nodes, each after its inputs unless they form a cycle.
    """
    order = []  # type: list[T]
    visited = set()  # type: set[T]
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, is_expanded = pending.pop()
        if is_expanded:
            order.append(node)
        elif node not in visited:
            visited.add(node)
            pending.append((node, True))
            pending.extend((source, False) for source in reversed(list(get_inputs(node))))
    return order
