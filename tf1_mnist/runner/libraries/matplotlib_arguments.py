"""Accepts the invalid arguments that Matplotlib 2 tolerated and current versions reject."""

import inspect
from typing import Any

from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.collections import PathCollection
from matplotlib.colorbar import Colorbar
from matplotlib.legend import Legend

from tf1_mnist.runner.patching.wrappers import Function, wrap

_SAVEFIG_OPTIONS = {
    *inspect.signature(FigureCanvasBase.print_figure).parameters,
    "metadata",
    "pil_kwargs",
}


# The method is private. If it is removed, Matplotlib never calls this override.
@wrap(getattr(Artist, "_update_props", Artist.update))
def update_properties(
    original: Function, artist: Artist, properties: dict[str, object], *args: Any
) -> Any:
    """Accept property names in mixed case, such as `lineWidth`."""
    normalized = {
        name if hasattr(artist, f"set_{name}") else name.lower(): value
        for name, value in properties.items()
    }
    return original(artist, normalized, *args)


@wrap(FigureCanvasBase.print_figure)
def print_figure(original: Function, canvas: FigureCanvasBase, *args: Any, **options: Any) -> Any:
    """Ignore unknown options of `savefig`, such as `figsize`."""
    known_options = {name: value for name, value in options.items() if name in _SAVEFIG_OPTIONS}
    return original(canvas, *args, **known_options)


@wrap(Legend.set_loc)
def set_loc(original: Function, legend: Legend, loc: object = None) -> None:
    """Replace an unknown location with the default."""
    if isinstance(loc, str) and loc not in Legend.codes and not loc.startswith("outside"):
        loc = "best" if legend.isaxes else "upper right"
    original(legend, loc)


@wrap(Axis.set_tick_params)
def set_tick_params(original: Function, axis: Axis, *args: Any, **options: Any) -> None:
    """Convert "on" and "off" to booleans. Otherwise `grid("off")` would draw a grid."""
    for name, value in options.items():
        if isinstance(value, str) and value in ("on", "off"):
            options[name] = value == "on"
    original(axis, *args, **options)


@wrap(Axes.scatter)
def scatter(original: Function, axes: Axes, *args: Any, **options: Any) -> PathCollection:
    """Convert an empty color to "none"."""
    for name, value in options.items():
        if (name == "c" or "color" in name) and isinstance(value, str) and not value:
            options[name] = "none"
    return original(axes, *args, **options)


@wrap(pyplot.colorbar)
def colorbar(
    original: Function,
    mappable: object = None,
    cax: Axes | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Colorbar:
    """Take the space for the colorbar of a bare `ScalarMappable` from the current axes."""
    if mappable is not None and cax is None and ax is None and not hasattr(mappable, "axes"):
        ax = pyplot.gca()
    return original(mappable, cax, ax, **options)
