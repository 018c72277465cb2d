"""Progress bars, shown only when asked for."""

from typing import Any


class Progress:
    """A context whose calls advance a tqdm bar, or do nothing."""

    def __init__(self, shown: Any = False, unit: str = "pass", total: int | None = None) -> None:
        self._bar: Any = None
        if shown:
            from tqdm.auto import tqdm

            self._bar = tqdm(total=total, unit=unit, desc="fastlr")

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def __call__(self, steps: int = 1, **figures: float) -> None:
        if self._bar is not None:
            if figures:
                self._bar.set_postfix(figures, refresh=False)
            self._bar.update(steps)


SILENT = Progress()
