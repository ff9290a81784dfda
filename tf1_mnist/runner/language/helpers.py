"""Provides the helpers that rewritten code calls, under the built-in name `__tf1__`."""

import builtins
import functools
import operator
import os
import types
from pathlib import Path

import numpy as np

from tf1_mnist.runner.language import (
    arrays,
    evaluation,
    function_adapters,
    promotion,
    python2_runtime,
    rewritten_files,
    syntax,
    unused_imports,
)
from tf1_mnist.runner.patching.patches import Patch, apply_patches
from tf1_mnist.runner.patching.wrappers import Function

_HELPER_DIRECTORY = f"{Path(__file__).parent}{os.sep}"


@functools.cache
def install_helpers() -> None:
    """Add the helpers to `builtins`, before any rewritten code runs."""
    helpers = types.ModuleType(syntax.HELPERS)
    vars(helpers).update(
        operator=operator,
        isinstance=isinstance,
        float=float,
        Path=Path,
        python2=python2_runtime,
        promote_operands=promotion.promote_operands,
        adapt_to_number=promotion.adapt_to_number,
        adapt_function=function_adapters.adapt_function,
        get_method=function_adapters.get_method,
        adapt_indexing=arrays.adapt_indexing,
        adapt_empty_list_comparison=arrays.adapt_empty_list_comparison,
        index_builder=np.s_,
        ITEM_ASSIGNMENT_ERRORS=(ValueError, OverflowError),
        retry_item_assignment=arrays.retry_item_assignment,
        ignore_import_error=unused_imports.ignore_import_error,
        compile_source=evaluation.compile_source,
        prepare_namespace=evaluation.prepare_namespace,
        create_compiler=evaluation.create_compiler,
    )
    vars(builtins).update({syntax.HELPERS: helpers, syntax.PLAIN_TYPES: promotion.PLAIN_TYPES})
    apply_patches([Patch.wrap_calls("bdb:Bdb.stop_here", _step_over_helpers)])


def _step_over_helpers(stop_here: Function, debugger: object, frame: types.FrameType) -> bool:
    """Hide the helpers from pdb and IPython's debugger. IDEs already skip installed packages."""
    return stop_here(debugger, frame) and not _is_helper_frame(frame)


def _is_helper_frame(frame: types.FrameType | None) -> bool:
    """Return whether `frame` is a helper's, or that of a library which a helper called."""
    while frame and not frame.f_code.co_filename.startswith(_HELPER_DIRECTORY):
        if rewritten_files.is_rewritten(frame.f_code.co_filename):
            return False
        frame = frame.f_back
    return frame is not None
