"""Data sets in another form."""

from pathlib import Path
from typing import Literal, NamedTuple

from . import _native
from ._options import Data, PathLike, checked, choose, data_paths, filled


class ConvertResult(NamedTuple):
    folder: Path
    pictures: int
    objects: int


@checked
def convert(
    data: Data,
    out: PathLike,
    *,
    format: Literal["yolo", "coco", "voc"] = "yolo",
    names: PathLike | None = None,
    skip_faulty: bool = False,
    task: Literal["boxes", "masks", "rotated", "keypoints"] | None = None,
) -> ConvertResult:
    """Copies a data set into a new folder, with its labels in another form, as `darkling convert` does.

    `task` keeps only the shapes that it learns, and drops what the form cannot hold, which is otherwise an error.
    """
    form = choose(_native.Format, format)
    options = filled(
        _native.ConvertOptions(), data=data_paths(data), out=out, format=form, names=names, skip_faulty=skip_faulty
    )
    filled(options, task=choose(_native.Task, task) if task else None)
    return ConvertResult(Path(out), *_native.convert(options))
