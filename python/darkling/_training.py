"""Training."""

import contextlib
from collections.abc import Callable
from typing import Literal

from . import _native
from ._model import pull
from ._native import Progress, TrainResult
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
from ._progress import ProgressBar


@checked
def train(
    data: Data | None = None,
    out: PathLike | None = None,
    *,
    cfg: PathLike | None = None,
    weights: PathLike | None = None,
    names: PathLike | None = None,
    template: str | None = None,
    task: Literal["boxes", "masks", "rotated", "keypoints", "classes"] | None = None,
    size: Size | None = None,
    backbone: PathLike | None = None,
    keep_classes: bool | None = None,
    steps: int | None = None,
    epochs: float | None = None,
    minutes: float | None = None,
    batch: int | None = None,
    lr: float | None = None,
    early_stop: int | None = None,
    seed: int = 0,
    augment: bool = True,
    skip_faulty: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    threads: int = 0,
    precision: Precision | None = None,
    progress: bool | None = None,
    on_progress: Callable[[Progress], bool | None] | None = None,
    on_download: Callable[[int, int], object] | None = None,
) -> TrainResult:
    """Trains as `darkling train` does. `darkling.load(result.folder)` opens the model.

    `weights` may be any model to fine-tune: a run's folder, a published name, or weights with their cfg beside them.
    `keep_classes` says whether its classes that the data lacks stay. By default they do, unless the data shares none.
    `data` may be a list of sets, and may be left out to resume.
    `task` overrides the one that the labels suggest.
    `precision` is by default the cfg's, which is "auto" for the templates with a backbone.
    `progress` shows a bar. By default that is done in a terminal or a notebook, unless there is an `on_progress`.
    `on_download` is told the bytes of a backbone so far, and in all.

    `on_progress` is called after every step, and stops the run by returning False. If it raises, or Ctrl-C is pressed,
    the run is saved before the exception goes on, so `resume=True` continues it.
    """
    if weights and _native.is_published(path_text(weights)):
        weights = pull(str(weights))
    options = filled(
        _native.TrainOptions(), data=data_paths(data or []), out=out, cfg=cfg, weights=weights, names=names
    )
    filled(options, template_name=template, backbone=path_text(backbone), size=sides(size), keep_classes=keep_classes)
    filled(options, steps=steps, epochs=epochs, minutes=minutes, early_stop=early_stop, batch=batch, learning_rate=lr)
    filled(options, seed=seed, augment=augment, skip_faulty=skip_faulty, resume=resume, overwrite=overwrite)
    filled(options, task=choose(_native.Task, task) if task else None)
    filled(options, precision=choose(_native.Precision, precision) if precision else None)
    filled(options, device=open_device(device, threads, precision or "fp32"))

    bar = ProgressBar()
    shows_bar = not on_progress and bar.has_a_viewer() if progress is None else progress

    def report(now: Progress) -> bool:
        if shows_bar:
            bar.show(now.step, now.last_step, f"loss {now.loss:.3f}")
        answer = on_progress(now) if on_progress else None
        return answer is None or bool(answer)

    with contextlib.closing(bar):
        return _native.train(options, report, on_download or ignore)
