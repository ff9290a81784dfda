"""The job that a contender runs. Usage: CONTENDER.py NAME OVERRIDES_AS_JSON."""

import json
import sys
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from step_timer import StepTimer

from tf1_mnist.data import load_dataset
from tf1_mnist.data.loader import scale_pixels
from tf1_mnist.training import schedule
from tf1_mnist.training.jobs import make_job
from tf1_mnist.tutorials import get_port

name, overrides = sys.argv[1], json.loads(sys.argv[2])
job = make_job(name, data=overrides.pop("data", None), overrides=overrides)
settings, dataset = job.settings, load_dataset(job.data)
train, test = schedule.split_dataset(dataset)


def get_pixels(examples: schedule.Examples) -> np.ndarray:
    """Return the images as floats, in the shape that the model takes."""
    images = scale_pixels(examples.images)
    return images if name == "lstm" else images.reshape(-1, 784)


def initialize_dense_weights() -> list[np.ndarray]:
    """Return alternating weights and biases, initialized as in logreg or deep-net."""
    rng, weights = np.random.default_rng(0), []
    for shape in pairwise((784, *(settings.hidden or ()), 10)):
        scales = (0, 0) if name == "logreg" else (1, 1)
        if settings.initializer == "he":
            scales = (np.sqrt(2 / shape[0]), 0)
        weights += [rng.normal(0, scales[0], shape), rng.normal(0, scales[1], shape[1:])]
    return [array.astype(np.float32) for array in weights]


def run_training(
    timer: StepTimer, take_steps: Callable[[np.ndarray], object], predict: Callable
) -> None:
    """Train on the tutorial's own batches, then print the timings and the test accuracy."""
    sizes = len(train.labels), len(test.labels)
    batches = np.concatenate(
        [chunk.rows for chunk in schedule.iterate_step_chunks(get_port(name), settings, sizes, 0)]
    )
    chunk_size = schedule.get_max_chunk_steps(settings)
    # Equal chunks, so that no peer compiles twice; that drops at most 49 steps.
    for step_count in range(chunk_size, len(batches) + 1, chunk_size):
        take_steps(batches[step_count - chunk_size : step_count])
        timer.record_progress(step_count)
    timer.print_metrics(np.mean(np.argmax(predict(get_pixels(test)), axis=1) == test.labels))
