"""Follows a rewrite to its end. It computes and records only the steps that `verify` asks for."""

from __future__ import annotations

import atexit
import contextlib
import functools
import json
import os
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tf1_mnist.instrumentation.probe import locations
from tf1_mnist.instrumentation.probe.array_files import write_array_file
from tf1_mnist.instrumentation.probe.event_log import EventLog
from tf1_mnist.instrumentation.probe.run_recording import EVALUATION, RunRecorder
from tf1_mnist.instrumentation.rewrite_probe.framework import (
    Location,
    ModelVariable,
    iterate_leaves,
)
from tf1_mnist.instrumentation.rewrite_probe.model_calls import ModelCall, OutputCache
from tf1_mnist.instrumentation.rewrite_probe.provenance import Provenance, Source, Tag
from tf1_mnist.instrumentation.rewrite_probe.variables import VariableRegistry

SCHEDULE_FILE = "schedule.json"
"""Written by `verify`: the `observed` positions, among them the `amplified` and `enlarged` ones."""
STEP_FILE = "step-%d.arrays"
EVALUATION_FILE = "evaluation-%d.arrays"
GRADIENT_AMPLIFICATION = 1024.0
"""The factor on the gradients of one step, which exposes any clipping. It is exact in floats."""

_POLL_SECONDS = 0.01
_MAX_EVALUATION_SITES = 16
_MAX_UNRECORDED_ROWS = 1024


@dataclass
class OptimizerStep:
    """One call of an optimizer, as a framework's hook describes it.

    Attributes:
        optimizer: The framework's optimizer.
        location: Where the program created it.
        learning_rate: Its current learning rate.
        get_gradients: Returns each variable that has a gradient, with that gradient.
        apply: Performs the update.
        skip: Advances what the optimizer counts, without an update.
        get_penalty: Returns the loss term that the optimizer's weight decay amounts to.
    """

    optimizer: object
    location: Location
    learning_rate: float
    get_gradients: Callable[[], list[tuple[ModelVariable, np.ndarray]]]
    apply: Callable[[], Any]
    skip: Callable[[], object] = lambda: None
    get_penalty: Callable[[], float] = lambda: 0.0


@dataclass
class _OptimizerState:
    optimizer: object
    index: int
    step_count: int = 0
    is_frozen: bool = False
    """Set from the amplified step on, whose update must not last."""
    ordinary_values: dict[int, np.ndarray] | None = None
    """The weights to return to after a step with enlarged ones."""


