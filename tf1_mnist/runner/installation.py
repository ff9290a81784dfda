"""Installs the import hooks and patches that give this process the TensorFlow 1 APIs."""

import logging

from tf1_mnist.data import Era
from tf1_mnist.runner import names, speed
from tf1_mnist.runner.libraries import import_hooks
from tf1_mnist.runner.libraries.estimator import importer as estimator_importer
from tf1_mnist.runner.libraries.keras import importer as keras_importer
from tf1_mnist.runner.tensorflow1 import default_seed
from tf1_mnist.runner.tensorflow1 import importer as tensorflow_importer
from tf1_mnist.runner.tensorflow1.namespace import NameTables
from tf1_mnist.runner.tensorflow1.settings import Settings

_logger = logging.getLogger(__name__)


class _Installation:
    """Patches the process once, and owns the settings that the patches read at call time."""

    def __init__(self) -> None:
        self._settings = Settings()
        self._is_patched = False

    def get_settings(self) -> Settings:
        return self._settings

    def apply_settings(self, settings: Settings) -> None:
        _logger.debug("applying %s", settings)
        self._settings = settings
        if self._is_patched:
            return
        import_hooks.install_hooks()
        keras_importer.install_importer(self.get_settings)
        estimator_importer.install_importer()
        speed.install_optimizations()
        tables = NameTables(names.ALIASES, names.UNSUPPORTED_NAME_HINTS)
        tensorflow_importer.install_importer(tables, self.get_settings)
        self._is_patched = True


_installation = _Installation()


def install_runner(
    era: Era,
    before_1_0: bool = False,
    seed: int | None = None,
    *,
    read_step_count_first: bool = False,
) -> None:
    """Make `import tensorflow` give TensorFlow 1. A later call only replaces the settings.

    Args:
        era: See `Settings.era`.
        before_1_0: See `Settings.before_1_0`.
        seed: The seed for every random generator that the program leaves unseeded.
        read_step_count_first: See `Settings.read_step_count_first`.
    """
    _installation.apply_settings(
        Settings(era=era, before_1_0=before_1_0, read_step_count_first=read_step_count_first)
    )
    if seed is not None:
        default_seed.install_seed(seed, tensorflow_importer.register_load_callback)
