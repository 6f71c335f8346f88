"""Lasting ids and counts."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._detections import Box, Detections
from ._native import Counts, Detection, Event
from ._options import filled
from ._pictures import Pixels

# Points in pixels or in fractions of the frame, as pairs or as x and y by turns.
Points: TypeAlias = Sequence[float] | Sequence[Sequence[float]]


class Frame(NamedTuple):
    """`pixels` are RGB. `counts` are those so far, if the video is tracked, and `events` what this frame adds."""

    number: int
    seconds: float
    pixels: Pixels
    detections: Detections
    counts: Counts | None
    events: list[Event]


def _points(given: Points, what: str, most: float) -> list[tuple[float, float]]:
    numbers = np.ravel(np.asarray(given, float)).tolist()
    if len(numbers) % 2 or not 4 <= len(numbers) <= 2 * most:
        raise _native.Error(f"a {what} is {given!r}; expected points such as [(0, 240), (640, 480)]")
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def track_options(track: bool, lines: Iterable[Points], zones: Iterable[Points]) -> _native.TrackOptions:
    ends = [(*start, *end) for start, end in (_points(line, "line", 2) for line in lines)]
    corners = [_points(zone, "zone", np.inf) for zone in zones]
    return filled(_native.TrackOptions(), track=track, lines=ends, zones=corners)


class Tracker:
    """Gives objects lasting ids, and counts them: in all, over lines, and in zones.

    Detect at `weak_threshold`. An object under `threshold` can only continue a track.
    `size` is the frames' width and height, which lines and zones in fractions need unless the frames are arrays.
    """

    def __init__(
        self,
        *,
        threshold: float = 0.25,
        lines: Iterable[Points] = (),
        zones: Iterable[Points] = (),
        memory: int = 30,
        size: tuple[int, int] | None = None,
    ) -> None:
        self.threshold = threshold
        self.weak_threshold = _native.Tracker.weak_threshold(threshold)
        self._size = size
        self._tracker = _native.Tracker(memory)
        places = track_options(True, lines, zones)
        self._counter = _native.Counter(places.lines, places.zones)

    def update(self, found: Detections) -> Detections:
        """Takes the next frame's objects, and gives those that are tracked, each as the class that it mostly has."""
        tracked = found._with(self._tracker.update(found, self.threshold))
        picture = found._picture
        size = (picture.shape[1], picture.shape[0]) if isinstance(picture, np.ndarray) else None
        self._counter.update(tracked, *(self._size or size or (0, 0)))
        return tracked

    def update_boxes(
        self, xyxy: ArrayLike, scores: ArrayLike, class_ids: ArrayLike | None = None, names: Sequence[str] | None = None
    ) -> NDArray[np.int64]:
        """The same for any detector's boxes, as count x 4. Gives the track id of each, or 0 if it has none."""
        edges, weights = np.asarray(xyxy, float), np.asarray(scores, float)
        classes = np.zeros(weights.shape, int) if class_ids is None else np.asarray(class_ids, int)
        if (
            weights.ndim != 1
            or classes.shape != weights.shape
            or (edges.size + weights.size and edges.shape != (len(weights), 4))
        ):
            raise _native.Error(
                f"the boxes have the shape {edges.shape}, the scores {weights.shape} and the classes {classes.shape}; "
                "expected count x 4, count and count"
            )
        if names is not None and not all(0 <= k < len(names) for k in classes):
            raise _native.Error(
                f"the class ids run from {classes.min()} to {classes.max()}, but there are {len(names)} names"
            )
        found = [
            Detection(str(k) if names is None else names[k], score, Box(left, top, right - left, bottom - top), k)
            for (left, top, right, bottom), score, k in zip(
                edges.tolist(), weights.tolist(), classes.tolist(), strict=True
            )
        ]
        tracked = self._tracker.update(found, self.threshold)
        self._counter.update(tracked, *(self._size or (0, 0)))
        ids = {(one.box, one.score): one.track_id for one in tracked}
        return np.array([ids.pop((one.box, one.score), 0) for one in found], np.int64)

    @property
    def counts(self) -> Counts:
        return self._counter.counts()

    @property
    def events(self) -> list[Event]:
        """The crossings, entries and exits that the last frame has made sure of. Frames are numbered from 0."""
        return self._counter.events()
