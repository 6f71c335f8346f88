"""The objects in one picture, and what can be done with them."""

import importlib
import os
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._native import Detection
from ._options import PathLike, filled
from ._pictures import NativePicture, Pixels, as_array

NOTEBOOK_JPEG_QUALITY = 90
Part: TypeAlias = Literal["boxes", "masks", "keypoints", "labels", "scores", "trails", "counts"]
Parts: TypeAlias = Part | Iterable[Part]
Colour: TypeAlias = Literal["class", "object"]


def draw_options(hide: Parts, colour: Colour | None) -> _native.DrawOptions:
    if colour not in (None, "class", "object"):
        raise _native.Error(f'colour is {colour!r}; expected "class" or "object"')
    options = filled(_native.DrawOptions(), colouring=_native.Colouring[f"by_{colour}"] if colour else None)
    for part in [hide] if isinstance(hide, str) else hide:
        options.hide(part)
    return options


class Box(NamedTuple):
    """In pixels."""

    left: float
    top: float
    width: float
    height: float

    def __repr__(self) -> str:
        return f"Box(left={self.left:.1f}, top={self.top:.1f}, width={self.width:.1f}, height={self.height:.1f})"


class Detections(list[Detection]):
    """The objects in one picture, best first. A notebook shows them drawn on it.

    A slice, a boolean array or an array of indices gives `Detections` again: `found[found.scores > 0.5]`.
    The picture is referred to, not copied, so draw before writing another frame into the same array.
    """

    def __init__(self, found: Iterable[Detection], picture: NativePicture, bgr: bool) -> None:
        super().__init__(found)
        self._picture = picture
        self._bgr = bgr

    @overload
    def __getitem__(self, which: SupportsIndex) -> Detection: ...
    @overload
    def __getitem__(self, which: slice | list[int] | list[bool]) -> "Detections": ...
    def __getitem__(self, which: Any) -> "Detection | Detections":
        if not isinstance(which, slice | list) and np.ndim(which) == 0:
            return super().__getitem__(int(which.__index__()))
        return self._with([self[i] for i in np.arange(len(self))[which]])

    def _with(self, found: Iterable[Detection]) -> "Detections":
        return Detections(found, self._picture, self._bgr)

    def filter(self, *, classes: Iterable[str | int] | str | int | None = None, threshold: float = 0) -> "Detections":
        """Those of some classes, by name or number, whose score is at least the threshold."""
        wanted = None if classes is None else {classes} if isinstance(classes, str | int) else set(classes)
        return self._with(
            one for one in self if one.score >= threshold and (wanted is None or wanted & {one.label, one.class_id})
        )

    @property
    def xyxy(self) -> NDArray[np.float32]:
        """Left, top, right and bottom, as count x 4."""
        boxes = np.array([one.box for one in self], np.float32).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        return boxes

    @property
    def scores(self) -> NDArray[np.float32]:
        return np.array([one.score for one in self], np.float32)

    @property
    def class_ids(self) -> NDArray[np.int64]:
        return np.array([one.class_id for one in self], np.int64)

    @property
    def track_ids(self) -> NDArray[np.int64]:
        """0 for an object that has not been tracked."""
        return np.array([one.track_id or 0 for one in self], np.int64)

    def to_supervision(self) -> Any:
        """As `supervision.Detections`, with any masks, rotated boxes and track ids."""
        data = {"class_name": np.array([one.label for one in self], str)}
        if self and self[0].corners:
            data["xyxyxyxy"] = np.array([one.corners for one in self], np.float32)
        masks = [one.mask.array() for one in self if one.mask]
        return importlib.import_module("supervision").Detections(
            xyxy=self.xyxy,
            mask=np.array(masks) if masks else None,
            confidence=self.scores,
            class_id=self.class_ids,
            tracker_id=self.track_ids if self.track_ids.all() else None,
            data=data,
        )

    def crops(self) -> list[Pixels]:
        """A copy of each box's pixels. Those of an array keep its order of channels."""
        crops, is_scaled = _native.crop(self._picture, self)
        return [as_array(crop, is_scaled) for crop in crops]

    def draw(self, *, bgr: bool | None = None, hide: Parts = (), colour: Colour | None = None) -> Pixels:
        """A copy of the picture with labelled boxes and shapes, but for the parts in `hide`.

        It has the order of channels that the picture was given in, unless `bgr` says otherwise.
        `colour` says what the colours tell apart. By default objects, if they are tracked or are masks of one class.
        """
        drawn = _native.draw(self._picture, self._bgr, self, draw_options(hide, colour))
        return np.ascontiguousarray(drawn[..., ::-1]) if (self._bgr if bgr is None else bgr) else drawn

    def save(self, path: PathLike, *, hide: Parts = (), colour: Colour | None = None) -> None:
        """Writes the drawing as JPEG or PNG."""
        inputs = [self._picture] if isinstance(self._picture, str) else []
        _native.save_image(os.fspath(path), self.draw(bgr=False, hide=hide, colour=colour), inputs)

    def _repr_jpeg_(self) -> bytes:
        return _native.encode_jpeg(self.draw(bgr=False), NOTEBOOK_JPEG_QUALITY)
