"""The settings that select between the behaviors of different TensorFlow versions."""

from collections.abc import Callable
from dataclasses import dataclass

from tf1_mnist.data import Era


@dataclass(frozen=True)
class Settings:
    """The TensorFlow version that the running program targets.

    Attributes:
        era: `Era.EARLY` for up to 1.0. It determines the loader's batch order, and whether a
            recurrent cell or its variable scope owns the cell's weights.
        before_1_0: Whether the program is known to target 0.x, whose default initializer,
            integer division and argument order differed.
        read_step_count_first: Whether Keras 2.2.4's Adam reads its step counter before it
            increments it, as the other optimizers do.
    """

    era: Era = Era.LATE
    before_1_0: bool = False
    read_step_count_first: bool = False


SettingsProvider = Callable[[], Settings]
"""Returns the current settings. Patches are applied once, but `enable()` can change these."""
