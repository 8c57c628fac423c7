"""Draws the context gauge.

It brings its own dark face and light rim, so it reads on any panel. The arc's length says how full the context is,
and the sign in the middle gives the state, so nothing depends on colour.
"""

import functools
from typing import Literal

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap

from pantheon_desktop.query.views import SessionView

Sign = Literal["healthy", "watch", "handoff", "unknown", "paused", "problem"]

_SIZES = (16, 20, 22, 24, 32, 44, 48, 64)
_STEPS = 40
_FACE, _RIM, _TRACK, _INK = "#1d2127", "#c9ced6", "#565d68", "#ffffff"
_FILLS = {"healthy": "#5fe0a0", "watch": "#ffc53d", "handoff": "#ff8072"}
# Strokes on a 32 by 32 face.
_SIGNS: dict[Sign, list[tuple[float, float, float, float]]] = {
    "healthy": [],
    "watch": [(16, 11.5, 16, 18), (16, 23.4, 16, 23.5)],
    "handoff": [(11.5, 17, 20, 17), (16.5, 13, 20.5, 17), (16.5, 21, 20.5, 17)],
    "unknown": [(13, 17, 19, 17)],
    "paused": [(13, 13, 13, 21), (19, 13, 19, 21)],
    "problem": [(12.5, 13.5, 19.5, 20.5), (19.5, 13.5, 12.5, 20.5)],
}
_START_DEGREES, _SWEEP_DEGREES = 225, 270


def gauge_of(session: SessionView | None, sign: Sign | None = None) -> QIcon:
    share = session.context_share if session else None
    if not session or share is None:
        return gauge(0, sign or "unknown")
    return gauge(max(1, round(min(share, 1) * _STEPS)) / _STEPS, sign or session.health)


@functools.cache
def gauge(share: float, sign: Sign) -> QIcon:
    icon = QIcon()
    for size in _SIZES:
        icon.addPixmap(_draw(share, sign, size))
    return icon


def _draw(share: float, sign: Sign, size: int) -> QPixmap:
    pixmap = QPixmap(size, size)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(size / 32, size / 32)
        painter.setBrush(QColor(_FACE))
        painter.setPen(_pen(_RIM, 1))
        painter.drawEllipse(QRectF(0.5, 0.5, 31, 31))
        for colour, part in ((_TRACK, 1.0), (_FILLS.get(sign, _RIM), share)):
            painter.setPen(_pen(colour, 5, Qt.PenCapStyle.FlatCap))
            painter.drawArc(QRectF(5.3, 5.3, 21.4, 21.4), _START_DEGREES * 16, -round(_SWEEP_DEGREES * 16 * part))
        painter.setPen(_pen(_INK, 3.2))
        for stroke in _SIGNS[sign]:
            painter.drawLine(QLineF(*stroke))
        if sign == "healthy":
            needle = QLineF.fromPolar(6, _START_DEGREES - _SWEEP_DEGREES * share).translated(16, 16)
            painter.drawLine(needle)
    return pixmap


def _pen(colour: str, width: float, cap: Qt.PenCapStyle = Qt.PenCapStyle.RoundCap) -> QPen:
    return QPen(QColor(colour), width, Qt.PenStyle.SolidLine, cap)
