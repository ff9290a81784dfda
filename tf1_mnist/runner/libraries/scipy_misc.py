"""`scipy.misc` as it was until SciPy 1.3, with its image functions on Pillow.

The signatures and the behavior, such as the rescaling of values, follow SciPy 1.2's `pilutil`,
by the SciPy developers.
"""

from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageFilter
from scipy.special import comb, factorial, logsumexp  # noqa: F401

_FILTERS = {method.name.lower(): method for method in Image.Resampling} | {
    "cubic": Image.Resampling.BICUBIC
}


def bytescale(
    data: np.ndarray,
    cmin: float | None = None,
    cmax: float | None = None,
    high: int = 255,
    low: int = 0,
) -> Any:
    """Rescale an array that is not uint8 from [`cmin`, `cmax`] to [`low`, `high`], as uint8."""
    if data.dtype == np.uint8:
        return data
    minimum = float(data.min() if cmin is None else cmin)
    span = float(data.max() if cmax is None else cmax) - minimum
    scaled = (data - minimum) * ((high - low) / (span or 1)) + low
    return np.uint8(np.clip(scaled, low, high) + 0.5)


def toimage(
    arr: ArrayLike,
    high: int = 255,
    low: int = 0,
    cmin: float | None = None,
    cmax: float | None = None,
    *,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Image.Image:
    """Convert an array to a Pillow image, rescaled with `bytescale` unless `mode` is "F"."""
    pixels = np.asarray(arr)
    if pixels.ndim == 3:
        if channel_axis is None:
            sizes = pixels.shape
            channel_axis = next((sizes.index(n) for n in (3, 4) if n in sizes), 2)
        pixels = np.moveaxis(pixels, channel_axis, 2)
    if mode == "F":
        return Image.fromarray(pixels.astype(np.float32))
    image = Image.fromarray(bytescale(pixels, cmin, cmax, high, low))
    if mode == "P" and image.mode == "L":
        return image.convert("P")
    if mode not in (None, image.mode):
        raise ValueError(
            f"mode={mode!r} is not supported for shape {pixels.shape}. Use PIL.Image.fromarray."
        )
    return image


def fromimage(im: Image.Image, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    """Convert a Pillow image to an array, as grayscale floats if `flatten` is set."""
    if mode is None and im.mode == "P":
        mode = "RGBA" if "transparency" in im.info else "RGB"
    image = im.convert(mode or im.mode)
    if flatten or image.mode == "1":
        image = image.convert("F" if flatten else "L")
    return np.array(image)


def imread(name: str | IO[bytes], flatten: bool = False, mode: str | None = None) -> np.ndarray:
    """Read an image file as an array."""
    with Image.open(name) as image:
        return fromimage(image, flatten, mode)


def imsave(name: str | IO[bytes], arr: ArrayLike, format: str | None = None) -> None:
    """Write an array to an image file."""
    toimage(arr, channel_axis=2).save(name, format)


def imrotate(arr: ArrayLike, angle: float, interp: str = "bilinear") -> np.ndarray:
    """Rotate an image counterclockwise by `angle` degrees."""
    return fromimage(toimage(arr).rotate(angle, _FILTERS[interp]))


def imfilter(arr: ArrayLike, ftype: str) -> np.ndarray:
    """Apply the Pillow filter that `ftype` names."""
    return fromimage(toimage(arr).filter(getattr(ImageFilter, ftype.upper())))


def imresize(
    arr: ArrayLike, size: Any, interp: str = "bilinear", mode: str | None = None
) -> np.ndarray:
    """Resize to `size`: an integer percentage, a float fraction, or a height and width."""
    image = toimage(arr, mode=mode)
    if np.ndim(size):
        height, width = size[:2]
    else:
        factor = size / 100 if isinstance(size, int | np.integer) else size
        height, width = image.height * factor, image.width * factor
    # The order of the two passes affects the rounding, and current Pillow chooses its own.
    for shape in (int(width), image.height), (int(width), int(height)):
        image = image.resize(shape, _FILTERS[interp])
    return fromimage(image)
