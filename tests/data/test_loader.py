import hashlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recorder.subjects import RECORDED

from tf1_mnist import InputError
from tf1_mnist.data import DataSet, Era, read_data_sets


def load_recording(era):
    return json.loads((RECORDED / f"loader-{era.value}.json").read_text())


def create_numbered_dataset(count, era, seed):
    """Create a dataset whose every image holds its label."""
    rows = np.arange(count, dtype=np.uint8)
    return DataSet(rows.reshape(-1, 1, 1, 1), rows, dtype=np.uint8, seed=seed, era=era)


@pytest.mark.parametrize("era", Era)
def test_batch_order_matches_real_tensorflow_across_epochs(era):
    real = load_recording(era)
    for case in real["small"]:
        rows = create_numbered_dataset(case["examples"], era, real["seed"])
        assert [rows.next_batch(len(batch))[1].tolist() for batch in case["batches"]] == case[
            "batches"
        ]
        assert rows.epochs_completed == case["epochs"]


@pytest.mark.parametrize("era", Era)
def test_mnist_batches_match_real_tensorflow_byte_for_byte(era):
    real = load_recording(era)
    mnist, drawn = read_data_sets(one_hot=True, seed=real["seed"], era=era), hashlib.sha256()
    for _ in range(real["mnist"]["steps"]):
        for split in mnist:
            for array in split.next_batch(real["mnist"]["batch_size"]):
                drawn.update(array.tobytes())
    assert drawn.hexdigest() == real["mnist"]["sha256"]


def test_shapes_and_label_match_the_notebook():
    mnist = read_data_sets(one_hot=True)
    assert [split.images.shape for split in mnist] == [(55000, 784), (5000, 784), (10000, 784)]
    assert [split.labels.shape for split in mnist] == [(55000, 10), (5000, 10), (10000, 10)]
    assert mnist.train.labels[1].tolist() == [0, 0, 0, 1, 0, 0, 0, 0, 0, 0]


def test_uint8_images_and_integer_labels_are_unchanged(small_data_directory, small_arrays):
    mnist = read_data_sets(small_data_directory, dtype=np.uint8, reshape=False, validation_size=0)
    assert np.array_equal(mnist.train.images, small_arrays[0][..., None])
    assert np.array_equal(mnist.train.next_batch(7, shuffle=False)[1], small_arrays[1][:7])
    assert mnist.validation.num_examples == 0


def test_fake_data_has_the_batch_shape():
    images, labels = read_data_sets(fake_data=True, one_hot=True).train.next_batch(
        2, fake_data=True
    )
    assert (np.shape(images), labels) == ((2, 784), [[1] + [0] * 9] * 2)


def test_invalid_arguments_are_rejected(small_data_directory):
    with pytest.raises(InputError, match="validation_size"):
        read_data_sets(small_data_directory)
    with pytest.raises(InputError, match="Nothing is downloaded"):
        read_data_sets(source_url="https://example.org/fashion/")


def test_shuffling_does_not_use_the_global_generator():
    before = np.random.get_state()[1].copy()
    create_numbered_dataset(9, Era.LATE, seed=3).next_batch(4)
    assert np.array_equal(np.random.get_state()[1], before)


@settings(derandomize=True, deadline=None, database=None)
@given(st.sampled_from(Era), st.integers(1, 60), st.integers(0, 2**32 - 1), st.data())
def test_batches_keep_pairs_and_repeat_no_row_within_an_epoch(era, count, seed, draw):
    size = draw.draw(st.integers(1, count))
    rows = create_numbered_dataset(count, era, seed)
    batches = [rows.next_batch(size) for _ in range(3 * count)]
    assert all(np.array_equal(images.ravel(), labels) for images, labels in batches)
    drawn = np.concatenate([labels for _, labels in batches])
    assert len(drawn) == 3 * count * size
    epoch = count if era is Era.LATE else count - count % size
    for start in range(0, len(drawn) - epoch + 1, epoch):
        assert len(set(drawn[start : start + epoch])) == epoch


def test_kept_or_modified_batches_behave_as_views():
    rows = create_numbered_dataset(6, Era.LATE, seed=1)
    kept = [rows.next_batch(6) for _ in range(6)]
    assert all(np.array_equal(images.ravel(), labels) for images, labels in kept)
    del kept
    for _ in range(6):
        rows.next_batch(3)
        rows.next_batch(3)[0][:] += 1
    assert (rows.images.ravel() - rows.labels).sum() == 6 * 3
