"""The default engine: a port's graph in a private Session, and its `train_on` for each step."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from typing_extensions import Self

from tf1_mnist.data.loader import scale_pixels, to_one_hot
from tf1_mnist.tf_compat import imports
from tf1_mnist.tf_compat.imports import Session, Tensor, Variable, tf
from tf1_mnist.tolerances import MIN_TOLERANCE, compute_relative_error
from tf1_mnist.training.graph_copy import find_required_ops
from tf1_mnist.training.schedule import Examples
from tf1_mnist.training.script_data import create_script_data, make_read_only
from tf1_mnist.training.step_analysis import find_stateful_op
from tf1_mnist.tutorials import v1
from tf1_mnist.tutorials.port import Decorator, Port, Script
from tf1_mnist.tutorials.settings import Settings
from tf1_mnist.tutorials.training_loops import create_edit_error

_logger = logging.getLogger(__name__)

_EVALUATION_BATCH_SIZE = 1000
_PROBE_BATCH_SIZE = 10


class SessionEngine:
    """A newly initialized model. Use it in a `with` block, which closes its Session.

    Args:
        port: The script that defines the model.
        settings: The values that replace the script's constants.
        examples: The training set.
        seed: The graph-level random seed.
        all_cores: Whether ops use every core, which makes their rounding depend on the machine.

    Raises:
        InputError: If the script has an edit that the engine cannot apply.
    """

    def __init__(
        self, port: Port, settings: Settings, examples: Examples, seed: int, all_cores: bool = False
    ) -> None:
        port.check_trainable()
        self.port = port.apply_settings(settings, seed, len(examples.labels))
        self.settings, self.examples = settings, examples
        self.graph = tf.Graph()
        with imports.set_default_environment(*imports.THREADS_BY_SESSION), self.enter_graph():
            self.script = self._build_script()
            initializer = tf.global_variables_initializer()
            trainable = tf.trainable_variables()
            self._config = v1.fixed_threads(settings.batch_size)
            if all_cores:
                self._config.intra_op_parallelism_threads = 0
            fast_path = imports.import_quietly("tf1_mnist.tf_compat.fast_path")
            self.session = fast_path.create_fast_session(self._config)
        op_names = (variable.op.name for variable in trainable[len(port.variable_names) :])
        self.variables = dict(zip(chain(port.variable_names, op_names), trainable, strict=False))
        self.image_shape = [-1, *self.script.images.shape.as_list()[1:]]
        # TensorFlow 2.20 logs a process's first run.
        with imports.suppress_native_stderr():
            self.session.run(initializer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.session.close()

    @property
    def fallback_reason(self) -> str | None:
        """Why another engine trains as this one does, or `None` if it does not."""
        return None

    @contextlib.contextmanager
    def enter_graph(self) -> Iterator[None]:
        """Make the model's graph the default one, and suppress deprecation warnings."""
        with self.graph.as_default(), v1.quiet():
            yield

    def train_steps(self, rows: np.ndarray) -> np.ndarray:
        """Take one step for each batch, and return the costs that `train_on` returns.

        Args:
            rows: Indices into the training set, of shape (step count, batch size).
        """
        costs = []
        with self._reject_data_writes():
            for batch_rows in rows:
                # In the script a batch is a view, so a write would reach the later epochs.
                arrays = map(
                    make_read_only, self.convert_batch(self.examples.select_rows(batch_rows))
                )
                costs.append(self.script.train_on(self.session, *arrays))
        return np.array(costs)

    def convert_batch(self, batch: Examples) -> tuple[np.ndarray, np.ndarray]:
        """Convert `batch` to the values of the `images` and `labels` placeholders."""
        images = scale_pixels(batch.images).reshape(self.image_shape)
        return images, to_one_hot(batch.labels, np.float32)

    def evaluate_fetches(self, fetches: Any, batch: Examples) -> Any:
        """Run `fetches` on `batch`, feeding only the images and labels, as the script does."""
        return self.session.run(fetches, self._create_feed(batch))

    def evaluate_test_set(self, examples: Examples) -> tuple[np.ndarray, float]:
        """Return the script's `logits` and `accuracy` for `examples`.

        The script evaluates the test set as one batch. Smaller batches need less memory, and are
        used if they give the same results.
        """
        fetches = self.script.logits, self.script.accuracy
        if not self._has_stateful_op(fetches):
            starts = range(0, len(examples.labels), _EVALUATION_BATCH_SIZE)
            batches = [examples.select_rows(slice(i, i + _EVALUATION_BATCH_SIZE)) for i in starts]
            batch_logits, accuracies = zip(
                *(self.evaluate_fetches(fetches, batch) for batch in batches), strict=True
            )
            logits = np.concatenate(batch_logits)
            probe = self.evaluate_fetches(
                self.script.logits, examples.select_rows(slice(_PROBE_BATCH_SIZE))
            )
            is_per_example = compute_relative_error(logits[: len(probe)], probe) < MIN_TOLERANCE
            top_1_accuracy = float(np.mean(logits.argmax(axis=1) == examples.labels))
            accuracy = np.average(accuracies, weights=[len(values) for values in batch_logits])
            if is_per_example and abs(accuracy - top_1_accuracy) < MIN_TOLERANCE:
                return logits, top_1_accuracy
        _logger.debug("%s: evaluating the test set as one batch", self.port.path)
        logits, accuracy = self.evaluate_fetches(fetches, examples)
        return logits, float(accuracy)

    def compute_gradients(self, batch: Examples) -> dict[str, np.ndarray]:
        """Return the cost's gradient for each trainable variable, without affecting training."""
        feed = self._create_feed(batch)
        if hasattr(self.script, "training"):
            feed[self.script.training] = np.array(True)
        gradients = self._gradients
        if not self._is_cost_stateful:
            return self.session.run(gradients, feed)
        # A run in `self.session` would advance the random ops, and so change later dropout masks.
        variables = self.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
        with tf.Session(graph=self.graph, config=self._config) as session:
            load_variables(session, variables, self.session.run(variables))
            return session.run(gradients, feed)

    def get_weights(self) -> dict[str, np.ndarray]:
        """Return the value of each trainable variable."""
        return self.session.run(self.variables)

    def set_weights(self, values: Sequence[np.ndarray]) -> None:
        """Assign `values` to the trainable variables, in order."""
        load_variables(self.session, list(self.variables.values()), values)

    def _create_feed(self, batch: Examples) -> dict[Tensor, np.ndarray]:
        return dict(
            zip((self.script.images, self.script.labels), self.convert_batch(batch), strict=True)
        )

    def _has_stateful_op(self, fetches: Sequence[Tensor]) -> bool:
        return find_stateful_op(find_required_ops(fetches, ()), self.graph) is not None

    def _build_script(
        self, decorators: dict[str, Decorator] | None = None, **values: object
    ) -> Script:
        # Both engines need resource variables, even if the caller's process has disabled them.
        tf.get_variable_scope().set_use_resource(True)
        mnist = create_script_data(self.examples, self.port.path)
        with self._reject_data_writes():
            return self.port.build_graph({"mnist": mnist, **values}, decorators)

    @contextlib.contextmanager
    def _reject_data_writes(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            # NumPy has no exception type for a write to a read-only array.
            if "read-only" not in str(error):
                raise
            cause = "the script modifies the data in place (write `x = x / 2`, not `x /= 2`)"
            raise create_edit_error(self.port.path, cause) from None

    @cached_property
    def _is_cost_stateful(self) -> bool:
        return self._has_stateful_op([self.script.cost])

    @cached_property
    def _gradients(self) -> dict[str, Tensor]:
        variables = list(self.variables.values())
        with self.enter_graph():
            gradients = tf.gradients(self.script.cost, variables, unconnected_gradients="zero")
        return dict(zip(self.variables, gradients, strict=True))


def load_variables(
    session: Session, variables: Sequence[Variable], values: Sequence[np.ndarray]
) -> None:
    """Assign `values` to `variables` through their initializers, which adds no op to the graph."""
    initializers = [variable.initializer for variable in variables]
    inputs = (initializer.inputs[1] for initializer in initializers)
    session.run(initializers, dict(zip(inputs, values, strict=True)))
