"""Describes a program's data so that train.py can load it, and how `fit` should deal it."""

import math
from dataclasses import dataclass

import numpy as np

from tf1_mnist.errors import InputError
from tf1_mnist.migration.programs.digits import SIDE, TRAINING_IMAGES, Digits, all_digits
from tf1_mnist.migration.programs.literals import rounded
from tf1_mnist.migration.programs.training_step import TrainingStep

CLASSES = 10
_ROUND_SIZE = 1000


@dataclass(frozen=True)
class Dataset:
    file: str
    arrays: dict[str, np.ndarray]
    """x_train and y_train and, if there are any, x_test and y_test."""
    rows: str
    """The slice of those that the program trains on, if not all."""
    size: int
    preparation: list[str]
    """Statements that turn `images` and `labels` into what the program feeds."""
    places: np.ndarray
    """Where each of the captured examples stands among the `size`."""
    shuffled: bool
    has_classes: bool

    @property
    def has_test(self) -> bool:
        return "x_test" in self.arrays


def dataset_of(step: TrainingStep) -> Dataset:
    examples = step.capture.examples
    images = examples[step.inputs.name]
    labels = None if step.labels is None else examples[step.labels.name]
    if isinstance(images, Digits):
        if encoding := _encoding(images, labels):
            return _of_mnist(step, images, [*_scaling(images), encoding])
        images = images[:]
    if not step.capture.complete and step.capture.draws < 2 * len(images):
        raise InputError(
            f"Its first {len(images):,} examples are not plain MNIST, and were still not repeating "
            "when time ran out. If it makes them up, by noise, augmentation or an attack, migrate "
            "it without that. Otherwise give a longer --timeout."
        )
    arrays = {"x_train": images, "y_train": images if labels is None else labels[:]}
    evaluated = step.capture.evaluated
    if len(evaluated.get(step.inputs.name, ())):
        targets = evaluated[(step.inputs if step.labels is None else step.labels).name]
        arrays |= {"x_test": evaluated[step.inputs.name], "y_test": targets}
    targets = arrays["y_train"]
    one_hot = targets.ndim == 2 and np.isin(targets, (0, 1)).all() and (targets.sum(1) == 1).all()
    classes = bool(one_hot or (targets.ndim == 1 and targets.dtype.kind in "iu"))
    size = len(images)
    return Dataset("data.npz", arrays, "", size, [], np.arange(size), _reshuffles(step), classes)


def _of_mnist(step: TrainingStep, found: Digits, preparation: list[str]) -> Dataset:
    images, labels = all_digits()
    test = np.arange(TRAINING_IMAGES, len(images))
    if span := _span(found.rows, step.capture.draws):
        file, train, places = "mnist.npz", np.arange(TRAINING_IMAGES), found.rows - span.start
        rows = f"[{span.start}:{span.stop}]".replace("[0:", "[:")
        rows, size = rows.replace(f":{TRAINING_IMAGES}]", ":]").replace("[:]", ""), len(span)
        shuffled = not (step.capture.in_order and (np.diff(found.rows) > 0).all())
    else:
        file, train, places = "data.npz", found.rows, np.arange(len(found))
        rows, size, shuffled = "", len(found), _reshuffles(step)
        if np.isin(test, train).any():
            test = np.setdiff1d(np.arange(len(images)), train)
        test = test[np.isin(labels[test], labels[train])]
    arrays = {"x_train": images[train], "y_train": labels[train]}
    if len(test):
        arrays |= {"x_test": images[test], "y_test": labels[test]}
    has_classes = not preparation[-1].startswith("labels = images")
    return Dataset(file, arrays, rows, size, preparation, places, shuffled, has_classes)


def _reshuffles(step: TrainingStep) -> bool:
    """After a single pass, nothing shows that the order was meant to stay."""
    distinct = len(step.capture.examples[step.inputs.name])
    return not (step.capture.in_order and step.capture.draws >= 2 * distinct)


def _span(rows: np.ndarray, draws: int) -> range | None:
    """The stretch of MNIST's training set that these rows are all of, or a fair sample of."""
    start, stop = int(rows.min()), int(rows.max()) + 1
    if stop > TRAINING_IMAGES:
        return None
    if len(rows) < stop - start:
        start, stop = start - start % _ROUND_SIZE, stop + -stop % _ROUND_SIZE
    # Drawing with replacement, the least thorough way, meets this many.
    expected = (stop - start) * -math.expm1(-draws / (stop - start))
    has_all_digits = len(set(all_digits()[1][rows])) == CLASSES
    return range(start, stop) if len(rows) > 0.95 * expected and has_all_digits else None


def _scaling(found: Digits) -> list[str]:
    lines = []
    if found.padding:
        pad = f"({found.padding}, {found.padding})"
        lines.append(f"images = np.pad(images, ((0, 0), {pad}, {pad}))")
    side = SIDE + 2 * found.padding
    shape = ", ".join(map(str, (-1, *found.shape)))
    text = "images" + f".reshape({shape})" * (found.shape != (side, side)) + '.astype("float32")'
    width = found.white - found.black
    divisor, offset = rounded(255 / width, 3e-7 * 255 / width), rounded(found.black, 3e-7 * width)
    text += f" / {divisor:.8g}" * (divisor != 1)
    text += f" {'-' if offset < 0 else '+'} {abs(offset):.8g}" * (offset != 0)
    return [*lines, f"images = {text}"]


def _encoding(images: Digits, labels: np.ndarray | Digits | None) -> str | None:
    """The statement that makes these labels from the digits, if there is one."""
    if labels is None:
        return "labels = images"
    if isinstance(labels, Digits):
        same = np.array_equal(images.rows, labels.rows) and np.array_equal(images[:9], labels[:9])
        return "labels = images" if same else None
    digits = all_digits()[1][images.rows]
    if np.array_equal(labels, digits):
        return 'labels = labels.astype("int32")'
    if np.array_equal(labels, digits[:, None]):
        return 'labels = labels.reshape(-1, 1).astype("int32")'
    if np.array_equal(labels, np.eye(CLASSES)[digits]):
        return f"labels = keras.utils.to_categorical(labels, {CLASSES})"
    return None
