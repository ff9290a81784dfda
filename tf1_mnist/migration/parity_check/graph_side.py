"""The TensorFlow 1 side of a parity check. It runs a copy, so the user's session is unchanged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from tf1_mnist.migration.graph_copy import Feeds, GraphCopy
from tf1_mnist.migration.ir.saved_graph import Values
from tf1_mnist.migration.parity_check.results import Mode


class Batch(NamedTuple):
    """The data of one training step."""

    inputs: np.ndarray
    labels: np.ndarray | None = None
    feeds: Feeds = MappingProxyType({})
    """What else the graph is fed when it trains on this batch, such as a learning rate."""

    def take_examples(self, example_count: int) -> "Batch":
        """Return the first `example_count` examples, of the per-example feeds too."""

        def slice_value(value: Any) -> Any:
            is_per_example = np.shape(value)[:1] == (len(self.inputs),)
            return value[:example_count] if is_per_example else value

        feeds = {name: slice_value(value) for name, value in self.feeds.items()}
        return Batch(slice_value(self.inputs), slice_value(self.labels), feeds)


@dataclass(frozen=True)
class GraphSignature:
    """The names of a graph's variables, tensors and ops. What is omitted is not compared."""

    weights: Sequence[str]
    trainable: Sequence[str]
    inputs: str
    logits: str
    modes: Mapping[Mode, Feeds]
    """The feeds that select each mode that is compared."""
    labels: str | None = None
    loss: str | None = None
    gradients: Mapping[str, str] = field(default_factory=dict)
    """The gradient tensor of each variable."""
    train_ops: Sequence[str] = ()


@dataclass(frozen=True)
class GraphSide:
    """Evaluates a graph at given weights."""

    copy: GraphCopy
    signature: GraphSignature

    def read_weights(self) -> dict[str, np.ndarray]:
        """Return the current values of the signature's weights."""
        return self.copy.read_variables(self.signature.weights)

    def compute_logits(self, weights: Values, batch: Batch, mode: Mode) -> np.ndarray:
        """Return the logits in `mode`."""
        return self._run_graph(self.signature.logits, weights, batch, mode)

    def compute_loss(self, weights: Values, batch: Batch) -> np.ndarray:
        """Return the sum of the loss tensor, which is what an optimizer minimizes."""
        return np.sum(self._run_graph(self.signature.loss, weights, batch))

    def compute_gradients(self, weights: Values, batch: Batch) -> dict[str, np.ndarray]:
        """Return each weight's gradient, with zeros if the loss does not depend on it."""
        gradients = self._run_graph(dict(self.signature.gradients), weights, batch)
        return {name: gradients.get(name, np.zeros_like(value)) for name, value in weights.items()}

    def run_step(self, weights: Values, batch: Batch, gradients: Values) -> dict[str, np.ndarray]:
        """Run the training ops with `gradients` fed, and return the new weights."""
        gradient_feeds = {
            tensor: gradients[name] for name, tensor in self.signature.gradients.items()
        }
        batch = batch._replace(feeds={**batch.feeds, **gradient_feeds})
        self._run_graph(list(self.signature.train_ops), weights, batch)
        return self.read_weights()

    def _run_graph(
        self, fetches: Any, weights: Values, batch: Batch, mode: Mode = Mode.TRAINING
    ) -> Any:
        feeds = dict(self.signature.modes[mode])
        if mode is Mode.TRAINING:
            feeds.update(batch.feeds)
        if self.signature.labels and batch.labels is not None:
            feeds[self.signature.labels] = batch.labels
        feeds[self.signature.inputs] = batch.inputs
        self.copy.load_variables(weights)
        return self.copy.run(fetches, feeds)
