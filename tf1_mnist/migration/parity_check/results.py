"""The result types of a parity check."""

import enum
import math
from dataclasses import dataclass
from typing import Any, Literal

ParityVerdict = Literal["equal", "inconclusive", "differs"]


class Quantity(enum.Enum):
    """What a stage compares."""

    VARIABLES = "variables"
    LOGITS = "logits"
    LOSS = "loss"
    GRADIENTS = "gradients"
    UPDATE = "update"


class Mode(enum.Enum):
    """The mode of a forward pass."""

    INFERENCE = "inference"
    TRAINING = "training"


class WeightSet(str, enum.Enum):
    """The weights that both sides had. Each member equals its string value."""

    GIVEN = "given"
    RANDOM = "random"
    LARGE_RANDOM = "large random"

    def __str__(self) -> str:
        return self.value


_UNCHECKED_AFTER = {
    Quantity.VARIABLES: "what the models compute",
    Quantity.LOGITS: "the loss, the optimizer",
    Quantity.LOSS: "the gradients, the optimizer",
    Quantity.GRADIENTS: "the optimizer",
}


@dataclass(frozen=True)
class Location:
    """One of the arrays that a stage compares: a weight, the loss, or the logits in one mode."""

    label: str
    mode: Mode | None = None
    is_trainable: bool = True
    is_moving_statistic: bool = False
    """Whether it is a moving mean or variance of batch normalization."""


@dataclass(frozen=True)
class Stage:
    """The result of comparing one quantity."""

    quantity: Quantity
    location: Location
    """The first array that differs, or else the one with the largest difference."""
    difference: float
    """The largest difference, relative to TF1's largest value or, in an update, largest change."""
    tolerance: float
    doubt: str = ""
    """Why a difference above the tolerance is inconclusive, if it is."""
    weights: WeightSet = WeightSet.GIVEN
    step: int | None = None
    """The number of the training step, from 1, or None before the steps."""

    @property
    def name(self) -> str:
        """One of "variables", "logits", "loss", "gradients", then "step 1" and so on."""
        return self.quantity.value if self.step is None else f"step {self.step}"

    @property
    def where(self) -> str:
        """The description of `location`."""
        if self.step is not None and self.quantity is Quantity.GRADIENTS and not self.agrees:
            return f"the gradient of {self.location.label}"
        return self.location.label

    @property
    def agrees(self) -> bool:
        """Whether the difference is within the tolerance."""
        return self.difference <= self.tolerance

    @property
    def verdict(self) -> ParityVerdict:
        """One of "equal", "inconclusive" and "differs"."""
        if self.agrees:
            return "equal"
        return "inconclusive" if self.doubt else "differs"

    def to_dict(self) -> dict[str, Any]:
        """Return the stage as JSON-serializable values."""
        return {
            "name": self.name,
            "where": self.where,
            "difference": self.difference if math.isfinite(self.difference) else None,
            "tolerance": self.tolerance,
            "doubt": self.doubt,
            "weights": self.weights.value,
            "agrees": self.agrees,
            "verdict": self.verdict,
        }

    def __str__(self) -> str:
        size = f" by {self.difference:.1e}" if math.isfinite(self.difference) else ""
        weights = "" if self.weights is WeightSet.GIVEN else f", with {self.weights} weights"
        return f"{self.name}: {self.where}{size}{weights}"


@dataclass(frozen=True)
class Parity:
    """The result of a parity check. It is truthy only if every stage agrees."""

    stages: list[Stage]
    """In order, up to the first that differs."""
    hints: tuple[str, ...] = ()
    """The known mismatches that could cause this difference in these models."""
    examples: int | None = None
    """How many examples of each batch were compared, if not all."""

    @property
    def agrees(self) -> bool:
        """Whether the verdict is "equal"."""
        return self.failure is None

    @property
    def failure(self) -> Stage | None:
        """The stage that differs, or else the first that is inconclusive."""
        failures = [stage for stage in self.stages if not stage.agrees]
        return min(failures, key=lambda stage: stage.verdict != "differs", default=None)

    @property
    def verdict(self) -> ParityVerdict:
        """The verdict of `failure`, or "equal"."""
        return self.failure.verdict if self.failure else "equal"

    @property
    def largest_difference(self) -> float:
        """The largest difference in any stage."""
        return max(stage.difference for stage in self.stages)

    @property
    def unseen(self) -> str:
        """A description of what the check did not compare."""
        last = self.stages[-1]
        if last.step is None:
            unchecked = _UNCHECKED_AFTER[last.quantity]
        else:
            unchecked = f"a schedule that changes after {last.name}, limits that no value reached"
        if self.examples:
            unchecked += f", batches of more than {self.examples}"
        return f"{unchecked}, the initializers and the data"

    def is_better_than(self, other: "Parity") -> bool:
        """Return whether this check agrees, or passed more stages than `other`."""
        return self.agrees or len(self.stages) > len(other.stages)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-serializable values."""
        return {
            "agrees": self.agrees,
            "stages": [stage.to_dict() for stage in self.stages],
            "verdict": self.verdict,
            "hints": list(self.hints),
            "unseen": self.unseen,
        }

    def __bool__(self) -> bool:
        return self.agrees

    def __str__(self) -> str:
        stage = self.failure
        if stage is None:
            return (
                f"Equal through {self.stages[-1].name}; the largest difference is "
                f"{self.largest_difference:.1e}.\nNot compared: {self.unseen}."
            )
        if stage.doubt:
            return f"Inconclusive at {stage}. {stage.doubt}"
        return "\n".join([f"The first difference is at {stage}.", *self.hints])
