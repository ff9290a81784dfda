"""Matplotlib's API as it was in version 2 and early version 3."""

from collections.abc import Iterable
from typing import Any

import matplotlib
import numpy as np
from matplotlib import pyplot, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpecBase
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from mpl_toolkits.mplot3d import Axes3D

from tf1_mnist.runner.errors import UnsupportedError
from tf1_mnist.runner.language.arrays import convert_to_integer
from tf1_mnist.runner.patching.wrappers import (
    Function,
    accept_old_keywords,
    accept_old_positions,
    wrap,
    wrap_function,
)

if "spectral" not in matplotlib.colormaps:
    matplotlib.colormaps.register(matplotlib.colormaps["nipy_spectral"], name="spectral")

style.library.update(
    {name.replace("-v0_8", ""): rc for name, rc in style.library.items() if "-v0_8" in name}
)

hist = accept_old_keywords(Axes.hist, normed="density")
grid = accept_old_keywords(Axes.grid, b="visible")
annotate = accept_old_keywords(pyplot.annotate, s="text")
bar = accept_old_keywords(pyplot.bar, left="x")
show = accept_old_positions(pyplot.show, ["block"])
tight_layout = accept_old_positions(pyplot.tight_layout, ["pad", "h_pad", "w_pad"])
tick_label = property(lambda tick: tick.label1)


@wrap(Axes.set_adjustable)
def set_adjustable(original: Function, axes: Axes, adjustable: str, share: bool = False) -> None:
    """Accept "box-forced"."""
    original(axes, "box" if adjustable == "box-forced" else adjustable, share)


@wrap(Axis.set_ticklabels)
def set_ticklabels(
    original: Function, axis: Axis, labels: Iterable[object], *, minor: bool = False, **options: Any
) -> list[Text]:
    """Truncate or pad `labels` to the number of ticks."""
    locator = axis.get_minor_locator() if minor else axis.get_major_locator()
    if isinstance(locator, FixedLocator):
        tick_count = len(locator.locs)  # type: ignore[attr-defined]
        padding = [""] * tick_count
        labels = [*labels, *padding][:tick_count]
    return original(axis, labels, minor=minor, **options)


@wrap(GridSpecBase.__init__)
def init_grid_spec(
    original: Function, spec: GridSpecBase, nrows: float, ncols: float, *args: Any, **options: Any
) -> None:
    """Accept floats for the numbers of rows and columns."""
    original(spec, convert_to_integer(nrows), convert_to_integer(ncols), *args, **options)


def _convert_subplot_position(original: Function, /, *args: Any, **kwargs: Any) -> Axes:
    """Accept floats, such as `np.ceil(n / 5)` rows, and strings, such as "221"."""
    converted = [int(arg) if isinstance(arg, str | float | np.number) else arg for arg in args]
    return original(*converted, **kwargs)


subplot = wrap_function(pyplot.subplot, _convert_subplot_position)
add_subplot = wrap_function(
    accept_old_keywords(Figure.add_subplot, axisbg="facecolor"), _convert_subplot_position
)


def hold(*args: object) -> None:
    """Accept `hold(True)`, which is now the only behavior. Raise `UnsupportedError` for False."""
    if args and args[-1] in (False, "off"):
        raise UnsupportedError("Matplotlib has no hold(False). Call plt.cla() before each plot.")


def tostring_rgb(canvas: Any) -> bytes:
    """Return the pixels of an Agg canvas without the alpha channel."""
    return np.asarray(canvas.buffer_rgba())[..., :3].tobytes()


@wrap(Figure.gca)
def gca(original: Function, figure: Figure, **options: Any) -> Axes:
    """Add a subplot with `options`, unless the current axes have the requested projection."""
    has_projection = figure.axes and original(figure).name == options.get("projection")
    return figure.add_subplot(**options) if options and not has_projection else original(figure)


def get_current_axes(**options: Any) -> Axes:
    """Call `gca` on the current figure."""
    return gca(pyplot.gcf(), **options)


@wrap(Axes3D.__init__)
def init_axes_3d(original: Function, axes: Axes3D, fig: Figure, *args: Any, **options: Any) -> None:
    """Add the new axes to `fig`, which would otherwise stay blank."""
    original(axes, fig, *args, **options)
    fig.add_axes(axes)


def remove_artist(_: object, artist: Artist) -> None:
    """Implement `axes.lines.remove(line)` and the like."""
    artist.remove()


def set_window_title(canvas: FigureCanvasBase, title: str) -> None:
    """Forward to the canvas's manager, if it has one."""
    if canvas.manager:
        canvas.manager.set_window_title(title)
