"""Both engines against what real TensorFlow 1 recorded."""

import fidelity
import numpy as np
import pytest
from recorder import traces

from tf1_mnist import TUTORIALS
from tf1_mnist.training import ENGINES

every_tutorial = pytest.mark.parametrize("tutorial", TUTORIALS.values(), ids=TUTORIALS)
every_engine = pytest.mark.parametrize("engine_class", ENGINES.values(), ids=ENGINES)


@every_tutorial
@every_engine
def test_every_step_matches_the_trace(tutorial, engine_class, examples):
    assert fidelity.find_trace_mismatches(tutorial, examples, engine_class) == []


@every_tutorial
@every_engine
def test_one_chunk_matches_the_trace(tutorial, engine_class, examples):
    with engine_class(tutorial, tutorial.settings, examples, seed=0) as engine:
        costs = engine.train_steps(fidelity.start_trace(engine)["rows"])
    stored = traces.load_recorded_trace(tutorial.name)
    quantity = "logged_cost" if tutorial.name.startswith("logreg") else "loss"
    assert np.all(
        np.abs(costs / stored[quantity] - 1) <= traces.compute_step_tolerances(stored, quantity)
    )


@every_tutorial
def test_every_batch_of_a_full_run_matches(tutorial, dataset):
    assert fidelity.find_batch_mismatches(tutorial, dataset) == []


@every_tutorial
def test_initial_weights_match(tutorial, examples):
    assert fidelity.find_initializer_mismatches(tutorial, examples) == []
