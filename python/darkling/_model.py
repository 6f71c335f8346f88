"""Loading a model, and all that it can do."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._converting import ConvertResult
from ._detections import Colour, Detections, Parts, draw_options
from ._native import Evaluation, LabelIssue
from ._options import (
    Data,
    PathLike,
    Precision,
    Size,
    checked,
    choose,
    data_paths,
    filled,
    ignore,
    open_device,
    path_text,
    sides,
)
from ._pictures import Batches, Picture
from ._tracking import Frame, Points, track_options

Fit: TypeAlias = Literal["as_trained", "stretch", "letterbox"]
Classes: TypeAlias = Iterable[str | int] | str | int
Split: TypeAlias = Literal["val", "test", "train"]


class Classification(NamedTuple):
    label: str
    score: float
    class_id: int

    def __repr__(self) -> str:
        return f"Classification({self.label!r}, score={self.score:.3f})"


class Model:
    """A network and its weights, from `load`. Threads may share one; it computes without holding the GIL.

    A picture is a path, a file's bytes, a PIL image, or an array of height x width (x channels).
    An array is in RGB order unless `bgr` is set. Any but uint8 is scaled as a 16-bit file is, by `value_range`.
    """

    def __init__(self, files: _native.ModelFiles, device: _native.Device, size: Size | None) -> None:
        self._native = _native.Model.load(files, filled(_native.LoadOptions(), device=device, size=sides(size)))
        self._cfg = files.cfg
        self.device = device.name()
        self.precision = device.precision().name
        self.task = self._native.task().name
        self.size = self._native.input_size()
        self.channels = self._native.input_channels()
        self.names = tuple(self._native.class_names())
        self.threshold = self._native.threshold()
        self.value_range = self._native.value_range()
        self.batch_size = self._native.batch_size()

    def __repr__(self) -> str:
        width, height = self.size
        shape = f"{width}x{height}x{self.channels}"
        return f"<darkling.Model {self._cfg.name}: {shape}, {len(self.names)} classes, on {self.device}>"

    @checked
    def detect(
        self,
        picture: Picture,
        *,
        threshold: float | None = None,
        nms: float = 0.45,
        fit: Fit = "as_trained",
        tile: bool | None = None,
        bgr: bool = False,
        classes: Classes | None = None,
        max_detections: int | None = None,
        nms_across_classes: bool = False,
    ) -> Detections:
        """`tile` looks at overlapping tiles, to find small objects in a large picture. By default the model decides.

        `threshold` is by default the model's. `classes` are names or numbers.
        """
        options = self._detect_options(threshold, nms, fit, tile, classes, max_detections, nms_across_classes)
        return self._detect([picture], bgr, options)[0]

    @checked
    def detect_batch(
        self,
        pictures: Iterable[Picture],
        *,
        threshold: float | None = None,
        nms: float = 0.45,
        fit: Fit = "as_trained",
        tile: bool | None = None,
        bgr: bool = False,
        classes: Classes | None = None,
        max_detections: int | None = None,
        nms_across_classes: bool = False,
    ) -> list[Detections]:
        """Takes pictures of any sizes, or one array of count x height x width x channels."""
        options = self._detect_options(threshold, nms, fit, tile, classes, max_detections, nms_across_classes)
        return self._detect(pictures, bgr, options)

    def detect_video(
        self,
        source: PathLike | int,
        *,
        track: bool = False,
        lines: Sequence[Points] = (),
        zones: Sequence[Points] = (),
        timeout: float = 10,
        reconnect: float = math.inf,
        udp: bool = False,
        camera_size: Size | None = None,
        camera_rate: float | None = None,
        out: PathLike | None = None,
        hide: Parts = (),
        colour: Colour | None = None,
        csv: PathLike | None = None,
        events: PathLike | None = None,
        overwrite: bool = False,
        **options: Any,
    ) -> Iterator[Frame]:
        """Goes through a video file, a stream's address or a camera's number. Other options are those of `detect`.

        Lines and zones imply `track`. A live source that is lost is tried again for `reconnect` seconds.
        As the frames are taken, a drawn copy goes to `out`, a row for each object to `csv`, and one for each
        crossing, entry and exit to `events`.
        """
        video = filled(_native.VideoOptions(), timeout=timeout, reconnect=reconnect, udp=udp)
        filled(video, camera_size=sides(camera_size), camera_rate=camera_rate)
        address = str(source) if isinstance(source, int) else path_text(source)
        tracking = track_options(track, lines, zones)
        if events and not (lines or zones):
            raise _native.Error("events needs lines or zones to count at")
        outputs = filled(_native.ResultOptions(), drawn=out, csv=csv, events=events, overwrite=overwrite)
        filled(outputs, drawing=draw_options(hide, colour))
        stream = _native.VideoStream(self._native, address, self._detect_options(**options), tracking, video, outputs)
        with contextlib.closing(stream):
            while frame := stream.next():
                number, seconds, pixels, found, counts, happened = frame
                yield Frame(number, seconds, pixels, Detections(found, pixels, False), counts, happened)

    def write_csv(self, results: Iterable[Detections], path: PathLike, *, overwrite: bool = False) -> None:
        """Writes a table with a row for each object. A picture that is no file is named by its number."""
        writer = _native.ResultWriter(self._native, filled(_native.ResultOptions(), csv=path, overwrite=overwrite))
        for number, found in enumerate(results):
            writer.add(found._picture if isinstance(found._picture, str) else str(number), found)

    def write_labels(
        self,
        results: Iterable[Detections],
        out: PathLike,
        *,
        format: Literal["yolo", "coco", "voc"] = "yolo",
        classes: Classes | None = None,
    ) -> ConvertResult:
        """Writes pictures and what was found in them as a new data set, which says that a model labelled it."""
        form = choose(_native.Format, format)
        writer = _native.LabelWriter(self._native, path_text(out), form, self._class_ids(classes))
        for number, found in enumerate(results):
            writer.add(found._picture, found._bgr, self.value_range, f"{number:06}", found)
        return ConvertResult(Path(out), *writer.finish())

    def _detect_options(
        self,
        threshold: float | None = None,
        nms: float | None = None,
        fit: Fit = "as_trained",
        tile: bool | None = None,
        classes: Classes | None = None,
        max_detections: int | None = None,
        nms_across_classes: bool = False,
    ) -> _native.DetectOptions:
        options = filled(_native.DetectOptions(), threshold=threshold, nms=nms, fit=choose(_native.Fit, fit), tile=tile)
        return filled(
            options,
            classes=self._class_ids(classes),
            max_detections=max_detections,
            nms_across_classes=nms_across_classes,
        )

    def _detect(self, pictures: Iterable[Picture], bgr: bool, options: _native.DetectOptions) -> list[Detections]:
        batches = Batches(pictures, self.batch_size, self.value_range)
        return [
            Detections(found, picture, bgr)
            for batch in batches
            for picture, found in zip(batch, self._native.detect(batch, bgr, batches.find_range, options), strict=True)
        ]

    def _class_ids(self, classes: Classes | None) -> list[int]:
        if classes is None:
            return []
        listed = [classes] if isinstance(classes, str | int) else list(classes)
        if not listed:
            raise _native.Error("classes is empty; give some, or None for all")
        return [self._native.class_id(one) if isinstance(one, str) else one for one in listed]

    @checked
    def classify(self, picture: Picture, *, top: int = 5, bgr: bool = False) -> list[Classification]:
        """The best classes, best first."""
        return self.classify_batch([picture], top=top, bgr=bgr)[0]

    @checked
    def classify_batch(
        self, pictures: Iterable[Picture], *, top: int = 5, bgr: bool = False
    ) -> list[list[Classification]]:
        batches = Batches(pictures, self.batch_size, self.value_range)
        return [
            [Classification(self.names[one.class_id], one.score, one.class_id) for one in best]
            for batch in batches
            for best in self._native.classify(batch, bgr, batches.find_range, top)
        ]

    @checked
    def run(self, inputs: ArrayLike, *, sequence: bool = False) -> dict[int, NDArray[np.float32]]:
        """The output layers' tensors by layer index, for N x C x H x W values. `sequence` feeds N as time."""
        return self._native.run(np.ascontiguousarray(inputs, np.float32), sequence)

    @checked
    def infer(self, inputs: ArrayLike) -> dict[str, NDArray[np.float32]]:
        """What the exported ONNX file would give for N x C x H x W values, by the names of its outputs."""
        return self._native.infer(np.ascontiguousarray(inputs, np.float32))

    @checked
    def generate(self, prompt: str = "", *, length: int = 1000, temperature: float = 0.7, seed: int = 0) -> str:
        """What a character model writes after the prompt."""
        options = filled(_native.GenerateOptions(), prompt=prompt, length=length, temperature=temperature, seed=seed)
        return self._native.generate(options)

    @checked
    def evaluate(
        self, data: Data, *, coco: PathLike | None = None, split: Split = "val", threshold: float | None = None
    ) -> Evaluation:
        """Scores the model on a part of the data.

        `coco` names annotations to use in place of the label files. `threshold` is that of `Evaluation.at_threshold`.
        """
        options = filled(_native.EvaluateOptions(), split=choose(_native.Split, split), threshold=threshold, coco=coco)
        return self._native.evaluate(data_paths(data), options)

    @checked
    def review(
        self,
        data: Data,
        page: PathLike | None = None,
        *,
        split: Split = "val",
        count: int = 60,
        overwrite: bool = False,
    ) -> list[LabelIssue]:
        """The `count` labels of each kind that are likeliest to be wrong. `page` is an .html file to show them in."""
        part = choose(_native.Split, split)
        options = filled(_native.ReviewOptions(), page=page, split=part, count=count, overwrite=overwrite)
        return self._native.review(data_paths(data), options)

    @checked
    def export(
        self,
        path: PathLike,
        *,
        raw: bool = False,
        nms: float | None = None,
        threshold: float | None = None,
        batch: int | None = None,
        single_output: bool = False,
        overwrite: bool = False,
    ) -> None:
        """Writes an ONNX file that gives boxes and scores, or with `nms` detections, or with `raw` what `run` gives.

        `single_output` is batch x (4 + classes) x cells, which Frigate and most YOLO tools read.
        """
        options = filled(_native.ExportOptions(), raw=raw, nms=nms, threshold=threshold, batch=batch)
        filled(options, single_output=single_output, overwrite=overwrite)

        self._native.export(path_text(path), options)


