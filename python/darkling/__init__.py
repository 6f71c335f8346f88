"""Runs and trains Darknet networks. Notes and warnings go to the logger "darkling"."""

from . import _native
from ._converting import ConvertResult, convert
from ._detections import Box, Detections
from ._importing import import_onnx
from ._labelling import LabelServer
from ._model import Classification, Model, catalogue, compare, load, pull
from ._native import (
    ClassMetrics,
    Counts,
    Detection,
    Error,
    Evaluation,
    Event,
    LabelIssue,
    Mask,
    ModelFigures,
    OperatingPoint,
    Progress,
    QuantizeResult,
    TrainResult,
    Uncertainty,
)
from ._pictures import load_image
from ._quantizing import quantize
from ._serving import Server
from ._tracking import Frame, Tracker
from ._training import train

__version__ = _native.version
__all__ = [
    "Box",
    "ClassMetrics",
    "Classification",
    "ConvertResult",
    "Counts",
    "Detection",
    "Detections",
    "Error",
    "Evaluation",
    "Event",
    "Frame",
    "LabelIssue",
    "LabelServer",
    "Mask",
    "Model",
    "ModelFigures",
    "OperatingPoint",
    "Progress",
    "QuantizeResult",
    "Server",
    "Tracker",
    "TrainResult",
    "Uncertainty",
    "catalogue",
    "compare",
    "convert",
    "import_onnx",
    "load",
    "load_image",
    "pull",
    "quantize",
    "train",
]
