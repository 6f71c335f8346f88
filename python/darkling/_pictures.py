"""From paths, bytes, arrays and PIL images to what the native module takes."""

import importlib
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._options import PathLike


@runtime_checkable
class PilImage(Protocol):
    def getexif(self) -> Any: ...


Pixels: TypeAlias = NDArray[np.uint8]
Samples: TypeAlias = NDArray[np.integer[Any]] | NDArray[np.floating[Any]]
Picture: TypeAlias = PathLike | bytes | bytearray | Samples | PilImage
NativePicture: TypeAlias = Pixels | NDArray[np.float32] | bytes | str
ValueRange: TypeAlias = tuple[float, float]


class ScaledPixels(np.ndarray[Any, np.dtype[np.uint8]]):
    """A 16-bit or float picture, scaled by its own values. A model that has a range of its own refuses it."""


def as_array(pixels: Pixels, is_scaled: bool) -> Pixels:
    return pixels.view(ScaledPixels) if is_scaled else pixels


def load_image(path: PathLike) -> Pixels:
    """An upright RGB array of height x width x 3."""
    return as_array(*_native.load_image(os.fspath(path)))


def from_pil(picture: Any) -> Any:
    # Pillow would keep only the high byte of 16-bit colours.
    if picture.mode.startswith("RGB") and ";16" in str(getattr(picture, "tile", "")) and picture.filename:
        return picture.filename
    upright = importlib.import_module("PIL.ImageOps").exif_transpose(picture)
    if upright.mode in ("I", "F") or upright.mode.startswith("I;"):
        return upright
    if "transparency" in upright.info or upright.mode in ("P", "PA", "LA", "RGBa"):
        return upright.convert("RGBA")
    return upright if upright.mode in ("L", "RGB", "RGBA") else upright.convert("RGB")


def as_native(picture: Picture) -> NativePicture:
    if not isinstance(picture, np.ndarray) and isinstance(picture, PilImage):
        picture = from_pil(picture)
    if isinstance(picture, bytes | bytearray):
        return bytes(picture)
    if isinstance(picture, str | os.PathLike):
        return os.fspath(picture)
    array = np.asarray(picture)
    pixels = array[..., None] if array.ndim == 2 else array
    if pixels.dtype.kind not in "uif" or pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise _native.Error(
            f"the picture is an array of {array.dtype} with the shape {array.shape}; expected a path, a file's bytes, "
            "or integers or floats with the shape (height, width) or (height, width, 1, 3 or 4)"
        )
    return pixels if pixels.dtype == np.uint8 else np.ascontiguousarray(pixels, np.float32)


class Batches:
    """The pictures of one call, so many at a time, and the one range of those that have more than 8 bits."""

    def __init__(self, pictures: Iterable[Picture], size: int, models_range: ValueRange | None) -> None:
        self._remaining: Iterator[NativePicture] = map(self._convert, pictures)
        self._size = size
        self._models_range = self._range = models_range
        self._batch: list[NativePicture] = []

    def __iter__(self) -> Iterator[list[NativePicture]]:
        while batch := list(itertools.islice(self._remaining, self._size)):
            self._batch = batch
            yield batch

    def find_range(self, first: int) -> ValueRange:
        """`first` is the place in the current batch of a picture that needs it."""
        if self._range is None:
            later = list(self._remaining)
            self._remaining = iter(later)
            self._range = _native.shared_range(self._batch[first], self._batch[first + 1 :] + later)
        return self._range

    def _convert(self, picture: Picture) -> NativePicture:
        if self._models_range and isinstance(picture, ScaledPixels):
            raise _native.Error(
                "the array is a 16-bit or float picture that was scaled by its own values, but the model has a "
                "value_range; give it the file's path, or an array of the values as they were"
            )
        return as_native(picture)