@checked
def compare(
    models: Iterable[Model], data: Data, *, split: Split = "val", threshold: float | None = None
) -> list[Evaluation]:
    """Scores several models on the same samples: those on which `evaluate` would score every one of them."""
    options = filled(_native.EvaluateOptions(), split=choose(_native.Split, split), threshold=threshold)
    return _native.compare([model._native for model in models], data_paths(data), options)


def catalogue() -> list[str]:
    """The names of the published models that `load` and `pull` take."""
    return _native.catalogue()


def pull(name: str, *, on_progress: Callable[[int, int], object] | None = None) -> Path:
    """Fetches a published model unless it is in the cache, and returns its weights file. Progress is in bytes."""
    return _native.pull(name, on_progress or ignore).weights


def find_files(model: PathLike, weights: PathLike | None, names: PathLike | None) -> _native.ModelFiles:
    return filled(_native.find_model(path_text(model), path_text(weights), ignore), names=names)


@checked
def load(
    model: PathLike,
    weights: PathLike | None = None,
    *,
    names: PathLike | None = None,
    device: str = "auto",
    threads: int = 0,
    precision: Precision = "fp32",
    size: Size | None = None,
) -> Model:
    """Opens a cfg with its weights, an ONNX file, a folder such as a training run, or a published model by name.

    Weights alone will do if their cfg lies beside them.

    `size` is a width and a height, or the side of a square, to use in place of the cfg's.
    """
    opened = open_device(device, threads, precision)
    return Model(find_files(model, weights, names), opened, size)
