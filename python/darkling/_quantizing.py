"""int8 models."""

from collections.abc import Callable

from . import _native
from ._model import find_files
from ._native import QuantizeResult
from ._options import Data, PathLike, Size, checked, data_paths, filled, ignore, open_device, sides


@checked
def quantize(
    model: PathLike,
    weights: PathLike | None = None,
    *,
    data: Data,
    out: PathLike,
    max_loss: float | None = None,
    names: PathLike | None = None,
    size: Size | None = None,
    overwrite: bool = False,
    threads: int = 0,
    on_progress: Callable[[str, int, int], object] | None = None,
) -> QuantizeResult:
    """Writes an int8 model, as `darkling quantize` does. `darkling.load(result.folder)` opens it.

    `data` is a data set, a folder of pictures, or a .npy file of inputs. `max_loss` is the most AP50 or top-1 to lose.
    `on_progress` is told the stage, and how much of how much is done. It stops the work by returning False.
    """
    options = filled(_native.QuantizeOptions(), data=data_paths(data), out=out, max_loss=max_loss, overwrite=overwrite)
    loading = filled(_native.LoadOptions(), device=open_device("cpu", threads), size=sides(size))
    return _native.quantize(find_files(model, weights, names), options, loading, on_progress or ignore)
