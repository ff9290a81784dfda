"""Translates the source that a program passes to `eval`, `exec`, `execfile` or `compile`."""

import ast
import builtins
import dis
import functools
import importlib.util
import inspect
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tf1_mnist.runner.errors import UnsupportedError
from tf1_mnist.runner.language.source_translator import SourceTranslator
from tf1_mnist.runner.language.syntax import HELPERS, PLAIN_TYPES


def compile_source(
    source: object, mode: str, *, uses_caller_scope: bool, python2: bool, classic_division: bool
) -> object:
    """Translate and compile the first argument of `eval` or `exec`.

    Args:
        source: Text, or the `Path` of `execfile`. Any other object is returned unchanged.
        mode: "eval" or "exec".
        uses_caller_scope: Whether the call passes no namespace.
        python2: Whether the caller is Python 2.
        classic_division: Whether the caller's `/` floors between integers.

    Raises:
        UnsupportedError: If Python 2 source assigns to a variable of the calling function.
    """
    if isinstance(source, Path):
        compiled = _compile_source(
            source.read_bytes(),
            str(source),
            mode,
            python2=python2,
            classic_division=classic_division,
        )
    elif isinstance(source, str | bytes):
        source = source.strip() if mode == "eval" else source
        compiled = _compile_source(
            source, "<string>", mode, python2=python2, classic_division=classic_division
        )
    else:
        return source
    if python2 and uses_caller_scope and not isinstance(source, Path):
        _reject_local_assignments(compiled, sys._getframe(1).f_code)
    return compiled


def prepare_namespace(namespace: Any) -> Any:
    """Add the helpers to globals that replace `__builtins__`, and return those globals."""
    namespace_builtins = (
        namespace.get("__builtins__", builtins) if isinstance(namespace, dict) else builtins
    )
    if namespace_builtins is not builtins and namespace_builtins is not vars(builtins):
        namespace.update({name: vars(builtins)[name] for name in (HELPERS, PLAIN_TYPES)})
    return namespace


def create_compiler(*, python2: bool, classic_division: bool) -> Callable[..., Any]:
    """Return a `compile` that translates its source. The arguments are as for `compile_source`."""

    def compile_translated(*args: Any, **kwargs: Any) -> Any:
        if len(args) == 3 and not kwargs and isinstance(args[0], str | bytes):
            return _compile_source(*args, python2=python2, classic_division=classic_division)
        return compile(*args, **kwargs)

    return compile_translated


@functools.lru_cache(maxsize=256)
def _compile_source(
    source: str | bytes, filename: str, mode: str, *, python2: bool, classic_division: bool
) -> types.CodeType:
    if mode == "eval" and _is_literal(source):
        return compile(source, filename, mode)  # Programs read whole data files this way.
    text = importlib.util.decode_source(source) if isinstance(source, bytes) else source
    tree: Any = SourceTranslator(2 if python2 else 3).translate_fragment(
        text, filename, classic_division=classic_division
    )
    if mode == "single":
        tree = ast.Interactive(tree.body)
    elif mode == "eval":
        # Translated Python 2 starts with a call of `prepare_process`.
        statements = tree.body[1:] if python2 else tree.body
        if [type(statement) for statement in statements] != [ast.Expr]:
            return compile(source, filename, "eval")  # Not an expression: let Python raise.
        tree = ast.Expression(statements[0].value)
    return compile(tree, filename, mode, dont_inherit=True)


def _is_literal(source: Any) -> bool:
    try:
        ast.literal_eval(source)
    except (SyntaxError, ValueError, TypeError):
        return False
    return True


def _get_operands(code: types.CodeType, opname: str) -> set[str]:
    return {
        instruction.argval
        for instruction in dis.get_instructions(code)
        if instruction.opname == opname
    }


def _reject_local_assignments(executed: types.CodeType, caller: types.CodeType) -> None:
    if not caller.co_flags & inspect.CO_OPTIMIZED:
        return
    caller_names = {*caller.co_varnames, *caller.co_cellvars, *_get_operands(caller, "LOAD_GLOBAL")}
    if lost_names := _get_operands(executed, "STORE_NAME") & caller_names:
        raise UnsupportedError(
            f"Only Python 2's exec could assign to a function's variable `{min(lost_names)}`. "
            "Assign it directly, as with eval."
        )
