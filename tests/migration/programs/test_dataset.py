from types import SimpleNamespace

import numpy as np
import pytest

from tf1_mnist import InputError
from tf1_mnist.migration.programs.dataset import dataset_of


def step_that_saw(draws, complete):
    """A program with 100 examples of its own, of which it drew so many."""
    examples = {"x": np.random.RandomState(0).rand(100, 4), "y": np.arange(100) % 10}
    capture = SimpleNamespace(
        examples=examples, evaluated={}, draws=draws, complete=complete, in_order=False
    )
    return SimpleNamespace(
        capture=capture, inputs=SimpleNamespace(name="x"), labels=SimpleNamespace(name="y")
    )


@pytest.mark.parametrize("draws, complete", [(100, True), (200, False)])
def test_examples_are_kept_once_all_of_them_have_been_seen(draws, complete):
    assert dataset_of(step_that_saw(draws, complete)).size == 100


def test_the_start_of_what_may_be_an_endless_stream_is_not_taken_for_the_data():
    with pytest.raises(InputError, match="still not repeating"):
        dataset_of(step_that_saw(100, complete=False))
