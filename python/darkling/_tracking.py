"""Lasting ids and counts."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from . import _native
from ._detections import Detections
from ._native import Counts
from ._options import filled
from ._pictures import Pixels

# Points in pixels, as pairs or as x and y by turns.
Points: TypeAlias = Sequence[float] | Sequence[Sequence[float]]


class Frame(NamedTuple):
    """`pixels` are RGB. `counts` are those so far, if the video is tracked."""

    number: int
    seconds: float
    pixels: Pixels
    detections: Detections
    counts: Counts | None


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
    """

    def __init__(
        self, *, threshold: float = 0.25, lines: Iterable[Points] = (), zones: Iterable[Points] = (), memory: int = 30
    ) -> None:
        self.threshold = threshold
        self.weak_threshold = _native.Tracker.weak_threshold(threshold)
        self._tracker = _native.Tracker(memory)
        places = track_options(True, lines, zones)
        self._counter = _native.Counter(places.lines, places.zones)

    def update(self, found: Detections) -> Detections:
        """Takes the next frame's objects, and gives those that are tracked, each as the class that it mostly has."""
        tracked = found._with(self._tracker.update(found, self.threshold))
        self._counter.update(tracked)
        return tracked

    @property
    def counts(self) -> Counts:
        return self._counter.counts()
