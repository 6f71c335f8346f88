from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple


class Classification(NamedTuple):
    label: str
    score: float
    class_id: int

    def __repr__(self) -> str:
        return f"Classification({self.label!r}, score={self.score:.3f})"


class OperatingPoint(NamedTuple):
    """What a detector does when it keeps the scores above a threshold, over all boxes and at an IoU of 0.5."""

    threshold: float
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, repr=False)
class _Scores:
    """From 0 to 1, and None where they do not apply to this kind of model."""

    ap: float | None
    ap50: float | None
    ap75: float | None
    map50: float | None
    top1: float | None
    top5: float | None

    def __repr__(self) -> str:
        shown = [
            f"{name}={value:.4f}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in vars(self).items()
            if isinstance(value, float | int | str)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True, repr=False)
class ClassScores(_Scores):
    name: str
    count: int


@dataclass(frozen=True, repr=False)
class Evaluation(_Scores):
    samples: int
    loss: float | None
    bits_per_character: float | None
    classes: list[ClassScores] = field(default_factory=list)
    weights: Path | None = None
    thresholds: list[OperatingPoint] = field(default_factory=list)
    recommended: OperatingPoint | None = None
    at_threshold: OperatingPoint | None = None


def to_evaluation(fields: tuple[Any, ...]) -> Evaluation:
    samples, scores, loss, classes, weights, thresholds, recommended, at_threshold = fields

    def applying(values: dict[str, float]) -> dict[str, Any]:
        return {name: values.get(name) for name in ("ap", "ap50", "ap75", "map50", "top1", "top5")}

    return Evaluation(
        **applying(scores),
        samples=samples,
        loss=loss,
        bits_per_character=scores.get("bits_per_character"),
        classes=[ClassScores(**applying(own), name=name, count=count) for name, count, own in classes],
        weights=Path(weights) if weights else None,
        thresholds=[OperatingPoint(*point) for point in thresholds],
        recommended=OperatingPoint(*recommended) if recommended else None,
        at_threshold=OperatingPoint(*at_threshold) if at_threshold else None,
    )
