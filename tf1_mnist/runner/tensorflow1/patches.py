"""Collects the patches that are applied to TensorFlow itself when it is imported."""

from tf1_mnist.runner.patching.patches import apply_patches
from tf1_mnist.runner.tensorflow1 import (
    datasets,
    layer_op_counts,
    regularizers,
    saved_files,
    seeding,
    sessions,
    shapes,
    tf0,
    tf0_cells,
    tf0_operators,
)
from tf1_mnist.runner.tensorflow1.settings import SettingsProvider


def install_patches(get_settings: SettingsProvider) -> None:
    """Apply all patches to the imported TensorFlow."""
    tf0.use_settings(get_settings)
    apply_patches(
        [
            *seeding.PATCHES,
            *layer_op_counts.PATCHES,
            *datasets.PATCHES,
            *regularizers.PATCHES,
            *saved_files.PATCHES,
            *sessions.PATCHES,
            *shapes.PATCHES,
            *tf0.PATCHES,
            *tf0_operators.create_patches(get_settings),
            *tf0_cells.create_patches(get_settings),
        ]
    )
