"""`parity`: compares each port with its Keras 3 model."""

from collections.abc import Callable

import numpy as np

from tf1_mnist import tutorials
from tf1_mnist.data import load_dataset
from tf1_mnist.migration.ir.saved_graph import Values
from tf1_mnist.migration.keras3 import import_keras, import_keras_model
from tf1_mnist.migration.parity_check import DEFAULT_STEPS, Parity, WeightMap, check_parity
from tf1_mnist.migration.weights import lstm_weights_to_keras
from tf1_mnist.tf_compat.graphs import KerasModel
from tf1_mnist.training import schedule
from tf1_mnist.training.jobs import MAX_SEED
from tf1_mnist.training.session import SessionEngine
from tf1_mnist.tutorials.port import Port
from tf1_mnist.tutorials.settings import parse_integer

_MODEL_BUILDERS: dict[str, Callable[[], KerasModel]] = {
    "logreg": lambda: import_keras_model("logreg").build_model(),
    "logreg-as-recorded": lambda: import_keras_model("logreg").build_model(use_bias=False),
    "zero-init-mlp": lambda: import_keras_model("zero_init_mlp").build_model(),
    "deep-net": lambda: import_keras_model("deep_net").build_model(),
    "lstm": lambda: import_keras_model("lstm").build_model(),
}


def _map_lstm_weights(values: Values) -> list[np.ndarray]:
    kernel, bias, gamma, beta, mean, variance, *dense = values.values()
    return [*lstm_weights_to_keras(kernel, bias), mean, variance, gamma, beta, *dense]


# The other Keras models have their weights in the order of the port's variables.
_WEIGHT_MAPS: dict[str, WeightMap] = {"lstm": _map_lstm_weights}


def parity(*names: str, seed: int = 0) -> dict[str, Parity]:
    """Check that each tutorial's Keras 3 model computes and trains as its port does.

    Args:
        *names: The tutorials. By default, all.
        seed: The seed of the initial weights and of the batch order.

    Returns:
        The result of `check_parity`, by tutorial name.

    Raises:
        InputError: If a name or `seed` is invalid, or Keras 3 is unavailable.
    """
    ports = tutorials.select_ports(names)
    parse_integer("seed", seed, 0, MAX_SEED)
    import_keras()
    examples, _ = schedule.split_dataset(load_dataset())
    return {port.name: compare_port(port, examples, seed) for port in ports}


def compare_port(
    port: Port,
    examples: schedule.Examples,
    seed: int,
    keras_model: KerasModel | None = None,
    to_keras: WeightMap | None = None,
) -> Parity:
    """Run `check_parity` on a port.

    Args:
        port: The port.
        examples: The training set.
        seed: The seed of the initial weights and of the batch order.
        keras_model: Replaces the tutorial's Keras model.
        to_keras: Replaces the tutorial's weight mapping.
    """
    sizes = len(examples.labels), len(examples.labels)
    settings = port.settings.apply_overrides(steps=DEFAULT_STEPS)
    chunks = schedule.iterate_step_chunks(port, settings, sizes, seed)
    # With all cores, as Keras has, both sides round their matrix products alike.
    with SessionEngine(port, settings, examples, seed, all_cores=True) as engine:
        script, weights = engine.script, engine.get_weights().values()
        if not any(weight.any() for weight in weights):
            # From all zeros, the steps would leave most of a model unchecked.
            rng = np.random.RandomState(seed)
            engine.set_weights([rng.normal(0, 0.05, weight.shape) for weight in weights])
        return check_parity(
            engine.session,
            keras_model or _MODEL_BUILDERS[port.name](),
            (
                engine.convert_batch(examples.select_rows(rows))
                for chunk in chunks
                for rows in chunk.rows
            ),
            inputs=script.images,
            labels=script.labels,
            logits=script.logits,
            loss=script.cost,
            train_op=script.train_step,
            training=getattr(script, "training", None),
            to_keras=to_keras or _WEIGHT_MAPS.get(port.name),
        )
