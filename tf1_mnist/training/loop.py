"""The training loop that drives both engines."""

import contextlib
import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tf1_mnist import training, tutorials
from tf1_mnist.errors import DivergedError
from tf1_mnist.tf_compat.imports import tf
from tf1_mnist.training import schedule
from tf1_mnist.training.graph_copy import find_required_ops
from tf1_mnist.training.history import History, LogLine
from tf1_mnist.training.jobs import Job
from tf1_mnist.training.run_directory import RunDirectory
from tf1_mnist.training.schedule import Examples, StepChunk
from tf1_mnist.training.session import SessionEngine
from tf1_mnist.training.step_analysis import (
    find_python_state,
    find_stateful_op,
    get_step_dependencies,
    has_mutable_container,
)

_logger = logging.getLogger(__name__)


class Progress(NamedTuple):
    """The argument of an `on_progress` callback."""

    job: Job
    steps_done: int
    total_steps: int | None
    """`None` while the job is queued."""
    line: str | None
    """The log line that the script prints at this step, if any."""


OnProgress = Callable[[Progress], None]


class TrainedModel(NamedTuple):
    """What remains of an engine after training."""

    weights: dict[str, np.ndarray]
    test_logits: np.ndarray
    test_accuracy: float
    fallback_reason: str | None


def train_model(
    job: Job,
    train_set: Examples,
    test_set: Examples,
    history: History,
    on_progress: OnProgress,
    directory: RunDirectory | None,
) -> TrainedModel:
    """Train a job's remaining steps, and evaluate the model.

    Args:
        job: The tutorial, settings, seed and engine.
        train_set: The training examples.
        test_set: The test examples.
        history: The steps done so far. It is updated in place.
        on_progress: Called after each chunk of steps.
        directory: Where checkpoints and events are written, if anywhere.

    Raises:
        DivergedError: If the loss or the logits are not finite.
    """
    port, sizes = tutorials.get_port(job.name), (len(train_set.labels), len(test_set.labels))
    total_steps = job.settings.count_steps(len(train_set.labels))
    for line in history.lines:
        on_progress(Progress(job, line.steps_done, total_steps, line.text))
    on_progress(Progress(job, history.steps_done, total_steps, None))

    engine_class = training.get_engine_class(job.engine)
    with engine_class(port, job.settings, train_set, job.seed) as engine:
        if history.steps_done and (state := _find_unsaved_state(engine)):
            _logger.warning(
                "Repeating steps 1 to %d to restore state that no checkpoint holds: %s.",
                history.steps_done,
                state,
            )
            settings, replayed = job.settings.apply_overrides(steps=history.steps_done), History()
            for chunk in schedule.iterate_step_chunks(port, settings, sizes, job.seed):
                _train_chunk(engine, chunk, replayed, test_set)

        start = history.steps_done
        recorder = directory.open_recorder(engine, history) if directory else None
        with recorder or contextlib.nullcontext() as record_chunk:
            for chunk in schedule.iterate_step_chunks(port, job.settings, sizes, job.seed, start):
                text = _train_chunk(engine, chunk, history, test_set)
                if record_chunk:
                    record_chunk()
                on_progress(Progress(job, chunk.steps_done, total_steps, text))
        logits, accuracy = engine.evaluate_test_set(test_set)
        if not np.isfinite(logits).all():
            raise _create_divergence_error(engine, total_steps)
        return TrainedModel(engine.get_weights(), logits, accuracy, engine.fallback_reason)


def _find_unsaved_state(engine: SessionEngine) -> str | None:
    """Describe state that training changes outside the variables, or return `None`."""
    script = engine.script
    if python_state := find_python_state(script.train_on):
        return python_state
    if engine.port.has_global_writes:
        return "a function of the script can assign global names"
    if engine.port.log and has_mutable_container(script.log_line):
        return "log_line uses a mutable container"
    dependencies = tf.nest.flatten(get_step_dependencies(script.train_on))
    fetches = [value for value in dependencies if isinstance(value, (tf.Tensor, tf.Operation))]
    if op_type := find_stateful_op(find_required_ops(fetches, ()), engine.graph):
        return f"the step has the stateful op {op_type}"
    return None


def _train_chunk(
    engine: SessionEngine, chunk: StepChunk, history: History, test_set: Examples
) -> str | None:
    """Train one chunk and append it to `history`. Return the log line that is due, if any."""
    port, train_set = engine.port, engine.examples
    if port.records_gradients:
        for name, gradient in engine.compute_gradients(
            train_set.select_rows(chunk.rows[0])
        ).items():
            norm = float(np.linalg.norm(gradient))
            history.gradient_norms[name] = max(norm, history.gradient_norms.get(name, 0.0))

    costs = engine.train_steps(chunk.rows).astype(np.float64)
    if not np.isfinite(costs).all():
        step = history.steps_done + int(np.isfinite(costs).argmin()) + 1
        raise _create_divergence_error(engine, step)
    history.steps_done = chunk.steps_done
    history.curve.append((chunk.steps_done, float(costs.mean())))
    if port.log is None:
        return None
    history.costs_since_line += costs.tolist()
    if not chunk.ends_in_log_line:
        return None

    if port.log_every:
        batches = train_set.select_rows(chunk.rows[-1]), test_set.select_rows(chunk.test_rows)
        text = engine.script.log_line(engine.session, *map(engine.convert_batch, batches))
    else:
        text = engine.script.log_line(len(history.lines), history.costs_since_line)
    history.lines.append(LogLine(chunk.steps_done, text, port.log.parse_metrics(text)))
    history.costs_since_line = []
    return text


def _create_divergence_error(engine: SessionEngine, step: int) -> DivergedError:
    cause = "a value overflowed float32"
    if any(op.type == "Log" for op in engine.graph.get_operations()):
        cause = "a probability rounded to 0, and the tutorial's loss takes its logarithm"
    return DivergedError(
        f"The loss turned NaN or infinite at step {step:,}: {cause}. Try a learning rate below "
        f"{engine.settings.learning_rate:g}, or smaller initial weights."
    )
