"""A progress bar for terminals and notebooks."""

import sys
import time


class ProgressBar:
    """One line on standard error, which is written over."""

    WIDTH = 30
    REDRAW_SECONDS = 0.2

    def __init__(self) -> None:
        self._first: tuple[float, int] | None = None
        self._shown = 0.0

    @staticmethod
    def has_a_viewer() -> bool:
        return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)

    def show(self, step: int, last_step: int, text: str) -> None:
        now = time.monotonic()
        began, first_step = self._first = self._first or (now, step)
        if now - self._shown < self.REDRAW_SECONDS and step < last_step:
            return
        self._shown = now
        minutes, seconds = divmod(round((now - began) / max(step - first_step, 1) * (last_step - step)), 60)
        bar = ("#" * (self.WIDTH * step // last_step)).ljust(self.WIDTH, ".")
        print(
            f"\r[{bar}] {step}/{last_step}  {text}  {minutes}:{seconds:02} left  ", end="", file=sys.stderr, flush=True
        )

    def close(self) -> None:
        if self._first:
            print(file=sys.stderr)
