# The types of the compiled module.

from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._detections import Box

_Pixels: TypeAlias = NDArray[np.uint8]
_Picture: TypeAlias = _Pixels | bytes | str
_Size: TypeAlias = tuple[int, int]
_Line: TypeAlias = tuple[float, ...]
_Points: TypeAlias = list[tuple[float, float]]
_OnBytes: TypeAlias = Callable[[int, int], object]

version: str

class Error(Exception): ...

Precision: type[Enum]
Fit: type[Enum]
Split: type[Enum]
Format: type[Enum]
Task: type[Enum]

# Options are written through `filled`, so only the fields that are read again are listed.
class ModelFiles:
    cfg: Path
    weights: Path

class TrackOptions:
    lines: list[_Line]
    zones: list[_Points]

class LoadOptions: ...
class DetectOptions: ...
class GenerateOptions: ...
class EvaluateOptions: ...
class ReviewOptions: ...
class ExportOptions: ...
class TrainOptions: ...
class QuantizeOptions: ...
class ConvertOptions: ...
class VideoOptions: ...
class ServeOptions: ...

class Mask:
    area: int
    def array(self) -> NDArray[np.bool_]: ...
    def outline(self) -> _Points: ...
    def coco(self) -> dict[str, object]: ...

class Detection:
    label: str
    score: float
    box: Box
    class_id: int
    mask: Mask | None
    corners: _Points | None
    keypoints: list[tuple[float, float, float]] | None
    track_id: int | None
    def __init__(
        self,
        label: str,
        score: float,
        box: Sequence[float],
        class_id: int,
        mask: Mask | None = None,
        corners: Sequence[Sequence[float]] = (),
        keypoints: Sequence[Sequence[float]] = (),
        track_id: int = 0,
    ) -> None: ...

class LabelIssue:
    kind: str
    strength: float
    picture: Path
    label: Detection | None
    found: Detection

class LineCounts:
    forward: dict[str, int]
    backward: dict[str, int]

class ZoneCounts:
    visitors: dict[str, int]
    inside: dict[str, int]

class Counts:
    objects: dict[str, int]
    lines: list[LineCounts]
    zones: list[ZoneCounts]

class OperatingPoint:
    threshold: float
    precision: float
    recall: float
    f1: float

class _Scored:
    metrics: dict[str, float]
    ap: float | None
    ap50: float | None
    ap75: float | None
    map50: float | None
    top1: float | None
    top5: float | None
    bits_per_character: float | None

class ClassMetrics(_Scored):
    name: str
    count: int

class Evaluation(_Scored):
    samples: int
    loss: float | None
    classes: list[ClassMetrics]
    weights: Path | None
    thresholds: list[OperatingPoint]
    recommended: OperatingPoint | None
    at_threshold: OperatingPoint | None

class Progress:
    step: int
    last_step: int
    loss: float
    learning_rate: float
    validation: Evaluation | None

class TrainResult:
    folder: Path
    step: int
    finished: bool
    seconds: float
    validation: Evaluation | None

class ModelFigures:
    bytes: int
    milliseconds: float
    evaluation: Evaluation | None

class QuantizeResult:
    folder: Path
    before: ModelFigures
    after: ModelFigures
    int8_layers: list[int]
    sensitive_layers: list[int]
    calibration_samples: int
    output_error: float

class Device:
    def __init__(self, name: str, threads: int, precision: Enum, /) -> None: ...
    def name(self) -> str: ...
    def precision(self) -> Enum: ...

class Model:
    @staticmethod
    def load(files: ModelFiles, options: LoadOptions, /) -> Model: ...
    def task(self) -> Enum: ...
    def input_size(self) -> _Size: ...
    def input_channels(self) -> int: ...
    def batch_size(self) -> int: ...
    def threshold(self) -> float: ...
    def class_id(self, name: str, /) -> int: ...
    def class_names(self) -> list[str]: ...
    def detect(self, pictures: list[_Picture], bgr: bool, options: DetectOptions, /) -> list[list[Detection]]: ...
    def classify(self, pictures: list[_Picture], bgr: bool, top: int, /) -> list[list[tuple[int, float]]]: ...
    def run(self, array: NDArray[np.float32], sequence: bool, /) -> dict[int, NDArray[np.float32]]: ...
    def infer(self, array: NDArray[np.float32], /) -> dict[str, NDArray[np.float32]]: ...
    def generate(self, options: GenerateOptions, /) -> str: ...
    def evaluate(self, data: str, options: EvaluateOptions, /) -> Evaluation: ...
    def review(self, data: str, options: ReviewOptions, /) -> list[LabelIssue]: ...
    def export(self, path: str, options: ExportOptions, /) -> None: ...

def train(options: TrainOptions, on_progress: Callable[[Progress], bool], on_download: _OnBytes, /) -> TrainResult: ...
def quantize(
    files: ModelFiles, options: QuantizeOptions, loading: LoadOptions, report: Callable[[str, int, int], object], /
) -> QuantizeResult: ...
def pull(name: str, on_progress: _OnBytes, /) -> ModelFiles: ...
def find_model(model: str, weights: str, on_progress: _OnBytes, /) -> ModelFiles: ...
def is_published(model: str, /) -> bool: ...
def catalogue() -> list[str]: ...
def convert(options: ConvertOptions, /) -> tuple[int, int]: ...
def load_image(path: str, /) -> _Pixels: ...
def save_image(path: str, pixels: _Pixels, inputs: list[str], /) -> None: ...
def encode_jpeg(pixels: _Pixels, quality: int, /) -> bytes: ...
def draw(picture: _Picture, bgr: bool, objects: list[Detection], /) -> _Pixels: ...
def crop(picture: _Picture, objects: list[Detection], /) -> list[_Pixels]: ...

class VideoStream:
    def __init__(
        self, model: Model, source: str, options: DetectOptions, tracking: TrackOptions, video: VideoOptions, /
    ) -> None: ...
    def next(self) -> tuple[int, float, _Pixels, list[Detection], Counts | None] | None: ...
    def close(self) -> None: ...

class Tracker:
    def __init__(self, memory: int, /) -> None: ...
    @staticmethod
    def weak_threshold(threshold: float, /) -> float: ...
    def update(self, objects: list[Detection], threshold: float, /) -> list[Detection]: ...

class Counter:
    def __init__(self, lines: list[_Line], zones: list[_Points], /) -> None: ...
    def update(self, objects: list[Detection], /) -> None: ...
    def counts(self) -> Counts: ...

class LabelWriter:
    def __init__(self, model: Model, folder: str, form: Enum, /) -> None: ...
    def add(self, picture: _Picture, bgr: bool, stem: str, objects: list[Detection], /) -> None: ...
    def finish(self) -> tuple[int, int]: ...

class Server:
    def __init__(self, models: list[tuple[str, Model]], options: ServeOptions, /) -> None: ...
    def port(self) -> int: ...
    def close(self) -> None: ...