class RewriteRecorder:
    """The framework-independent part of the instrumentation.

    A *position* counts the steps of all optimizers together.

    Attributes:
        position: The number of steps so far.
        provenance: The tags of the program's tensors.
        variables: The variables that have taken part in training.
        is_suspended: Whether hooks are to pass every call through.
        collected_sources: Inside a model call or a framework's own step, the sources seen so far.
    """

    def __init__(self, event_log: EventLog) -> None:
        self.position = 0
        self.provenance = Provenance(lambda: self.position)
        self.variables = VariableRegistry()
        self.is_suspended = False
        self.collected_sources: set[Source] | None = None
        self._event_log = event_log
        self._run_recorder = RunRecorder(event_log)
        self._output_cache = OutputCache()
        self._optimizers: dict[int, _OptimizerState] = {}
        self._is_in_model = False
        self._losses: list[tuple[float | None, Location]] = []
        self._loss_sources: set[Source] = set()
        self._loss_position = 0
        self._training_sites: set[Hashable] = set()
        self._evaluation_sites: list[Hashable] = []
        self._reported_limits: set[str] = set()
        self._process_id = os.getpid()
        atexit.register(self._finish)

    @functools.cached_property
    def _schedule(self) -> dict[str, set[int]]:
        """Blocks until the original has run, since its steps decide which are observed."""
        path = self._event_log.get_path(SCHEDULE_FILE)
        while not os.path.exists(path):
            time.sleep(_POLL_SECONDS)
        with open(path) as file:
            return {name: set(positions) for name, positions in json.load(file).items()}

    @property
    def is_observed(self) -> bool:
        """Whether the next step is computed and recorded."""
        return self.position in self._schedule["observed"]

    @property
    def gradient_scale(self) -> float:
        """The factor on the gradients of the next step."""
        return GRADIENT_AMPLIFICATION if self.position in self._schedule["amplified"] else 1.0

    @contextlib.contextmanager
    def suspend(self) -> Iterator[None]:
        """Pass every hooked call through, during the block."""
        was_suspended, self.is_suspended = self.is_suspended, True
        try:
            yield
        finally:
            self.is_suspended = was_suspended

    @contextlib.contextmanager
    def collect_sources(self, batches: Iterable[np.ndarray] = ()) -> Iterator[set[Source]]:
        """Treat the block as one operation on `batches`, and yield the set of its sources."""
        outer_sources = self.collected_sources
        sources = {Source("input", batch, self.position) for batch in batches if batch.ndim}
        self.collected_sources = sources
        try:
            yield sources
        finally:
            self.collected_sources = outer_sources
            if outer_sources is not None:
                outer_sources.update(sources)

    def record_limit(self, reason: str) -> None:
        """Record why the comparison cannot be conclusive."""
        if reason not in self._reported_limits:
            self._reported_limits.add(reason)
            self._event_log.write_event(limit={"reason": reason})

    def record_draw(
        self, tensor: Any, distribution: str, values: np.ndarray, actual: np.ndarray | None = None
    ) -> Source:
        """Record that `tensor` comes from the standard draw `values`, and return that source."""
        location = locations.get_user_location()
        source = Source(distribution, values, self.position, location, actual)
        if self.collected_sources is not None:
            self.collected_sources.add(source)
        else:
            self.provenance.set_tag(tensor, Tag(frozenset([source]), is_derived=False))
        return source

    def call_model(self, call: ModelCall) -> Any:
        """Return the outputs of a model with weights, which may come from the cache."""
        if self._is_in_model or self.is_suspended:
            return call.run()
        if self.collected_sources is not None:
            self.collected_sources.add(Source("call", call, self.position))
            return self._run_model(call.run)[0]

        stack = locations.get_user_stack()
        is_recording = call.framework.is_recording_gradients()
        call.site = id(call.model), call.is_training, is_recording, *stack
        call.location = stack[-1] if stack else None
        with self.suspend():
            tag = self.provenance.combine_inputs(
                call.list_tensors(), call.framework.to_numpy, reads_weights=True
            )
        assert tag
        if call.site not in self._training_sites:
            self._record_evaluation(call, tag, is_recording)
        # The step after this one may reuse the outputs, as a generator's does.
        is_needed = self.is_observed or (
            len(self._optimizers) > 1 and self.position + 1 in self._schedule["observed"]
        )
        if is_needed and (is_recording or call.count_rows() <= _MAX_UNRECORDED_ROWS):
            outputs, draws = self._run_model(call.run)
        else:
            call.is_cached, draws = True, set()
            with self.suspend():
                outputs = self._output_cache.get_outputs(
                    call, lambda: self._run_without_effects(call, call.run_cheaply)
                )
        tag = Tag(tag.sources | draws | {Source("call", call, self.position)}, is_derived=True)
        for tensor in filter(call.framework.is_tensor, iterate_leaves(outputs)):
            self.provenance.set_tag(tensor, tag)
        return outputs

    def record_evaluation_inputs(self, batches: Iterable[np.ndarray]) -> None:
        """Record the arrays on which the program evaluates a model."""
        named_batches = {f"input {index}": batch for index, batch in enumerate(batches)}
        self._run_recorder.record_inputs(EVALUATION, 0, named_batches)

    def record_loss(self, loss: Any, value: float | None, location: Location = None) -> None:
        """Record that the program differentiates `loss`, whose value is needed only if observed."""
        # One backward pass may serve several optimizers, so its record lasts until the next.
        if self._loss_position != self.position:
            self._losses, self._loss_sources, self._loss_position = [], set(), self.position
        self._losses.append((value, location or locations.get_user_location()))
        tag = self.provenance.get_tag(loss)
        self._loss_sources.update(tag.sources if tag else (), self.collected_sources or ())

    def run_step(self, step: OptimizerStep) -> Any:
        """Record one call of an optimizer, and perform it if it is observed."""
        with self.suspend():
            state = self._get_optimizer_state(step)
            sources = sorted(self._loss_sources, key=lambda source: source.serial_number)
            calls = [source.value for source in sources if source.type == "call"]
            self._training_sites.update(call.site for call in calls)
            batches = [source.value for source in sources if source.type == "input"]
            named_batches = {f"input {index}": batch for index, batch in enumerate(batches)}
            self._run_recorder.record_inputs(state.index, state.step_count, named_batches)
            for name, value in (("position", self.position), ("learning_rate", step.learning_rate)):
                self._run_recorder.record_value(state.index, name, state.step_count, value)

            result = None
            if self.is_observed and not any(call.is_cached for call in calls):
                for call in calls:
                    self.variables.add_variables(call.framework.list_variables(call.model))
                result = self._observe_step(step, state, sources)
            else:
                step.skip()
            state.step_count += 1
            self.position += 1
            return result

    def _get_optimizer_state(self, step: OptimizerStep) -> _OptimizerState:
        if id(step.optimizer) not in self._optimizers:
            index = len(self._optimizers)
            self._optimizers[id(step.optimizer)] = _OptimizerState(step.optimizer, index)
            fields = {"type": type(step.optimizer).__name__, "location": step.location}
            self._event_log.write_event(
                rewrite_optimizer=fields | {"step_location": locations.get_user_location()}
            )
        return self._optimizers[id(step.optimizer)]

    def _observe_step(
        self, step: OptimizerStep, state: _OptimizerState, sources: list[Source]
    ) -> Any:
        pairs = step.get_gradients()
        indices = self.variables.add_variables(variable for variable, _ in pairs)
        losses = [value for value, _ in self._losses if value is not None]
        header = {
            "optimizer": state.index,
            "step_index": state.step_count,
            "loss": sum(losses) + step.get_penalty() if losses else None,
            "loss_location": self._losses[-1][1] if self._losses else None,
            "gradient_scale": self.gradient_scale,
        }
        before = self.variables.read_values()
        header["is_enlarged"] = state.ordinary_values is not None
        result = step.skip() if header["is_enlarged"] else step.apply()
        values = {
            "before": before,
            "gradient": {index: pair[1] for index, pair in zip(indices, pairs)},
            "after": self.variables.read_values(indices),
        }
        state.is_frozen |= self.gradient_scale != 1
        header["is_reverted"] = state.is_frozen
        if state.is_frozen:
            next_values = state.ordinary_values or {index: before[index] for index in indices}
            state.ordinary_values = None
            if self.position + 1 in self._schedule["enlarged"]:
                state.ordinary_values = next_values
                next_values = self.variables.enlarge_hidden_layers(next_values)
            self.variables.write_values(next_values)
        elif state.step_count == 0:
            values["perturbed"] = self.variables.add_noise(values["after"])
            self.variables.write_values(values["perturbed"])
        self._write_record(STEP_FILE % self.position, header, values, sources)
        return result

    def _run_model(self, run: Callable[[], Any]) -> tuple[Any, set[Source]]:
        self._is_in_model = True
        try:
            with self.collect_sources() as draws:
                return run(), draws
        finally:
            self._is_in_model = False

    def _run_without_effects(self, call: ModelCall, run: Callable[[], Any]) -> Any:
        """Return `run()`, and undo what it does to the model's moving averages."""
        if not call.is_training:
            return run()
        with self.suspend():
            variables = call.framework.list_variables(call.model)
            values = [np.array(variable.read()) for variable in variables]
        try:
            return run()
        finally:
            with self.suspend():
                for variable, value in zip(variables, values):
                    variable.write(value)

    def _record_evaluation(self, call: ModelCall, tag: Tag, is_recording: bool) -> None:
        """Record a call that may be an evaluation. It is none if a loss turns out to use it."""
        if not self.position:
            return
        framework = call.framework
        with self.suspend():
            if not (is_recording and call.is_training):
                tags = map(self.provenance.get_tag, call.list_tensors())
                self.record_evaluation_inputs(
                    framework.to_numpy(tensor)
                    for tensor, input_tag in zip(call.list_tensors(), tags)
                    if len(tensor.shape) and not (input_tag and input_tag.is_derived)
                )
            if call.site in self._evaluation_sites:
                return
            indices = self.variables.find_indices(framework.list_variables(call.model))
            if indices is None or len(self._evaluation_sites) >= _MAX_EVALUATION_SITES:
                return
            self._evaluation_sites.append(call.site)
            sample = call.truncate_rows()
            values = self.variables.read_values(indices)
        try:
            outputs, draws = self._run_without_effects(sample, lambda: self._run_model(sample.run))
        except Exception:
            sample = call  # The model needs the whole batch.
            outputs, draws = self._run_without_effects(sample, lambda: self._run_model(sample.run))
        with self.suspend():
            inputs = [
                Source("input", framework.to_numpy(tensor), 0) for tensor in sample.list_tensors()
            ]
            tensors = filter(framework.is_tensor, iterate_leaves(outputs))
            self._write_record(
                EVALUATION_FILE % (len(self._evaluation_sites) - 1),
                {"location": call.location, "is_training": call.is_training},
                {"before": values, "output": dict(enumerate(map(framework.to_numpy, tensors)))},
                inputs + sorted(draws, key=lambda source: source.serial_number),
            )

    def _write_record(
        self,
        file_name: str,
        header: dict[str, Any],
        values: dict[str, dict[int, np.ndarray]],
        sources: list[Source],
    ) -> None:
        sources = [source for source in sources if source.type != "call"]
        values["source"] = {index: source.value for index, source in enumerate(sources)}
        values["actual"] = {
            index: source.actual_value
            for index, source in enumerate(sources)
            if source.actual_value is not None
        }
        header["sources"] = [
            {"type": source.type, "location": source.location} for source in sources
        ]
        arrays = {
            f"{group}/{index}": array
            for group, arrays_by_index in values.items()
            for index, array in arrays_by_index.items()
        }
        write_array_file(self._event_log.get_path(file_name), header, arrays)

    def _finish(self) -> None:
        if os.getpid() != self._process_id:
            return
        self._run_recorder.close()
        self._event_log.write_event(
            totals={
                "step_counts": [state.step_count for state in self._optimizers.values()],
                "variables": self.variables.describe_variables(),
                "evaluations": [
                    index
                    for index, site in enumerate(self._evaluation_sites)
                    if site not in self._training_sites
                ],
            }
        )
