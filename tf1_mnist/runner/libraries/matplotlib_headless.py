"""Keeps Matplotlib from blocking on a window, or failing to open one, without a display."""

import logging
import os
import sys
from typing import TYPE_CHECKING, Any

from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function

if TYPE_CHECKING:
    from matplotlib.backend_bases import FigureCanvasBase

_logger = logging.getLogger(__name__)

_GUI_BACKEND_PREFIXES = ("tk", "qt", "gtk", "wx", "macosx", "webagg")


def _start_event_loop(
    original: Function, canvas: "FigureCanvasBase", *args: Any, **kwargs: Any
) -> None:
    """Return at once on a non-interactive canvas. `pause` and `ginput` block here."""
    if canvas.required_interactive_framework:
        original(canvas, *args, **kwargs)


def _use_backend(original: Function, backend: str, *args: Any, **kwargs: Any) -> None:
    """Ignore a GUI backend if there is no display, because the first figure would fail."""
    if sys.platform != "linux" or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"):
        original(backend, *args, **kwargs)
    elif backend.lower().startswith(_GUI_BACKEND_PREFIXES):
        _logger.debug("ignoring matplotlib.use(%r): there is no display", backend)
    else:
        original(backend)


PATCHES = [
    Patch.wrap_calls(
        "matplotlib.backend_bases:FigureCanvasBase.start_event_loop", _start_event_loop
    ),
    Patch.wrap_calls("matplotlib:use", _use_backend),
]
