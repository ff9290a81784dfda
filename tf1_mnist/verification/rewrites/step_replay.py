"""Feeds the original's graph with the weights, batch and random draws of a step of the rewrite."""

import collections
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tf1_mnist.instrumentation.failures import format_location
from tf1_mnist.verification.rewrites.distribution_tests import have_different_distributions
from tf1_mnist.verification.rewrites.examples import InputView
from tf1_mnist.verification.rewrites.layouts import Layout, Pairing, Shape
from tf1_mnist.verification.rewrites.recordings import (
    Fields,
    OriginalRun,
    Record,
    RecordedInput,
    Source,
)
from tf1_mnist.verification.rewrites.replay import Arrays, ReplayClient, ReplayError
from tf1_mnist.verification.rewrites.results import UndecidedError

InputKey = tuple[int, str]
"""An optimizer's index, and the name of one of its inputs in the original."""


@dataclass(frozen=True)
class InputChoice:
    """Where the values for one of the original's inputs come from.

    Attributes:
        view: An input of the rewrite.
        draw_index: Without `view`, selects one of the rewrite's draws of the right size.
        is_transposed: Whether each example is transposed as a square image.
        fault: If set, this is not the correct mapping, but what the rewrite's model may expect.
    """

    view: InputView | None
    draw_index: int = 0
    is_transposed: bool = False
    fault: str | None = None


@dataclass(frozen=True)
class DrawChoice:
    """Which of the rewrite's draws of the same distribution and size a random op gets.

    Attributes:
        index: Its position among those.
        is_flipped: Whether a uniform `u` becomes `1 - u`, for a mask written as `u < keep_prob`.
    """

    index: int
    is_flipped: bool = False


@dataclass(frozen=True)
class Correspondence:
    """How the rewrite's variables, inputs and random draws correspond to the original's.

    Attributes:
        pairing: The variables.
        inputs: The inputs that are not constant.
        draws: By tensor name, the random ops that do not simply take their draws in order.
    """

    pairing: Pairing
    inputs: Mapping[InputKey, InputChoice]
    draws: Mapping[str, DrawChoice] = field(default_factory=dict)


@dataclass
class StepFeeds:
    """What replays one step.

    Attributes:
        plan: The original's plan for that step.
        arrays: Feeds, and the values of scalar variables.
        draw_counts: For each active random op, the number of the rewrite's draws that fit it.
        unpaired_ops: The active random ops that got no draw.
    """

    plan: Fields
    arrays: dict[str, np.ndarray]
    draw_counts: dict[str, int] = field(default_factory=dict)
    unpaired_ops: list[Fields] = field(default_factory=list)


class StepReplayer:
    """Builds the feeds for a step or an evaluation, and runs the original's graph on them."""

    def __init__(self, original: OriginalRun, client: ReplayClient) -> None:
        self.original = original
        self.client = client
        self._sample_draws: dict[Hashable, Arrays] = {}

    def build_feeds(self, record: Record, correspondence: Correspondence) -> StepFeeds:
        """Return the feeds for the original's step at the index of the rewrite's `record`.

        Raises:
            UndecidedError: If the record lacks an input that the step needs.
        """
        optimizer, step_index = record.optimizer, record.step_index
        feeds = StepFeeds(self.original.get_plan(optimizer, step_index), {})
        for prefix in ("feed/", "variable/"):
            for name in self.original.list_series(optimizer, prefix):
                value = self.original.read_series(optimizer, name)[step_index]
                if not math.isnan(value):
                    feeds.arrays[name.removeprefix(prefix)] = np.array(value)
        for recorded in self.original.list_inputs(optimizer):
            row_count = self.original.read_row_counts(optimizer, recorded)[step_index]
            if row_count:
                choice = correspondence.inputs.get((optimizer, recorded.name))
                tensor_name = recorded.name.partition(" ")[0]
                feeds.arrays[tensor_name] = _get_batch(record, recorded, choice, row_count)
        self.add_draws(feeds, record.sources, correspondence)
        return feeds

    def compute_gradients(
        self, feeds: StepFeeds, variables: Arrays
    ) -> tuple[float | None, dict[str, np.ndarray]]:
        """Return the loss, if it is known, and the gradients by variable name."""
        plan = feeds.plan
        fetch_names = [*plan["gradients"].values(), *filter(None, [plan["loss"]])]
        results = self.client.run_graph(plan["graph"], fetch_names, {**feeds.arrays, **variables})
        loss = float(results[plan["loss"]].sum(dtype=float)) if plan["loss"] else None
        return loss, {name: results[tensor] for name, tensor in plan["gradients"].items()}

    def add_draws(
        self, feeds: StepFeeds, sources: Sequence[Source], correspondence: Correspondence
    ) -> None:
        """Add to `feeds` the rewrite's draw for each random op of its plan."""
        samples = self._get_sample_draws(feeds)
        used_counts = collections.Counter[tuple[str, int]]()
        for op in feeds.plan["random_ops"]:
            if not op["distribution"]:
                feeds.unpaired_ops.append(op)
            elif (sample := samples.get(op["tensor"])) is not None:
                key = op["distribution"], sample.size
                draws = list(_find_draws(sources, op["distribution"], sample))
                choice = correspondence.draws.get(op["tensor"], DrawChoice(used_counts[key]))
                used_counts[key] += 1
                feeds.draw_counts[op["tensor"]] = len(draws)
                if choice.index < len(draws):
                    draw = 1 - draws[choice.index] if choice.is_flipped else draws[choice.index]
                    layout = correspondence.pairing.layout
                    feeds.arrays[op["tensor"]] = _arrange_draw(draw, sample.shape, layout)
                else:
                    feeds.unpaired_ops.append(op)

    def _get_sample_draws(self, feeds: StepFeeds) -> Arrays:
        """Return one draw of each random op that is not in an untaken branch, for its shape."""
        plan = feeds.plan
        names = [op["tensor"] for op in plan["random_ops"] if op["distribution"]]
        shapes = (
            (name, array.shape if array.ndim else bool(array))
            for name, array in feeds.arrays.items()
        )
        key = id(plan), *shapes
        if names and key not in self._sample_draws:
            try:
                samples = self.client.run_graph(plan["graph"], names, feeds.arrays)
            except ReplayError:
                samples = {}
                for name in names:
                    try:
                        samples |= self.client.run_graph(plan["graph"], [name], feeds.arrays)
                    except ReplayError:
                        continue
            self._sample_draws[key] = samples
        return self._sample_draws.get(key, {})


