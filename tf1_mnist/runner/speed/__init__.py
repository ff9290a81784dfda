"""Optimizations that leave the mathematics of a program unchanged."""

import gc
import os
import platform
import types

from tf1_mnist.runner.patching.patches import Patch, apply_patches
from tf1_mnist.runner.tensorflow1.importer import register_load_callback


def install_optimizations() -> None:
    """Enable oneDNN, and optimize sessions and gradients once TensorFlow is imported."""
    if platform.machine() in ("x86_64", "AMD64"):
        # TensorFlow's default requires AVX-512, but with AVX2 convolutions also train 1.5x as fast.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    register_load_callback(_apply_optimizations)


def _apply_optimizations(_: types.ModuleType) -> None:
    from tf1_mnist.runner.speed import gradients
    from tf1_mnist.tf_compat.fast_path import add_fast_path

    fast_path = Patch("tensorflow.python.client.session:BaseSession._run", add_fast_path)
    apply_patches([fast_path, *gradients.PATCHES])
    # Later collections skip TensorFlow's modules, which saves half a second at exit.
    gc.freeze()
