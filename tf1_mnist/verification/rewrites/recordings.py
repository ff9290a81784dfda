"""Reads what the probes recorded of the two runs."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tf1_mnist.instrumentation.failures import format_location
from tf1_mnist.instrumentation.probe import fingerprints
from tf1_mnist.instrumentation.probe.array_files import read_array_file
from tf1_mnist.instrumentation.probe.reference_recorder import INITIAL_VALUES_FILE
from tf1_mnist.instrumentation.rewrite_probe.recorder import EVALUATION_FILE, STEP_FILE
from tf1_mnist.instrumentation.trace import read_events

Fields = Mapping[str, Any]
"""The fields of one event. The probe that writes it documents them."""
Values = Mapping[int, np.ndarray]
"""The rewrite's variables, by index."""


@dataclass(frozen=True, eq=False)
class RecordedInput:
    """One array that the steps of an optimizer are given, over the whole run.

    Attributes:
        name: The tensor's name in the original, and "input N" in the rewrite.
        example_shape: The shape of one row.
        is_one_hot: Whether the rows are one-hot. Each then counts as its class index.
        is_constant: Whether every step gets the same array, or one value throughout.
        first_range: The least and the greatest value in the first batch.
        range: The same over the whole run.
        path_stem: Its files, without their suffixes.
    """

    name: str
    example_shape: tuple[int, ...]
    is_one_hot: bool
    is_constant: bool
    first_range: Sequence[float]
    range: Sequence[float]
    path_stem: Path

    @property
    def size(self) -> int:
        """The number of values that an example's fingerprint is computed from."""
        return 1 if self.is_one_hot else math.prod(self.example_shape)

    @property
    def axis_orders(self) -> list[tuple[int, ...]]:
        """The layouts for which fingerprints were recorded."""
        return fingerprints.list_axis_orders(() if self.is_one_hot else self.example_shape)

    @property
    def example_count(self) -> int:
        """The number of rows in all steps together."""
        return self.path_stem.with_suffix(".bin").stat().st_size // self._row_bytes

    @functools.cached_property
    def first_batch(self) -> np.ndarray:
        """The array of the first step."""
        return read_array_file(self.path_stem.with_suffix(".arrays"))[1]["batch"]

    @property
    def _row_bytes(self) -> int:
        return 4 * fingerprints.FINGERPRINT_SIZE * len(self.axis_orders)

    def read_fingerprints(self, start: int, stop: int, order_index: int = 0) -> np.ndarray:
        """Return the fingerprints of the examples from `start` to `stop`, in one layout."""
        values = np.fromfile(
            self.path_stem.with_suffix(".bin"),
            np.float32,
            count=(stop - start) * self._row_bytes // 4,
            offset=start * self._row_bytes,
        )
        layouts = values.reshape(-1, len(self.axis_orders), fingerprints.FINGERPRINT_SIZE)
        return layouts[:, order_index]


class RecordedRun:
    """What each step of a run was given. The run must have reached its exit handlers."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.events = read_events(directory)
        self.totals: Fields = self.events["totals"][-1]
        self.step_counts: list[int] = self.totals["step_counts"]
        self._series_files = {
            (event["optimizer"], event["name"]): event["file"] for event in self.events["series"]
        }

    def list_inputs(self, optimizer: int) -> list[RecordedInput]:
        """Return the inputs of an optimizer's steps, or of the evaluations."""
        return [
            RecordedInput(
                name=event["name"],
                example_shape=tuple(event["example_shape"]),
                is_one_hot=event["is_one_hot"],
                is_constant=event["is_constant"] or event["range"][0] == event["range"][1],
                first_range=event["first_range"],
                range=event["range"],
                path_stem=self.directory / event["file_stem"],
            )
            for event in self.events["input"]
            if event["optimizer"] == optimizer
        ]

    def list_series(self, optimizer: int, prefix: str) -> list[str]:
        """Return the names of an optimizer's series that start with `prefix`."""
        return [
            name
            for index, name in self._series_files
            if index == optimizer and name.startswith(prefix)
        ]

    def read_series(self, optimizer: int, name: str) -> np.ndarray:
        """Return a series' value at each step of an optimizer. NaN stands for no value."""
        values = np.array([np.nan])
        step_indices = np.zeros(0)
        if (optimizer, name) in self._series_files:
            changes = np.fromfile(self.directory / self._series_files[optimizer, name])
            step_indices, values = changes[0::2], np.append(values, changes[1::2])
        steps = np.arange(self.step_counts[optimizer])
        return values[np.searchsorted(step_indices, steps, side="right")]

    def read_row_counts(self, optimizer: int, recorded_input: RecordedInput) -> np.ndarray:
        """Return the number of rows that an input has at each step."""
        return np.nan_to_num(self.read_series(optimizer, f"rows/{recorded_input.name}")).astype(int)


