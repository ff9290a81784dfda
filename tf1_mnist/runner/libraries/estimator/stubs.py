"""Stubs for the modules that Estimator imports and TensorFlow removed, for a single machine."""

from typing import Any

from tf1_mnist.runner.errors import REAL_TF1_HINT, UnsupportedError


class estimator_export:
    """A no-op in place of the decorator that recorded public names and deprecated them."""

    def __init__(self, *names: str, **options: object) -> None:
        pass

    def __call__(self, exported: object) -> object:
        return exported

    def export_constant(self, module: str, name: str) -> None:
        pass


def init_run_config(config: Any, tf_config: dict[str, Any]) -> None:
    """Initialize a config that has a distribution strategy.

    Raises:
        UnsupportedError: If `tf_config` or `config` describes a cluster.
    """
    if tf_config.get("cluster") or config._experimental_distribute:
        raise UnsupportedError(
            f"A distribution strategy over a cluster is not supported. "
            f"Use one machine, {REAL_TF1_HINT}"
        )
    config._distribute_coordinator_mode = None
    config._init_distributed_setting_from_environment_var(tf_config)


def should_run_distribute_coordinator(config: object) -> bool:
    """Return False: only a cluster needs a coordinator."""
    return False


def __getattr__(name: str) -> type:
    if name.endswith("Parameters"):  # The optimizers of TPU embeddings, which are only imported.
        return type(name, (), {})
    raise AttributeError(name)
