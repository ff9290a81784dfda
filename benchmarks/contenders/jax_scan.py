"""JAX: `jit` over `scan`, with resident data and donated state."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import workload
from jax import Array
from step_timer import StepTimer

LEARNING_RATE = workload.settings.learning_rate


def apply_dense_net(params: list[Array], x: Array) -> Array:
    for weights, bias in zip(params[::2], params[1::2], strict=True):
        logits = x @ weights + bias
        x = jax.nn.relu(logits)
    return logits


def apply_lstm(params: list[Array], x: Array) -> Array:
    kernel, bias, gamma, beta, weights, offset = params

    def apply_cell(
        state: tuple[Array, Array], from_input: Array
    ) -> tuple[tuple[Array, Array], None]:
        i, j, f, o = jnp.split(from_input + state[1] @ kernel[28:], 4, axis=1)
        c = jax.nn.sigmoid(f + 1) * state[0] + jax.nn.sigmoid(i) * jnp.tanh(j)
        return (c, jax.nn.sigmoid(o) * jnp.tanh(c)), None

    zeros = jnp.zeros((len(x), len(gamma)))
    (_, h), _ = jax.lax.scan(apply_cell, (zeros, zeros), x.swapaxes(0, 1) @ kernel[:28] + bias)
    return (gamma * h / np.sqrt(1.001) + beta) @ weights + offset


def initialize_lstm_weights(units: int) -> list[Array]:
    key, initializers = jax.random.key(0), jax.nn.initializers
    kernel = initializers.glorot_uniform()(key, (28 + units, 4 * units))
    head = initializers.orthogonal()(key, (units, 10)), jnp.zeros(10)
    return [kernel, jnp.zeros(4 * units), jnp.ones(units), jnp.zeros(units), *head]


apply_network = apply_lstm if workload.name == "lstm" else apply_dense_net


def compute_loss(params: list[Array], x: Array, y: Array) -> Array:
    return -jnp.mean(
        jnp.sum(jax.nn.one_hot(y, 10) * jax.nn.log_softmax(apply_network(params, x)), axis=1)
    )


@partial(jax.jit, donate_argnums=0)
def scan_steps(state: tuple, images: Array, labels: Array, batches: Array) -> tuple[tuple, Array]:
    def train_step(state: tuple, rows: Array) -> tuple[tuple, Array]:
        (params, m, v, t), x, y = state, images[rows], labels[rows]
        cost, grads = jax.value_and_grad(compute_loss)(params, x, y)
        if workload.name == "logreg":
            params = jax.tree.map(lambda p, g: p - LEARNING_RATE * g, params, grads)
            return (params, m, v, t), compute_loss(params, x, y)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, grads)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, grads)
        rate = LEARNING_RATE * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        params = jax.tree.map(lambda p, m, v: p - rate * m / (jnp.sqrt(v) + 1e-8), params, m, v)
        return (params, m, v, t + 1), cost

    return jax.lax.scan(train_step, state, batches)


images = jnp.asarray(workload.get_pixels(workload.train))
labels = jnp.asarray(workload.train.labels)
timer = StepTimer()
is_lstm = workload.name == "lstm"
initial_params = (
    initialize_lstm_weights(*workload.settings.hidden)
    if is_lstm
    else workload.initialize_dense_weights()
)
first_moments = jax.tree.map(jnp.zeros_like, initial_params)
second_moments = jax.tree.map(jnp.zeros_like, initial_params)
state = (initial_params, first_moments, second_moments, jnp.float32(1))


def take_steps(batches: np.ndarray) -> np.ndarray:
    global state
    state, costs = scan_steps(state, images, labels, batches)
    return np.asarray(costs)


workload.run_training(timer, take_steps, lambda x: jax.jit(apply_network)(state[0], x))
