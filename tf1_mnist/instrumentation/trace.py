"""The trace of one instrumented run: its training steps, and how it ended."""

import collections
import dataclasses
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tf1_mnist.instrumentation.failures import Failure, create_failure, format_location
from tf1_mnist.instrumentation.probe import loss_growth
from tf1_mnist.instrumentation.probe.event_log import TRACE_FILE

Ending = Literal["finished", "failed", "stopped", "timed out"]
Events = Mapping[str, list[Any]]
"""The fields of a trace file's events, by event type."""

_SAMPLED_FIELDS = ("before", "after", "gradients", "inputs", "state")
_HINT_PREFIX = "tf1-mnist: "


@dataclass(frozen=True)
class Sample:
    """An array, flattened, or its entries at fixed indices if it is large."""

    name: str
    shape: tuple[int, ...]
    values: np.ndarray


@dataclass(frozen=True)
class Step:
    """One training step. The samples are present only if the run recorded them.

    Attributes:
        loss: The loss before the update, if it is known.
        weights: The names of the variables that the step trains.
        changed_weights: The names of those whose value changed.
        non_finite_weights: The names of those that hold a NaN or an infinity afterwards.
        before: The weights before the step.
        after: The weights after the step.
        gradients: The gradients, under the names of their weights.
        inputs: The arrays that were fed, or delivered by an iterator or a queue.
        state: Every other variable that training writes, after the step.
        state_owners: For each optimizer slot in `state`, the weights that it belongs to.
        races: Which of "gradient" and "loss" may read a weight while it is being overwritten.
        has_fused_batch_norm: Whether the step runs a FusedBatchNorm op.
        cell: The number of the notebook cell that was running.
    """

    loss: float | None
    weights: Sequence[str] = ()
    changed_weights: Sequence[str] = ()
    non_finite_weights: Sequence[str] = ()
    before: Sequence[Sample] = ()
    after: Sequence[Sample] = ()
    gradients: Sequence[Sample] = ()
    inputs: Sequence[Sample] = ()
    state: Sequence[Sample] = ()
    state_owners: Mapping[str, Sequence[str]] = field(default_factory=dict)
    races: Sequence[str] = ()
    has_fused_batch_norm: bool = False
    cell: int | None = None


@dataclass(frozen=True)
class Trace:
    """What one instrumented run of a program did.

    Attributes:
        steps: The first training steps, up to the requested number.
        ending: How the process ended.
        failure: The error that ended the program, or that a training step raised.
        denial: Why isolation stopped the program, if it did.
        follow_up_steps: Later steps, observed because a loss grew or another optimizer started.
        optimizer_location: Where the program built its first optimizer, if it built one.
        last_cell: The number of the last notebook cell that started.
    """

    steps: list[Step]
    ending: Ending
    failure: Failure | None = None
    denial: str | None = None
    follow_up_steps: Sequence[Step] = ()
    optimizer_location: str | None = None
    last_cell: int | None = None

    @property
    def fault(self) -> Failure | None:
        """What is wrong with the steps themselves."""
        losses_by_weights = collections.defaultdict(list)
        for number, step in enumerate([*self.steps, *self.follow_up_steps], start=1):
            if step.loss is not None and not math.isfinite(step.loss):
                return Failure(f"the loss is {step.loss} at step {number}", cell=step.cell)
            if step.non_finite_weights:
                cause = f"{step.non_finite_weights[0]} is not finite after step {number}"
                return Failure(cause, cell=step.cell)
            if step.loss is not None:
                losses_by_weights[tuple(step.weights), step.cell].append(step.loss)
        for (_, cell), losses in losses_by_weights.items():
            if loss_growth.has_exploded(losses):
                peak = max(losses, key=abs)
                cause = f"the loss explodes, from {losses[0]:.6g} to {peak:.6g}"
                return Failure(f"{cause} in {losses.index(peak) + 1} steps", cell=cell)
        if self.steps and not any(step.changed_weights for step in self.steps):
            return Failure(f"no weight moves in {len(self.steps)} steps", cell=self.steps[0].cell)
        return None

    @property
    def unchanged_weights(self) -> list[str]:
        """The names of the weights that the steps train without changing them."""
        changed = {name for step in self.steps for name in step.changed_weights}
        names = (name for step in self.steps for name in step.weights if name not in changed)
        return list(dict.fromkeys(names))

    @property
    def losses(self) -> list[float]:
        """The losses of the first optimizer, where several alternate."""
        return [
            step.loss
            for step in self.steps
            if step.loss is not None and step.weights == self.steps[0].weights
        ]


def read_trace(directory: Path) -> Trace:
    """Return the trace that a finished run left in `directory`."""
    return create_trace(read_events(directory))


def read_events(directory: Path) -> Events:
    """Return the events in `directory`, each with the notebook `cell` in which it occurred."""
    events = collections.defaultdict(list)
    cell = None
    for line in (directory / TRACE_FILE).read_text().splitlines():
        if not line.endswith("}}"):  # A killed program may leave half a line.
            continue
        for event_type, fields in json.loads(line).items():
            if event_type == "cell":
                cell = fields["number"]
            events[event_type].append(fields | {"cell": cell})
    return events


def create_trace(events: Events) -> Trace:
    """Return the `Trace` for the events of a finished run."""
    (end,) = events["end"]
    failure = _find_failure(events)
    if failure:
        cause = failure.cause.replace(end["workspace_prefix"], "")
        failure = dataclasses.replace(failure, cause=cause)
    optimizer_locations = (
        format_location(event["location"]) or "a library" for event in events["optimizer"]
    )
    return Trace(
        steps=[_create_step(fields) for fields in events["step"]],
        ending=end["ending"],
        failure=failure,
        denial=next((event["reason"] for event in events["denial"]), None),
        follow_up_steps=[_create_step(fields) for fields in events["follow_up_step"]],
        optimizer_location=next(optimizer_locations, None),
        last_cell=end["cell"],
    )


def _create_step(fields: dict[str, Any]) -> Step:
    fields = dict(fields)
    for key in _SAMPLED_FIELDS:
        samples = fields.get(key, [])
        fields[key] = [Sample(name, tuple(shape), np.array(data)) for name, shape, data in samples]
    return Step(**fields)


def _find_failure(events: Events) -> Failure | None:
    (end,) = events["end"]
    fatal_error = events["error"][-1] if end["ending"] == "failed" and events["error"] else None
    if events["step_error"]:
        step_error = events["step_error"][0]
        if not fatal_error or fatal_error["message"] != step_error["message"]:
            return create_failure(step_error, "in a training step; the program went on")
    if fatal_error:
        has_hint = end["last_line"].startswith(_HINT_PREFIX)
        hint = end["last_line"].removeprefix(_HINT_PREFIX).removesuffix(".") if has_hint else ""
        return create_failure(fatal_error, hint)
    if end["ending"] == "failed":
        cause = f"exit status {end['status']}: {end['last_line']}".removesuffix(": ")
        return Failure(cause, cell=end["cell"])
    return None
