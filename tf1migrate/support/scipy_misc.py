"""The image functions that `scipy.misc` had, on Pillow.

All but `imread` and `fromimage` stretch an array that is not uint8, so that its values span 0 to 255.
"""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

__all__ = ["bytescale", "fromimage", "imfilter", "imread", "imresize", "imrotate", "imsave", "toimage"]

_ALIASES = {"cubic": "bicubic"}


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> Any:
    with Image.open(name) as image:
        return fromimage(image, flatten, mode)


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    toimage(arr, channel_axis=2).save(name, format)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> Any:
    """`size` is a percentage if an int, a factor if a float, and else the height and the width."""
    image = toimage(arr, mode=mode)
    if isinstance(size, numbers.Real):
        factor = float(size) / 100 if isinstance(size, numbers.Integral) else float(size)
        size = int(image.height * factor), int(image.width * factor)
    return fromimage(image.resize((size[1], size[0]), _resampling(interp)))


def imrotate(arr: Any, angle: float, interp: str = "bilinear") -> Any:
    return fromimage(toimage(arr).rotate(angle, _resampling(interp)))


def imfilter(arr: Any, ftype: str) -> Any:
    return fromimage(toimage(arr).filter(getattr(ImageFilter, ftype.upper())))


def bytescale(data: Any, cmin: Any = None, cmax: Any = None, high: int = 255, low: int = 0) -> Any:
    if data.dtype == np.uint8:
        return data
    least, span = _range(data, cmin, cmax)
    if span < 0 or not 0 <= low <= high <= 255:
        raise ValueError("bytescale needs cmin <= cmax and 0 <= low <= high <= 255")
    stretched = (data - least) * ((high - low) / float(span or 1)) + low
    return (np.clip(stretched, low, high) + 0.5).astype(np.uint8)


def fromimage(im: Any, flatten: bool = False, mode: str | None = None) -> Any:
    if mode is None and im.mode == "P":
        mode = "RGBA" if "transparency" in im.info else "RGB"
    if mode not in (None, im.mode):
        im = im.convert(mode)
    if flatten or im.mode == "1":
        im = im.convert("F" if flatten else "L")
    return np.array(im)


def toimage(
    arr: Any,
    high: int = 255,
    low: int = 0,
    cmin: Any = None,
    cmax: Any = None,
    pal: Any = None,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Any:
    data = np.asarray(arr)
    if data.ndim != 2:
        data = _channels_last(data, channel_axis)
        mode = mode or ("RGB" if data.shape[2] == 3 else "RGBA")
        if Image.getmodebands(mode) != data.shape[2]:
            raise ValueError(f"mode {mode} does not fit an array of shape {data.shape}")
    elif mode == "F":
        return Image.fromarray(data.astype(np.float32))
    elif mode == "I":
        least, span = _range(data, cmin, cmax)
        return Image.fromarray(((data * 1.0 - least) * (high - low) / span + low).astype(np.int32))
    elif mode not in (None, "L", "P"):
        raise ValueError(f"mode {mode} does not fit an array of shape {data.shape}")
    pixels = bytescale(data, cmin, cmax, high, low).tobytes()
    image = Image.frombytes(mode if mode and data.ndim == 3 else "L", data.shape[1::-1], pixels)
    if data.ndim == 2 and (pal is not None or mode == "P"):
        colours = np.repeat(np.arange(256), 3) if pal is None else pal
        image.putpalette(np.asarray(colours, np.uint8).tobytes())
    return image


def _channels_last(data: Any, axis: int | None) -> Any:
    if axis is None:
        axis = next((data.shape.index(count) for count in (3, 4) if count in data.shape), 2)
    if data.ndim != 3 or data.shape[axis] not in (3, 4):
        raise ValueError(f"an array of shape {data.shape} is not an image")
    return np.moveaxis(data, axis, 2)


def _range(data: Any, least: Any, most: Any) -> tuple[Any, Any]:
    least = data.min() if least is None else least
    return least, (data.max() if most is None else most) - least


def _resampling(interp: str) -> Any:
    return Image.Resampling[_ALIASES.get(interp, interp).upper()]
