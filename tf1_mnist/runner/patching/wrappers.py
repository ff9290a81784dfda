"""Builds the functions that override those of other libraries."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

Function = Callable[..., Any]
Wrapper = Callable[..., Any]
"""A function that takes the original function, then the arguments of the call."""

# AutoGraph and tf-keras unwrap the functions of these packages with `tf_decorator`.
_TF_DECORATOR_PACKAGES = frozenset({"tensorflow", "tf_keras", "tf1_mnist"})


def wrap_function(original: Function, wrapper: Wrapper) -> Function:
    """Return a function with the name and signature of `original` that calls `wrapper`."""

    # A plain function, because AutoGraph logs a warning for each of wrapt's proxies.
    def call_wrapper(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    package = str(getattr(original, "__module__", "")).partition(".")[0]
    if package in _TF_DECORATOR_PACKAGES:
        from tensorflow.python.util import tf_decorator

        return tf_decorator.make_decorator(original, call_wrapper, decorator_name="tf1_mnist")
    functools.update_wrapper(call_wrapper, original)
    if inspect.isfunction(original):
        # Keras 2.2.4 uses `getfullargspec`, which does not follow `__wrapped__`.
        vars(call_wrapper)["__signature__"] = inspect.signature(original)
    return call_wrapper


def wrap(original: Function) -> Callable[[Wrapper], Function]:
    """Return `wrap_function` as a decorator, to define the target of an alias."""
    return functools.partial(wrap_function, original)


def accept_old_keywords(function: Function, **new_names: str) -> Function:
    """Wrap `function` so that it also accepts its renamed keyword arguments.

    Args:
        function: The installed library's function.
        **new_names: The new name for each old one. Names that `function` still has are skipped.

    Returns:
        The wrapped function.
    """
    parameters = inspect.signature(function).parameters
    renames = {old: new for old, new in new_names.items() if old not in parameters}

    def rename_keywords(original: Function, /, *args: Any, **kwargs: Any) -> Any:
        # The old name takes precedence, because pyplot forwards each new one with its default.
        renamed = {new: kwargs.pop(old) for old, new in renames.items() if old in kwargs}
        return original(*args, **kwargs | renamed)

    return wrap_function(function, rename_keywords)


def accept_old_positions(function: Function, names: Sequence[str]) -> Function:
    """Wrap `function` so that it accepts by position the arguments that became keyword-only.

    Args:
        function: The installed library's function.
        names: The parameters that followed those that are still positional, in their old order.

    Returns:
        The wrapped function.
    """
    parameters = inspect.signature(function).parameters.values()
    start = sum(parameter.kind < parameter.VAR_POSITIONAL for parameter in parameters)
    stop = start + len(names)

    def pass_by_keyword(original: Function, /, *args: Any, **kwargs: Any) -> Any:
        keywords = dict(zip(names, args[start:], strict=False))
        return original(*args[:start], *args[stop:], **keywords, **kwargs)

    return wrap_function(function, pass_by_keyword)