class OriginalRun(RecordedRun):
    """The original's run, with the descriptions of its graphs (see `plan_description`)."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.step_plans: list[Fields] = self.events["step_plan"]
        self.evaluation_plans: list[Fields] = self.events["evaluation_plan"]
        self.write_sequences: list[list[tuple[str | None, str, bool]]] = [
            [],
            *(event["writes"] for event in self.events["write_sequence"]),
        ]
        """What the program writes between two steps: op, variable and whether it restores."""
        self.variables: dict[str, Fields] = {
            event["name"]: event for event in self.events["variable"]
        }

    def get_first_plan(self, optimizer: int) -> Fields:
        """Return the plan of an optimizer's first step."""
        return next(plan for plan in self.step_plans if plan["optimizer"] == optimizer)

    def get_plan(self, optimizer: int, step_index: int) -> Fields:
        """Return the plan of one step."""
        return self.step_plans[int(self.read_series(optimizer, "plan")[step_index])]

    def list_writes(self, positions: range) -> list[tuple[str | None, str, bool]]:
        """Return the entries of `write_sequences` that precede the steps at `positions`."""
        writes = []
        for optimizer in range(len(self.step_counts)):
            step_positions = self.read_series(optimizer, "position")
            is_selected = (positions.start <= step_positions) & (step_positions < positions.stop)
            for index in np.unique(self.read_series(optimizer, "writes")[is_selected]):
                writes += self.write_sequences[int(index)]
        return writes

    def get_step_location(self, optimizer: int) -> str | None:
        """Return the source line that runs an optimizer's first step."""
        return format_location(self.get_first_plan(optimizer)["location"])

    def read_initial_values(self) -> dict[str, np.ndarray]:
        """Return each variable's value before the first step after its initialization."""
        return read_array_file(self.directory / INITIAL_VALUES_FILE)[1]


@dataclass(frozen=True)
class Source:
    """An array that a step or a model call of the rewrite depends on.

    Attributes:
        type: "input", or the distribution of a random draw.
        values: The batch, or the standard draw.
        actual_values: For a draw, the values that the program got from it.
        location: Where the program drew it.
    """

    type: Literal["input", "uniform", "normal", "truncated_normal"]
    values: np.ndarray
    actual_values: np.ndarray
    location: str | None


@dataclass(frozen=True)
class Record:
    """One observed step or evaluation of the rewrite.

    Attributes:
        header: Its scalars.
        sources: Its inputs and random draws, in the order in which they arose.
        before: The weights before the update, and the other variables after the forward pass.
        gradients: The gradients that the optimizer was given.
        after: The trained variables after the update.
        perturbed: The values that then replaced those, if any did.
        outputs: The outputs of an evaluation.
    """

    header: Fields
    sources: Sequence[Source]
    before: Values
    gradients: Values
    after: Values
    perturbed: Values
    outputs: Values

    @property
    def optimizer(self) -> int:
        """The index of a step's optimizer."""
        return self.header["optimizer"]

    @property
    def step_index(self) -> int:
        """A step's index among those of its optimizer."""
        return self.header["step_index"]

    @property
    def inputs(self) -> dict[str, np.ndarray]:
        """The batches among the sources, under the names of their `RecordedInput`s."""
        batches = [source.values for source in self.sources if source.type == "input"]
        return {f"input {index}": batch for index, batch in enumerate(batches)}


class RewriteRun(RecordedRun):
    """The rewrite's run, with its observed steps and evaluations."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.optimizers: list[Fields] = self.events["rewrite_optimizer"]
        self.variables: list[Fields] = self.totals["variables"]
        self.read_step = functools.lru_cache(maxsize=4)(self._read_step)

    def list_observed_steps(self, optimizer: int) -> dict[int, int]:
        """Return the position of each observed step of an optimizer, by the step's index."""
        prefix, suffix = STEP_FILE.split("%d")
        observed = [
            int(path.name.removeprefix(prefix).removesuffix(suffix))
            for path in self.directory.glob(f"{prefix}*{suffix}")
        ]
        positions = self.read_series(optimizer, "position")
        return {int(i): int(positions[i]) for i in np.flatnonzero(np.isin(positions, observed))}

    def get_step_location(self, optimizer: int) -> str | None:
        """Return the source line that takes an optimizer's first step."""
        return format_location(self.optimizers[optimizer]["step_location"])

    def read_evaluation(self, index: int) -> Record:
        """Return one of the evaluations that `totals` lists."""
        return _read_record(self.directory / (EVALUATION_FILE % index))

    def _read_step(self, position: int) -> Record:
        return _read_record(self.directory / (STEP_FILE % position))


def _read_record(path: Path) -> Record:
    header, arrays = read_array_file(path)

    def select_group(group: str) -> dict[int, np.ndarray]:
        keys = (key.partition("/") for key in arrays)
        return {int(index): arrays[f"{name}/{index}"] for name, _, index in keys if name == group}

    values, actual_values = select_group("source"), select_group("actual")
    sources = [
        Source(
            type=fields["type"],
            values=values[index],
            actual_values=actual_values.get(index, values[index]),
            location=format_location(fields["location"]),
        )
        for index, fields in enumerate(header["sources"])
    ]
    groups = map(select_group, ("before", "gradient", "after", "perturbed", "output"))
    return Record(header, sources, *groups)
