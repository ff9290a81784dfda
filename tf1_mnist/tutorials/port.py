"""A port: a tutorial's script, and the metadata that the script does not contain.

The script is the only description of its model. Its constants are the tutorial's settings, and
other settings are edits to those lines. Its loader call and `__main__` block must be those of
`training_loops`. Before that block, it must define:

- `images` and `labels`, the placeholders; `logits`, `cost`, `accuracy` and `train_step`;
- `training`, if a placeholder must be True in training; it and any further one need a default;
- `train_on(session, batch_images, batch_labels)`, which takes one step and returns its cost;
- if it logs, `log_line(epoch, costs)`; or, with a constant `LOG_EVERY`,
  `log_line(session, train_batch, test_batch)`.
"""

import ast
import dataclasses
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from typing_extensions import Self

from tf1_mnist.data import Era
from tf1_mnist.errors import InputError
from tf1_mnist.tutorials import training_loops
from tf1_mnist.tutorials.settings import INITIALIZERS, Settings

Script = Any
"""The module object of an executed script."""
Decorator = Callable[[Any], Any]


@dataclass(frozen=True)
class LogFormat:
    """The format of a script's log line.

    The metrics are read from the line, so that claims are evaluated on what the script prints.
    """

    pattern: str
    """A regular expression with a named group for each metric. One is "cost"."""
    cost_label: str
    """The axis label for "cost"."""

    def parse_metrics(self, line: str) -> dict[str, float]:
        """Return the metrics in `line`, or raise `InputError` if it has another format."""
        match = re.search(self.pattern, line)
        if not match:
            raise InputError(f"The log line {line!r} must match {self.pattern!r}. Change either.")
        return {name: float(text) for name, text in match.groupdict().items()}


@dataclass(frozen=True)
class LstmFunction:
    """The names under which a script defines an LSTM that the fused engine may replace."""

    function_name: str
    """A function from (batch, time, features) inputs to the last output."""
    forget_bias_name: str


@dataclass(frozen=True)
class Port:
    """A tutorial's script, as text."""

    name: str
    summary: str
    path: Path = field(repr=False)
    source: str = field(repr=False)
    variable_names: tuple[str, ...] = field(repr=False)
    """What results call the first trainable variables. The others keep their names in the graph."""
    log: LogFormat | None
    relative_duration: float
    """The approximate time of a full run relative to the others, so that long runs start first."""
    records_gradients: bool = False
    lstm: LstmFunction | None = None

    @cached_property
    def settings(self) -> Settings:
        """The settings in the script's constants."""
        names = (setting.name for setting in dataclasses.fields(Settings))
        values = {name: self.get_constant(name.upper()) for name in names}
        return Settings.from_dict(values | {"initializer": "original"})

    @property
    def era(self) -> Era:
        """The loader's batch order."""
        return Era(self.get_constant("LOADER_ERA"))

    @cached_property
    def log_every(self) -> int | None:
        """The number of steps between log lines, or `None` for one line after each epoch."""
        return self.get_constant("LOG_EVERY")

    @property
    def has_global_writes(self) -> bool:
        """Whether the script has a `global` statement or uses `globals`."""
        return any(
            isinstance(node, ast.Global) or (isinstance(node, ast.Name) and node.id == "globals")
            for node in ast.walk(ast.parse(self.source, self.path))
        )

    def check_trainable(self) -> None:
        """Raise `InputError` if the script has an edit that the engines would ignore."""
        if self.log is None:
            loop = training_loops.NO_LOG
        else:
            loop = (
                training_loops.LOG_PER_INTERVAL if self.log_every else training_loops.LOG_PER_EPOCH
            )
        training_loops.check_replaced_code(self.source, self.path, loop)

    def get_constant(self, name: str) -> Any:
        """Return the literal that the script assigns to `name`, or `None` if it assigns none.

        Raises:
            InputError: If the value is not a literal.
        """
        try:
            return ast.literal_eval(self._assigned[name]) if name in self._assigned else None
        except ValueError:
            raise InputError(f"{name} in {self.path} is computed. Give a literal.") from None

    def replace_assignments(self, **code: str) -> Self:
        """Return a copy that assigns `code` to those of the names that the script assigns."""
        lines = self.source.encode().splitlines(keepends=True)
        for name in code.keys() & self._assigned.keys():
            value = self._assigned[name]
            first, last = value.lineno - 1, (value.end_lineno or value.lineno) - 1
            before, after = lines[first][: value.col_offset], lines[last][value.end_col_offset :]
            # Padded, so that a traceback still points to the right line of the file.
            padding = [b"\n"] * (last - first)
            lines[first : last + 1] = [before + code[name].encode() + after, *padding]
        return dataclasses.replace(self, source=b"".join(lines).decode())

    def apply_settings(self, settings: Settings, seed: int, examples: int) -> Self:
        """Return a copy whose constants are `settings` and `seed`.

        Args:
            settings: The new settings.
            seed: The new `SEED`.
            examples: The size of the training set, which converts between epochs and steps.

        Raises:
            InputError: If `settings` has an initializer that the script would not use.
        """
        values = {name.upper(): value for name, value in vars(settings).items()}
        steps = settings.count_steps(examples)
        values.update(SEED=seed, STEPS=steps, EPOCHS=steps // (examples // settings.batch_size))
        if isinstance(self.get_constant("HIDDEN"), int):
            (values["HIDDEN"],) = values["HIDDEN"]
        code = {name: repr(value) for name, value in values.items()}
        if weights := INITIALIZERS[settings.initializer]:
            if "initial_weights" not in self._assigned:
                raise InputError(
                    f"initializer={settings.initializer!r} replaces `initial_weights`, which "
                    f"{self.path} does not assign. Omit the option, or restore that line."
                )
            code.update(
                initial_weights=weights, initial_output_weights=weights, initial_biases="tf.zeros"
            )
        return self.replace_assignments(**code)

    def build_graph(
        self,
        values: Mapping[str, object] | None = None,
        decorators: Mapping[str, Decorator] | None = None,
    ) -> Script:
        """Execute the script without its `__main__` block, and return it as a module.

        Args:
            values: Objects that replace the script's first assignments to these names.
            decorators: A decorator for each of these top-level functions.
        """
        values, decorators = values or {}, decorators or {}
        script = ModuleType(self.path.stem)
        vars(script).update(values)
        source = self.replace_assignments(**{name: name for name in values}).source
        tree = ast.parse(source, self.path)
        for statement in tree.body:
            if isinstance(statement, ast.FunctionDef) and statement.name in decorators:
                decorator_name = f"_{statement.name}_decorator"
                vars(script)[decorator_name] = decorators[statement.name]
                decorator = ast.copy_location(ast.Name(decorator_name, ast.Load()), statement)
                statement.decorator_list.append(decorator)
        exec(compile(tree, self.path, "exec"), vars(script))
        return script

    @cached_property
    def _assigned(self) -> dict[str, ast.expr]:
        """The value of the first top-level assignment to each name."""
        values: dict[str, ast.expr] = {}
        for statement in ast.parse(self.source, self.path).body:
            if isinstance(statement, ast.Assign):
                for target in statement.targets:
                    if isinstance(target, ast.Name):
                        values.setdefault(target.id, statement.value)
        return values
