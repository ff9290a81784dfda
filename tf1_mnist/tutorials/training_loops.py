"""The parts of a port's script that `train` replaces, and the check that they are unedited.

`train` loads the data and runs the training loop itself, so that it can resume a run and fuse
steps. An edit to those parts of the script would have no effect, so it is an error.
"""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tf1_mnist.errors import InputError


class TrainingLoop(NamedTuple):
    """A `__main__` block that the engines implement."""

    constants: frozenset[str]
    """Those of `_LOOP_CONSTANTS` that the block reads."""
    source: str


_LOOP_CONSTANTS = frozenset({"EPOCHS", "STEPS", "LOG_EVERY"})
_LOADER_SOURCE = "mnist = read_data_sets(one_hot=True, era=LOADER_ERA, seed=SEED)"
_IMPORTED_FROM = {"read_data_sets": "tf1_mnist.data", "fixed_threads": "tf1_mnist.tutorials.v1"}

LOG_PER_EPOCH = TrainingLoop(
    frozenset({"EPOCHS"}),
    """
if __name__ == "__main__":
    with tf.Session(config=fixed_threads(BATCH_SIZE)) as session:
        session.run(tf.global_variables_initializer())
        for epoch in range(EPOCHS):
            costs = []
            for _ in range(mnist.train.num_examples // BATCH_SIZE):
                batch_images, batch_labels = mnist.train.next_batch(BATCH_SIZE)
                costs.append(train_on(session, batch_images, batch_labels))
            print(log_line(epoch, costs))
        feed_dict = {images: mnist.test.images, labels: mnist.test.labels}
        print(f"Test accuracy: {session.run(accuracy, feed_dict):.4f}")
""",
)
NO_LOG = TrainingLoop(
    frozenset({"STEPS"}),
    """
if __name__ == "__main__":
    with tf.Session(config=fixed_threads(BATCH_SIZE)) as session:
        session.run(tf.global_variables_initializer())
        for _ in range(STEPS):
            batch_images, batch_labels = mnist.train.next_batch(BATCH_SIZE)
            train_on(session, batch_images, batch_labels)
        feed_dict = {images: mnist.test.images, labels: mnist.test.labels}
        print(f"Test accuracy: {session.run(accuracy, feed_dict):.4f}")
""",
)
LOG_PER_INTERVAL = TrainingLoop(
    frozenset({"EPOCHS", "LOG_EVERY"}),
    """
def as_rows(batch_images: ndarray, batch_labels: ndarray) -> tuple[ndarray, ndarray]:
    return batch_images.reshape(-1, 28, 28), batch_labels

if __name__ == "__main__":
    with tf.Session(config=fixed_threads(BATCH_SIZE)) as session:
        session.run(tf.global_variables_initializer())
        for step in range(EPOCHS * (mnist.train.num_examples // BATCH_SIZE)):
            batch = as_rows(*mnist.train.next_batch(BATCH_SIZE))
            train_on(session, *batch)
            if step % LOG_EVERY == 0:
                print(log_line(session, batch, as_rows(*mnist.test.next_batch(BATCH_SIZE))))
        test_images, test_labels = as_rows(mnist.test.images, mnist.test.labels)
        feed_dict = {images: test_images, labels: test_labels}
        print(f"Test accuracy: {session.run(accuracy, feed_dict):.4f}")
""",
)


def create_edit_error(location: object, cause: str) -> InputError:
    """Create the error for an edit at `location` that `train` cannot apply."""
    return InputError(
        f"{location}: {cause}. `train` loads the data and runs the training loop itself, and "
        "cannot apply this edit. Undo it, or run the script with python."
    )


def check_replaced_code(source: str, path: Path, loop: TrainingLoop) -> None:
    """Check that the engines do what a script's loader call and `__main__` block do.

    Args:
        source: The script. Comments, docstrings and formatting are ignored.
        path: The script's file, for error messages.
        loop: The training loop that the engines implement for this script.

    Raises:
        InputError: With the line of the first edit that the engines would ignore.
    """
    statements = _parse_without_docstrings(source, path)
    *body, main_block = statements
    *expected_definitions, expected_main = ast.parse(_LOADER_SOURCE + loop.source).body

    def require_unedited(is_valid: bool, node: ast.AST, cause: str) -> None:
        if not is_valid:
            raise create_edit_error(f"{path}, line {getattr(node, 'lineno', 1)}", cause)

    is_unedited = ast.dump(main_block) == ast.dump(expected_main)
    require_unedited(
        is_unedited, main_block, "the `__main__` block is edited, or is not the last statement"
    )

    # For each name, the nodes that bind it with their top-level statements.
    bindings: dict[str, list[tuple[ast.AST, ast.stmt]]] = {}
    for statement in body:
        for node in ast.walk(statement):
            is_main_test = isinstance(node, ast.Name) and node.id == "__name__"
            require_unedited(
                not is_main_test, node, "`__name__` is read outside the `__main__` block"
            )
        for name, node in _find_global_bindings(statement):
            bindings.setdefault(name, []).append((node, statement))

    def get_only_definition(name: str) -> ast.stmt:
        require_unedited(name in bindings, main_block, f"`{name}` is not defined")
        node, statement = bindings[name][-1]
        require_unedited(len(bindings[name]) == 1, node, f"`{name}` is assigned more than once")
        return statement

    for expected in expected_definitions:
        name, _ = next(_find_global_bindings(expected))
        actual = get_only_definition(name)
        require_unedited(
            ast.dump(actual) == ast.dump(expected), actual, f"the definition of `{name}` changed"
        )
    for name, module in _IMPORTED_FROM.items():
        actual = get_only_definition(name)
        is_imported = isinstance(actual, ast.ImportFrom) and actual.module == module
        require_unedited(is_imported, actual, f"`{name}` is not imported from {module}")
    for name in ("BATCH_SIZE", "LOADER_ERA", "SEED", *sorted(loop.constants)):
        actual = get_only_definition(name)
        require_unedited(
            isinstance(actual, ast.Assign), actual, f"`{name}` is not a plain assignment"
        )
    for name in sorted(_LOOP_CONSTANTS - loop.constants):
        for node, _ in bindings.get(name, []):
            require_unedited(
                False, node, f"`{name}` is a setting of `train` that the script's loop ignores"
            )


def _parse_without_docstrings(source: str, path: Path) -> list[ast.stmt]:
    statements = ast.parse(source, path).body
    for statement in statements:
        if isinstance(statement, ast.FunctionDef) and ast.get_docstring(statement) is not None:
            del statement.body[0]
    return statements


def _find_global_bindings(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """Yield each module-level name that `node` can bind, with the node that binds it."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        yield node.name, node
        for descendant in ast.walk(node):
            if isinstance(descendant, ast.Global):
                yield from ((name, descendant) for name in descendant.names)
    elif isinstance(node, ast.alias):
        yield node.asname or node.name, node
    elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        yield node.id, node
    else:
        for child in ast.iter_child_nodes(node):
            yield from _find_global_bindings(child)
