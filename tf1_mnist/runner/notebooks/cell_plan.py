"""Decides which of a notebook's cells to run."""

import ast
import builtins
import dis
import re
import types
from collections.abc import Iterable
from dataclasses import dataclass

from IPython.core.inputtransformer2 import TransformerManager

from tf1_mnist.runner.language.source_translator import SourceTranslator
from tf1_mnist.runner.program.notebook_record import was_run
from tf1_mnist.runner.program.reader import Notebook

_OPENS_SESSION = r"Session\("
_INITIALIZES_VARIABLES = r"variables_initializer|initialize_all_variables|\.restore\("
_TRAIN_OP_ASSIGNMENT = re.compile(
    r"^[ \t]*(\w+) *=.*\.(?:minimize|apply_gradients)\(", re.MULTILINE
)


@dataclass(frozen=True)
class CellPlan:
    """Cells by their position in the notebook, counted from 1."""

    run: list[int]
    skipped: list[int]
    required: list[int]
    """Those in `run` that have no execution count and no output."""


def plan_cells(notebook: Notebook, all_cells: bool) -> CellPlan:
    """Select the cells to run, skipping those that the author never ran.

    A cell that was edited, cleared or still running when the notebook was saved looks the same.
    So one is kept if a later cell needs a name from it, or if no other cell opens a session,
    initializes the variables or runs the training op.

    Args:
        notebook: The notebook.
        all_cells: Whether to select every code cell.
    """
    code_cells = {
        number: cell
        for number, cell in enumerate(notebook.cells, start=1)
        if cell.cell_type == "code" and cell.source.strip()
    }
    executed = {number for number, cell in code_cells.items() if was_run(cell)}
    if all_cells or not executed or len(executed) == len(code_cells):
        return CellPlan(run=list(code_cells), skipped=[], required=[])

    selected = set(executed)
    for pattern in _build_required_patterns(
        code_cells[number].source for number in sorted(executed)
    ):
        matching = [
            number for number, cell in code_cells.items() if re.search(pattern, cell.source)
        ]
        if selected.isdisjoint(matching):
            selected.update(matching[:1])
    names = {number: _analyze_names(cell.source) for number, cell in code_cells.items()}
    for number in reversed(code_cells):
        if number not in selected:
            continue
        earlier = [other for other in code_cells if other < number]
        for name in sorted(names[number].free):
            defining = [other for other in earlier if name in names[other].defined]
            if selected.isdisjoint(defining):
                selected.update(defining[-1:])
    return CellPlan(
        run=sorted(selected),
        skipped=sorted(code_cells.keys() - selected),
        required=sorted(selected - executed),
    )


def _build_required_patterns(executed_sources: Iterable[str]) -> list[str]:
    """Return patterns for opening a session, initializing variables and running a training op."""
    train_ops = "|".join(_TRAIN_OP_ASSIGNMENT.findall("\n".join(executed_sources)))
    training_patterns = (
        [rf"run\([^=]{{0,200}}\b({train_ops})\b|\b({train_ops})\.run\("] if train_ops else []
    )
    return [_OPENS_SESSION, _INITIALIZES_VARIABLES, *training_patterns]


@dataclass(frozen=True)
class _GlobalNames:
    defined: set[str]
    free: set[str]


def _analyze_names(source: str) -> _GlobalNames:
    """Return the globals that a cell binds, and those that it reads without binding them."""
    try:
        tree = (
            SourceTranslator(None)
            .parse_source(TransformerManager().transform_cell(source), "<cell>")
            .tree
        )
        blocks = [compile(tree, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)]
    except SyntaxError:
        return _GlobalNames(set(), set())
    names = _GlobalNames(set(), set())
    for block in blocks:
        blocks += [const for const in block.co_consts if isinstance(const, types.CodeType)]
        for instruction in dis.get_instructions(block):
            if instruction.opname in ("STORE_NAME", "STORE_GLOBAL"):
                names.defined.add(instruction.argval)
            elif (
                instruction.opname in ("LOAD_NAME", "LOAD_GLOBAL")
                and instruction.argval not in names.defined
            ):
                names.free.add(instruction.argval)
    return _GlobalNames(names.defined, names.free - vars(builtins).keys())
