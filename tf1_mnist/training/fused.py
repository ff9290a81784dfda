"""Many steps for each `Session.run`: the port's own step, copied into a loop that XLA compiles."""

import functools
import logging
import operator
from collections.abc import Callable

import numpy as np

from tf1_mnist.data.idx import CLASS_COUNT, PIXEL_COUNT
from tf1_mnist.data.loader import PIXEL_SCALE
from tf1_mnist.errors import describe_cause
from tf1_mnist.tf_compat.imports import Tensor, Variable, quiet, suppress_native_stderr, tf
from tf1_mnist.tolerances import FUSED_STEP_TOLERANCE
from tf1_mnist.training import lstm_kernel, matmul
from tf1_mnist.training.graph_copy import CopyingSession
from tf1_mnist.training.schedule import get_max_chunk_steps
from tf1_mnist.training.session import SessionEngine, load_variables
from tf1_mnist.training.step_analysis import find_python_state, get_step_dependencies
from tf1_mnist.tutorials.port import Decorator, Script

_logger = logging.getLogger(__name__)

TrainFunction = Callable[[np.ndarray], np.ndarray]

# Compiling takes a second or two, which a shorter run does not recover.
_MIN_STEPS_TO_COMPILE = 1500
# A larger model's time is all arithmetic, and its verification step would take gigabytes.
_MAX_PARAMETER_COUNT = 10_000_000


class FusedEngine(SessionEngine):
    """Trains in an in-graph loop, and falls back to single steps if that could differ."""

    _fallback_reason: str | None = None

    @property
    def fallback_reason(self) -> str | None:
        """Why the steps are taken one by one, or `None` if they are fused."""
        return None if self._loop else self._fallback_reason

    def train_steps(self, rows: np.ndarray) -> np.ndarray:
        """Take one step for each batch of `rows`, and return the costs."""
        if self._loop and self._has_step_changed():
            self._record_fallback("a value that train_on reads changed during training")
            self._loop = None
        return self._loop(rows) if self._loop else super().train_steps(rows)

    def _has_step_changed(self) -> bool:
        """Detect a value that was traced into the loop, and that `log_line` has since rebound."""
        dependencies = get_step_dependencies(self.script.train_on)
        return not all(map(operator.is_, dependencies, self._traced_dependencies))

    def _record_fallback(self, reason: str) -> None:
        self._fallback_reason = reason
        _logger.warning("%s: falling back to the session engine: %s.", self.port.path, reason)

    @functools.cached_property
    def _loop(self) -> TrainFunction | None:
        parameter_count = sum(variable.shape.num_elements() for variable in self.variables.values())
        if parameter_count > _MAX_PARAMETER_COUNT:
            reason = f"the model has more than {_MAX_PARAMETER_COUNT:,} parameters"
        elif python_state := find_python_state(self.script.train_on):
            reason = python_state
        else:
            self._traced_dependencies = get_step_dependencies(self.script.train_on)
            try:
                with suppress_native_stderr():
                    loop = self._build_loop()
                    if self._verify_loop(loop):
                        return loop
                reason = "the fused step differs from the script's"
            except Exception as error:  # A fault of the step itself is raised again without it.
                reason = describe_cause(error)
        self._record_fallback(reason)
        return None

    def _build_loop(self) -> TrainFunction:
        shape = [get_max_chunk_steps(self.settings), self.settings.batch_size]
        total_steps = self.settings.count_steps(len(self.examples.labels))
        use_xla = total_steps >= _MIN_STEPS_TO_COMPILE
        script = self._build_training_script()
        multiply = matmul.multiply_matrices if use_xla else tf.matmul
        session = CopyingSession(script.images.graph, self.graph, multiply)

        @tf.function(jit_compile=use_xla, autograph=False)
        def take_steps(images: Tensor, labels: Tensor, step_count: Tensor) -> Tensor:
            def take_step(step: Tensor, costs: Tensor) -> tuple[Tensor, Tensor]:
                pixels = tf.cast(tf.gather(images, step), tf.float32) * PIXEL_SCALE
                one_hot = tf.one_hot(tf.gather(labels, step), CLASS_COUNT)
                cost = script.train_on(session, tf.reshape(pixels, self.image_shape), one_hot)
                return step + 1, costs.write(step, cost)

            costs = tf.TensorArray(tf.float32, size=shape[0], element_shape=[])
            _, costs = tf.while_loop(lambda step, _: step < step_count, take_step, (0, costs))
            return costs.stack()

        with self.enter_graph():
            images = self._create_data_variable(self.examples.images.reshape(-1, PIXEL_COUNT))
            labels = self._create_data_variable(self.examples.labels)
            batches, step_count = tf.placeholder(tf.int32, shape), tf.placeholder(tf.int32, [])
            costs = take_steps(tf.gather(images, batches), tf.gather(labels, batches), step_count)

        def run_loop(rows: np.ndarray) -> np.ndarray:
            # One shape for every chunk, so that XLA compiles once.
            padded = np.zeros(shape, np.int32)
            padded[: len(rows)] = rows
            return self.session.run(costs, {batches: padded, step_count: len(rows)})[: len(rows)]

        return run_loop

    def _build_training_script(self) -> Script:
        """Build the port again with a static batch size and training mode, as XLA needs."""
        shape = [self.settings.batch_size, *self.image_shape[1:]]
        decorators: dict[str, Decorator] = {}
        if lstm := self.port.lstm:
            decorators[lstm.function_name] = functools.partial(
                lstm_kernel.substitute_kernel,
                forget_bias=getattr(self.script, lstm.forget_bias_name, 1.0),
            )
        with tf.Graph().as_default(), quiet():
            images = tf.placeholder(tf.float32, shape)
            return self._build_script(decorators, images=images, training=tf.constant(True))

    def _create_data_variable(self, array: np.ndarray) -> Variable:
        """Create a variable that is fed once, so `array` is in neither graph nor checkpoint."""
        value = tf.placeholder(tf.uint8, array.shape)
        variable = tf.Variable(value, trainable=False, collections=[])
        self.session.run(variable.initializer, {value: array})
        return variable

    def _verify_loop(self, loop: TrainFunction) -> bool:
        """Compare one step with the script's, from random weights so that no gradient is zero."""
        variables = self.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
        saved_values = self.session.run(variables)
        rows, rng = np.arange(self.settings.batch_size)[None], np.random.default_rng(0)
        initial_values = self.session.run(
            {v.name: v.initializer.inputs[1] for v in variables if not v.trainable}
        )
        start_values = [
            rng.standard_normal(value.shape, np.float32) / max([1, *value.shape]) ** 0.5
            if variable.trainable
            else initial_values[variable.name]
            for variable, value in zip(variables, saved_values, strict=True)
        ]

        def run_step(train: TrainFunction) -> list[np.ndarray]:
            load_variables(self.session, variables, start_values)
            return [train(rows), *self.session.run(variables)]

        try:
            candidate, reference = run_step(loop), run_step(super().train_steps)
        finally:
            load_variables(self.session, variables, saved_values)
        return all(map(_is_same_update, [np.zeros(1), *start_values], candidate, reference))


def _is_same_update(start: np.ndarray, candidate: np.ndarray, reference: np.ndarray) -> bool:
    rounding = np.finfo(np.float32).eps * np.abs(start).sum()
    update_norm = np.abs(reference - start).sum()
    return np.abs(candidate - reference).sum() <= FUSED_STEP_TOLERANCE * update_norm + rounding
