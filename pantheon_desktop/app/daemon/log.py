"""The running app's log."""

import logging
import logging.handlers
from pathlib import Path

from pantheon_desktop.masking import Masker


class _MaskingFormatter(logging.Formatter):
    """An exception's message can quote a transcript."""

    _masker = Masker()

    def format(self, record: logging.LogRecord) -> str:
        return self._masker.mask(super().format(record).encode(errors="replace").decode())


def start_logging(path: Path) -> None:
    _log_to(logging.handlers.RotatingFileHandler(path, maxBytes=1_000_000, backupCount=1, encoding="utf-8"))


def log_to_standard_error() -> None:
    _log_to(logging.StreamHandler())


def _log_to(handler: logging.Handler) -> None:
    handler.setFormatter(_MaskingFormatter("%(asctime)s %(levelname)s %(message)s"))
    log = logging.getLogger("pantheon_desktop")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
