"""The page for labelling."""

from typing import Literal

from . import _native
from ._model import find_files
from ._options import PathLike, choose, filled, path_text


class LabelServer:
    """Serves the page of `darkling label` at `url`, on threads of its own until it is closed.

    `model` is anything that `load` takes, and drafts from the start. `out` is the folder for the full run.
    The labels go into `folder`, which is a new one if the set had to be converted.
    """

    def __init__(
        self,
        folder: PathLike,
        model: PathLike | None = None,
        *,
        task: Literal["boxes", "masks", "rotated", "keypoints", "classes"] | None = None,
        port: int | None = None,
        out: PathLike | None = None,
        backbone: PathLike | None = None,
        learns: bool = True,
        device: str = "auto",
        threads: int = 0,
    ) -> None:
        options = filled(_native.LabellingOptions(), folder=folder, port=port, out=out, backbone=path_text(backbone))
        filled(options, model=find_files(model, None, None) if model else None, learns=learns)
        filled(options, task=choose(_native.Task, task) if task else None, device=device, threads=threads)
        self._native = _native.LabelServer(options)
        self.url = self._native.url()
        self.folder = self._native.folder()

    def close(self) -> None:
        """Saves and stops a full run that is under way."""
        self._native.close()

    def __enter__(self) -> "LabelServer":  # noqa: PYI034 (typing.Self needs Python 3.11)
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
