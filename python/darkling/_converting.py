"""Data sets in another form."""

from pathlib import Path
from typing import Literal, NamedTuple

from . import _native
from ._options import PathLike, checked, choose, filled


class ConvertResult(NamedTuple):
    folder: Path
    pictures: int
    objects: int


@checked
def convert(
    data: PathLike,
    out: PathLike,
    *,
    format: Literal["yolo", "coco", "voc"] = "yolo",
    names: PathLike | None = None,
    skip_faulty: bool = False,
) -> ConvertResult:
    """Copies a data set into a new folder, with its labels in another form, as `darkling convert` does."""
    form = choose(_native.Format, format)
    options = filled(_native.ConvertOptions(), data=data, out=out, format=form, names=names, skip_faulty=skip_faulty)
    return ConvertResult(Path(out), *_native.convert(options))
