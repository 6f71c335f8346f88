"""Models over HTTP."""

from collections.abc import Mapping

from . import _native
from ._model import Model
from ._options import filled


class Server:
    """Serves models by name, as `darkling serve` does, on threads of its own until it is closed.

    A `host` beyond the loopback needs an `api_key`, or `open=True`.
    """

    def __init__(
        self,
        models: Mapping[str, Model],
        *,
        host: str = "127.0.0.1",
        port: int = 8000,
        api_key: str | None = None,
        threshold: float | None = None,
        nms: float = 0.45,
        max_body_mb: float = 64,
        max_megapixels: float = 50,
        queue: int = 64,
        open: bool = False,
    ) -> None:
        options = filled(_native.ServeOptions(), host=host, port=port, api_key=api_key, threshold=threshold, nms=nms)
        filled(options, max_body_bytes=round(max_body_mb * 1e6), max_pixels=round(max_megapixels * 1e6), queue=queue)
        filled(options, open=open)
        self._native = _native.Server([(name, model._native) for name, model in models.items()], options)
        self.port = self._native.port()

    def close(self) -> None:
        """Refuses new requests, and finishes those in hand."""
        self._native.close()

    def __enter__(self) -> "Server":  # noqa: PYI034 (typing.Self needs Python 3.11)
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
