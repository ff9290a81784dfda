import numpy as np
import pytest

from tf1_mnist.migration.programs.digits import find_digits

ROWS = np.random.RandomState(0).permutation(60_000)[:50]


@pytest.mark.parametrize(
    "prepare",
    [
        lambda x: x,
        lambda x: np.float32(x.reshape(-1, 784) / 255),
        lambda x: np.float32((x[..., None] / 255 - 0.1307) / 0.3081),
        lambda x: np.float32(np.pad(x, ((0, 0), (2, 2), (2, 2))) / 256),
    ],
)
def test_prepared_digits_are_traced_to_their_rows(dataset, prepare):
    prepared = prepare(dataset.train_images[ROWS])
    found = find_digits(prepared)
    assert np.array_equal(found.rows, ROWS)
    assert found[:] == pytest.approx(prepared, abs=1e-6)


@pytest.mark.parametrize(
    "prepare",
    [lambda x: x > 127, lambda x: x.transpose(0, 2, 1), lambda x: np.sqrt(x), lambda x: x[:, 0, 0]],
)
def test_other_images_are_not_taken_for_them(dataset, prepare):
    assert find_digits(np.float32(prepare(dataset.train_images[ROWS]))) is None
