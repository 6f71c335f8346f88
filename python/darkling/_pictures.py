"""From paths, bytes, arrays and PIL images to what the native module takes."""

import importlib
import os
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._options import PathLike


@runtime_checkable
class PilImage(Protocol):
    def getexif(self) -> Any: ...


Pixels: TypeAlias = NDArray[np.uint8]
Picture: TypeAlias = PathLike | bytes | bytearray | Pixels | PilImage
NativePicture: TypeAlias = Pixels | bytes | str


def load_image(path: PathLike) -> Pixels:
    """An upright RGB array of height x width x 3."""
    return _native.load_image(os.fspath(path))


def from_pil(picture: PilImage) -> Any:
    upright = importlib.import_module("PIL.ImageOps").exif_transpose(picture)
    # Pillow would clip deep pictures to white, so those go on to be refused.
    return upright if upright.mode in ("L", "RGB", "RGBA", "I", "F") or ";" in upright.mode else upright.convert("RGB")


def as_native(picture: Picture) -> NativePicture:
    if isinstance(picture, bytes | bytearray):
        return bytes(picture)
    if isinstance(picture, str | os.PathLike):
        return os.fspath(picture)
    if not isinstance(picture, np.ndarray) and isinstance(picture, PilImage):
        picture = from_pil(picture)
    array = np.asarray(picture)
    pixels = array[..., None] if array.ndim == 2 else array
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise _native.Error(
            f"the picture is an array of {array.dtype} with the shape {array.shape}; expected a path, a file's bytes, "
            "or uint8 with the shape (height, width) or (height, width, 1, 3 or 4)"
        )
    return pixels
