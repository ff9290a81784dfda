"""Compares a port with what real TensorFlow 1 recorded."""

import hashlib
from collections import defaultdict
from dataclasses import replace

import numpy as np
from recorder import traces
from recorder.subjects import SUBJECTS

from tf1_mnist.reproduction import prediction_intervals
from tf1_mnist.training import schedule
from tf1_mnist.training.session import SessionEngine

# About 50 comparisons in all, so chance fails one of them less than once in 10,000.
STANDARD_ERRORS = 5


def edit_port(port, *changes):
    """Return the port with each (old, new) text replacement applied to its script."""
    source = port.source
    for old, new in changes:
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return replace(port, source=source)


def start_trace(engine):
    """Load the trace's initial weights into the engine, and return all of the trace's inputs."""
    inputs = traces.create_inputs(SUBJECTS[engine.port.name])
    engine.set_weights([inputs[f"weights_{i}"] for i in range(len(engine.variables))])
    return inputs


def record_trace(tutorial, examples, engine_class=SessionEngine):
    trace = defaultdict(list)
    with engine_class(tutorial, tutorial.settings, examples, seed=0) as engine:
        inputs = start_trace(engine)
        assert engine.fallback_reason is None
        for rows in inputs["rows"]:
            batch = examples.select_rows(rows)
            trace["logits"].append(
                engine.evaluate_fetches(engine.script.logits, batch)[: traces.LOGIT_ROWS]
            )
            trace["loss"].append(engine.evaluate_fetches(engine.script.cost, batch))
            gradients = engine.compute_gradients(batch).values()
            for i, gradient in enumerate(gradients):
                trace[f"gradient_{i}"].append(gradient.ravel()[inputs[f"entries_{i}"]])
            trace["gradient_norms"].append([np.linalg.norm(g.astype(float)) for g in gradients])
            (cost,) = engine.train_steps(rows[None])
            if tutorial.log_every:
                line = engine.script.log_line(engine.session, *[engine.convert_batch(batch)] * 2)
                cost = tutorial.log.parse_metrics(line)["cost"]
            trace["logged_cost"].append(cost)
    return {name: np.array(values) for name, values in trace.items()}


def find_trace_mismatches(tutorial, examples, engine_class=SessionEngine):
    actual = record_trace(tutorial, examples, engine_class)
    return traces.find_mismatches(traces.load_recorded_trace(tutorial.name), actual)


def find_batch_mismatches(tutorial, dataset):
    """Every batch of a full run, test batches too, against TF1's for the same seed."""
    train, test = schedule.split_dataset(dataset)
    sizes = len(train.labels), len(test.labels)
    mismatches = []
    for run in prediction_intervals.load_tf1_recordings()[tutorial.name]["runs"][:3]:
        digest = hashlib.sha256()
        for chunk in schedule.iterate_step_chunks(tutorial, tutorial.settings, sizes, run["seed"]):
            digest.update(train.labels[chunk.rows].tobytes())
            digest.update(test.labels[chunk.test_rows].tobytes())
        if digest.hexdigest() != run["batches_sha256"]:
            mismatches.append(f"other batches for seed {run['seed']}")
    return mismatches


def find_initializer_mismatches(tutorial, examples):
    """Each variable's mean and spread against TF1's own draw. Constants must be exact."""
    stored = traces.load_recorded_trace(tutorial.name)
    with SessionEngine(tutorial, tutorial.settings, examples, seed=0) as engine:
        weights = engine.get_weights().items()
    moments = zip(weights, stored["initial_mean"], stored["initial_std"], strict=True)
    return [
        name for (name, values), mean, std in moments if not is_same_distribution(values, mean, std)
    ]


def is_same_distribution(values, mean, std):
    # Standard errors of the difference between two samples of this size.
    max_error = STANDARD_ERRORS * std / np.sqrt(values.size)
    same_mean = abs(values.mean(dtype=float) - mean) <= max_error * np.sqrt(2)
    return same_mean and abs(values.std(dtype=float) - std) <= max_error
