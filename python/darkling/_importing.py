"""ONNX files that do not say how they are fed and read."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from . import _native
from ._options import PathLike, Size, checked, choose, filled, path_text, sides


def _numbers(given: float | Sequence[float]) -> list[float]:
    return [given] if isinstance(given, (int, float)) else list(given)


@checked
def import_onnx(
    file: PathLike,
    out: PathLike,
    *,
    family: str = "",
    fit: Literal["stretch", "letterbox", "letterbox_top_left", "centre_crop"] | None = None,
    fill: float | None = None,
    channels: Literal["rgb", "bgr"] | None = None,
    range: float | None = None,
    mean: float | Sequence[float] = (),
    std: float | Sequence[float] = (),
    size: Size | None = None,
    names: PathLike | None = None,
    overwrite: bool = False,
) -> Path:
    """Writes a model folder, as `darkling import` does, and returns it. `darkling.load` opens it.

    White becomes `range`, and the input is then (value - mean) / std.
    """
    options = filled(
        _native.ImportOptions(), out=out, family=family, size=sides(size), names=names, overwrite=overwrite
    )
    filled(options, fit=choose(_native.ImportFit, fit) if fit else None, fill=fill)
    filled(options, channels=choose(_native.ColourOrder, channels) if channels else None)
    filled(options, range=range, mean=_numbers(mean), deviation=_numbers(std))
    _native.import_onnx(path_text(file), options)
    return Path(out)