def describe_random_op(op: Fields) -> str:
    """Return the name and the source line of a random op."""
    location = format_location(op["location"])
    return op["tensor"].partition(":")[0] + (f" ({location})" if location else "")


def list_noise_draws(record: Record, target: RecordedInput) -> list[np.ndarray]:
    """Return the rewrite's draws whose rows have the size of `target`'s."""
    return [
        source.actual_values
        for source in record.sources
        if source.type != "input" and math.prod(source.values.shape[1:]) == target.size
    ]


def _get_batch(
    record: Record, target: RecordedInput, choice: InputChoice | None, row_count: int
) -> np.ndarray:
    if choice is None:  # The input is constant.
        return np.resize(target.first_batch, (row_count, *target.example_shape))
    step = record.step_index + 1
    if choice.view is None:
        draws = list_noise_draws(record, target)
        if choice.draw_index >= len(draws):
            raise UndecidedError(f"step {step} of the rewrite draws nothing for {target.name}")
        return draws[choice.draw_index].reshape(-1, *target.example_shape)
    batch = record.inputs.get(choice.view.recorded.name.partition(" [")[0])
    if batch is None or batch.shape[1:] != choice.view.recorded.example_shape:
        raise UndecidedError(f"step {step} of the rewrite has no input for {target.name}")
    batch = choice.view.convert_batch(batch, target)
    if choice.is_transposed:
        side = math.isqrt(target.size)
        batch = batch.reshape(-1, side, side).transpose(0, 2, 1).reshape(batch.shape)
    return batch


def _find_draws(
    sources: Sequence[Source], distribution: str, sample: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield the standard draws that a random op could have made."""
    fitting = [source for source in sources if source.values.size == sample.size]
    draws = [source.values for source in fitting if source.type == distribution]
    yield from draws
    # The rewrite may draw its noise with NumPy, so that it is an input.
    for source in () if draws else fitting:
        if source.type == "input" and source.values.dtype.kind == "f":
            for values in (source.values, (source.values + 1) / 2):
                if not have_different_distributions(sample, values):
                    yield values


def _arrange_draw(draw: np.ndarray, shape: Shape, layout: Layout) -> np.ndarray:
    """Return `draw` in the original's layout."""
    if draw.ndim == 2:
        return layout.restore_channel_order(draw, [1]).reshape(shape)
    if draw.shape != shape and draw.ndim > 2:
        channels_last = np.moveaxis(draw, 1, -1)
        for arranged in (channels_last, draw.swapaxes(0, 1)):
            if arranged.shape == shape:
                return arranged
        if len(shape) == 2 and layout.channels_first:
            return channels_last.reshape(shape)
    return draw.reshape(shape)
