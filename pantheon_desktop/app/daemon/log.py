"""Sets up Pantheon's log, in which secrets are masked."""

import logging
import logging.handlers
from pathlib import Path

from pantheon_desktop.core.text import replace_surrogates
from pantheon_desktop.masking import Masker

_MAX_LOG_BYTES = 1_000_000


class _MaskingFormatter(logging.Formatter):
    """Masks the secrets in each entry, because an exception's message can quote a transcript."""

    _masker = Masker()

    def format(self, record: logging.LogRecord) -> str:
        entry = replace_surrogates(super().format(record))
        return self._masker.mask(entry)


def start_logging(path: Path) -> None:
    """Write the log to a file. When the file is full it is set aside, and replaces the file set aside before."""
    _add_handler(logging.handlers.RotatingFileHandler(path, maxBytes=_MAX_LOG_BYTES, backupCount=1, encoding="utf-8"))


def log_to_standard_error() -> None:
    """Write the log to standard error."""
    _add_handler(logging.StreamHandler())


def _add_handler(handler: logging.Handler) -> None:
    handler.setFormatter(_MaskingFormatter("%(asctime)s %(levelname)s %(message)s"))
    logger = logging.getLogger("pantheon_desktop")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
