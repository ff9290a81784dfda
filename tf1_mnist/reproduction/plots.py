"""The report's plots. They do not use pyplot, so they need no display and change no settings."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import log_softmax

from tf1_mnist.data import MnistArrays
from tf1_mnist.data.idx import CLASS_COUNT, IMAGE_SIZE
from tf1_mnist.reproduction import prediction_intervals
from tf1_mnist.reproduction.runs import TrainingRun
from tf1_mnist.reproduction.tutorials import TUTORIALS

RUN_COLOR, CONTROL_COLOR, TF1_COLOR, AUTHOR_COLOR = "#0b6bcb", "#d1600a", "#b9c0c9", "#111111"
_FIGURE_SIZE = (5.0, 3.4)
_ERROR_IMAGE_COUNT = 12


def encode_data_uri(figure: Figure) -> str:
    """Encode `figure` as a PNG data URI."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=160)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def plot_learning_curve(
    runs: Sequence[TrainingRun], control_run: TrainingRun | None = None
) -> Figure:
    """Plot the costs of `runs`; for the original settings, with the author's and real TF1's."""
    first = runs[0]
    tutorial = TUTORIALS[first.job.name]
    if not (tutorial.log and len(first.lines) > 1):
        return _plot_mean_costs(runs, control_run)

    figure, axes = _create_axes("training steps", tutorial.log.cost_label)
    steps = [line.steps_done for line in first.lines]
    if first.is_original:
        tf1_costs = np.array(
            [run.costs for run in prediction_intervals.get_tf1_runs(tutorial.name)]
        )
        label = f"real TF1, range of {len(tf1_costs)} runs"
        axes.fill_between(
            steps, tf1_costs.min(0), tf1_costs.max(0), color=TF1_COLOR, linewidth=2, label=label
        )
        if tutorial.recorded.costs:
            axes.plot(
                steps, tutorial.recorded.costs, "o", color=AUTHOR_COLOR, ms=3.5, label="author"
            )
    for run in runs:
        label = "this run" if run is first else ""
        axes.plot(steps, run.costs, color=RUN_COLOR, linewidth=1.3, label=label)
    if 0 < 50 * min(first.costs) < max(first.costs):
        axes.set_yscale("log")
    axes.legend(frameon=False)
    return figure


def _plot_mean_costs(runs: Sequence[TrainingRun], control_run: TrainingRun | None) -> Figure:
    figure, axes = _create_axes("training steps", "mean cost since the last point")
    for run in runs:
        label = "this run" if run is runs[0] else ""
        axes.plot(*zip(*run.curve, strict=True), ".-", color=RUN_COLOR, linewidth=1.3, label=label)
    if control_run:
        label = "the same net from random weights"
        axes.plot(
            *zip(*control_run.curve, strict=True),
            ".-",
            color=CONTROL_COLOR,
            linewidth=1.3,
            label=label,
        )
    axes.axhline(
        np.log(CLASS_COUNT), color=AUTHOR_COLOR, ls=":", lw=1, label="ln 10, the cost of guessing"
    )
    # From zero, so that a net that learns nothing shows as flat.
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    axes.legend(frameon=False)
    return figure


def plot_log_difference(with_bias: TrainingRun, without_bias: TrainingRun) -> Figure:
    """Plot how far the costs of both logreg variants are from the notebook's log."""
    figure, axes = _create_axes("epoch", "cost minus the notebook's printed cost")
    recorded = np.array(TUTORIALS[with_bias.job.name].recorded.costs)
    epochs = np.arange(1, len(recorded) + 1)
    axes.plot(epochs, 0 * epochs, "o", color=AUTHOR_COLOR, ms=3.5, label="the notebook's log")
    axes.plot(
        epochs, without_bias.costs - recorded, color=RUN_COLOR, label="its model without the bias"
    )
    axes.plot(epochs, with_bias.costs - recorded, color=CONTROL_COLOR, label="its code as printed")
    axes.legend(frameon=False, loc="center right")
    return figure


def plot_gradient_norms(zeros: TrainingRun, random: TrainingRun) -> Figure:
    """Plot each variable's largest gradient norm, from zero and from random weights."""
    figure, axes = _create_axes("variable", "largest gradient norm in the run")
    positions = np.arange(len(zeros.gradient_norms))
    for run, shift, color, start in (
        (zeros, -0.2, RUN_COLOR, "zero"),
        (random, 0.2, CONTROL_COLOR, "random"),
    ):
        label = f"{start} weights: accuracy {run.test_accuracy:.2%}"
        norms = list(run.gradient_norms.values())
        axes.bar_label(
            axes.bar(positions + shift, norms, 0.4, color=color, label=label), fmt="%.2g"
        )
    axes.set_xticks(positions, list(zeros.gradient_norms))
    axes.margins(y=0.3)
    axes.legend(frameon=False)
    return figure


def plot_confusion_matrix(run: TrainingRun) -> Figure:
    """Plot the test set's confusion matrix."""
    figure, axes = _create_axes("predicted", "true")
    # The diagonal would dominate the color scale, so only errors are shaded.
    errors = run.confusion * (1 - np.eye(CLASS_COUNT))
    axes.imshow(errors, cmap="Oranges", vmax=1.6 * max(1, errors.max()), aspect="auto")
    for (true, predicted), count in np.ndenumerate(run.confusion):
        if count:
            axes.text(predicted, true, count, ha="center", va="center", fontsize=8)
    axes.set(xticks=range(CLASS_COUNT), yticks=range(CLASS_COUNT))
    return figure


def plot_sample_images(dataset: MnistArrays, count: int = 18) -> Figure:
    """Plot the first `count` test images with their labels."""
    titles = [str(label) for label in dataset.test_labels[:count]]
    return _plot_image_grid(dataset.test_images[:count], titles, columns=6, cmap="Greys")


def plot_weights(run: TrainingRun) -> Figure:
    """Plot each class's weights of a softmax regression as an image."""
    images = run.weights["W"].T.reshape(CLASS_COUNT, IMAGE_SIZE, IMAGE_SIZE)
    max_magnitude = np.abs(images).max()
    titles = [str(digit) for digit in range(CLASS_COUNT)]
    return _plot_image_grid(
        images, titles, columns=5, cmap="RdBu", vmin=-max_magnitude, vmax=max_magnitude
    )


def plot_worst_errors(run: TrainingRun, dataset: MnistArrays) -> Figure:
    """Plot the misclassified images whose true class has the lowest probability."""
    labels, predictions = dataset.test_labels, run.test_logits.argmax(axis=1)
    wrong = np.flatnonzero(predictions != labels)
    log_likelihoods = log_softmax(run.test_logits, axis=1)[wrong, labels[wrong]]
    rows = wrong[np.argsort(log_likelihoods, kind="stable")[:_ERROR_IMAGE_COUNT]]
    titles = [f"{labels[row]} read as {predictions[row]}" for row in rows]
    return _plot_image_grid(dataset.test_images[rows], titles, columns=4, cmap="Greys")


def _create_axes(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=_FIGURE_SIZE, layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _plot_image_grid(images: np.ndarray, titles: list[str], columns: int, **style: Any) -> Figure:
    figure = Figure(figsize=_FIGURE_SIZE)
    figure.subplots_adjust(left=0.01, right=0.99, bottom=0.01, top=0.92, wspace=0.08, hspace=0.35)
    for index, (image, title) in enumerate(zip(images, titles, strict=True), 1):
        axes = figure.add_subplot(-(-len(images) // columns), columns, index)
        axes.imshow(image, **style)
        axes.set_title(title, fontsize=10, pad=3)
        axes.set_axis_off()
    return figure
