"""A tutorial's hyperparameters, and the rules for changing them."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypedDict

from tf1_mnist.errors import InputError

# The values are the code that is substituted into a port's script.
INITIALIZERS = {
    "original": None,
    "zeros": "tf.zeros_initializer()",
    "normal": "tf.random_normal_initializer()",
    "small-normal": "tf.truncated_normal_initializer(stddev=0.1)",
    "glorot": "tf.glorot_uniform_initializer()",
    "he": "tf.variance_scaling_initializer(scale=2.0)",
    "orthogonal": "tf.orthogonal_initializer()",
}
CHOICES = {
    "initializer": tuple(INITIALIZERS),
    "batch_norm": ("frozen", "working", "off"),
    "cell": ("lstm", "basic", "block", "block-fused"),
    "rnn": ("dynamic", "static"),
}
MAX_VALUES = {"epochs": 10_000, "steps": 10_000_000, "batch_size": 2_000_000}
MAX_UNITS = 8192
MAX_LAYERS = 32


class Overrides(TypedDict, total=False):
    """Changes to a tutorial's settings. `None` changes nothing."""

    learning_rate: float | None
    batch_size: int | None
    epochs: int | None
    steps: int | None
    hidden: int | Sequence[int] | None
    initializer: str | None
    batch_norm: str | None
    cell: str | None
    rnn: str | None


@dataclass(frozen=True)
class Settings:
    """A setting that is `None` is one that the tutorial lacks. Length is `epochs` or `steps`."""

    learning_rate: float
    batch_size: int
    epochs: int | None = None
    steps: int | None = None
    hidden: tuple[int, ...] | None = None
    initializer: str = "original"
    batch_norm: str | None = None
    cell: str | None = None
    rnn: str | None = None

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Settings":
        """Create settings from their JSON form, or from a script's constants."""
        hidden = [fields["hidden"]] if isinstance(fields["hidden"], int) else fields["hidden"]
        return dataclasses.replace(cls(**fields), hidden=tuple(hidden) if hidden else None)

    def count_steps(self, example_count: int) -> int:
        """Return the run's length in steps, for a training set of `example_count` examples."""
        return self.steps or (self.epochs or 0) * (example_count // self.batch_size)

    def apply_overrides(self, **overrides: Any) -> "Settings":
        """Return a copy with `overrides` applied, or raise `InputError` for an invalid one."""
        changes = {
            name: self._validate_value(name, value)
            for name, value in overrides.items()
            if value is not None
        }
        if changes.keys() >= {"epochs", "steps"}:
            raise InputError("`epochs` and `steps` both set a run's length. Give one of them.")
        if changes.keys() & {"epochs", "steps"}:
            changes = {"epochs": None, "steps": None} | changes
        settings = dataclasses.replace(self, **changes)
        if settings.cell and len(settings.hidden or ()) != 1:
            raise InputError(
                f"hidden is {settings.hidden}, but the LSTM has one layer. Give one size."
            )
        if settings.cell == "block-fused" and settings.rnn == "static":
            raise InputError("The block-fused cell runs its own loop over time. Omit rnn='static'.")
        return settings

    def _validate_value(self, name: str, value: Any) -> Any:
        names = [field.name for field in dataclasses.fields(self)]
        if name not in names:
            raise InputError(f"There is no setting {name!r}. Choose from {', '.join(names)}.")
        label = name.replace("_", " ")
        if name in MAX_VALUES:
            return parse_integer(label, value, 1, MAX_VALUES[name])
        if getattr(self, name) is None:
            raise InputError(f"This tutorial has no {label} setting. Omit it.")
        if name in CHOICES:
            if value not in CHOICES[name]:
                raise InputError(f"{label} is {value!r}. Choose from {', '.join(CHOICES[name])}.")
            return value
        if name == "hidden":
            sizes = value if isinstance(value, Sequence) else [value]
            parse_integer("the number of hidden layers", len(sizes), 1, MAX_LAYERS)
            return tuple(parse_integer("a hidden size", size, 1, MAX_UNITS) for size in sizes)
        if not (isinstance(value, Real) and 0 < float(value) < math.inf):
            raise InputError(f"{label} is {value!r}. Give a finite number above 0.")
        return float(value)


def parse_integer(label: str, value: Any, minimum: int, maximum: int) -> int:
    """Return `value` as an `int`, or raise `InputError` for the parameter called `label`."""
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_integer and minimum <= value <= maximum):
        raise InputError(f"{label} is {value!r}. Give an integer from {minimum} to {maximum:,}.")
    return int(value)
