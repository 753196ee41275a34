"""The engine's notes, as warnings."""

import inspect
import warnings


class Note(UserWarning):
    """Something was approximated, assumed, dropped or changed. An exact, ordinary call gives none."""


def give(message: str) -> None:
    """Warns at the line that called hyperslab."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, Note, stacklevel=level)
