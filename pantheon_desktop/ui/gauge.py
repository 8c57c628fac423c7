"""Draws the gauge that shows how full a session's context is.

The gauge has its own dark face and light rim, so it is legible on any panel. The arc's length shows how full the
context is, and the sign in the middle shows the state, so nothing depends on colour alone.
"""

import functools
from typing import Literal

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap

from pantheon_desktop.query.views import SessionView

Sign = Literal["healthy", "watch", "handoff", "unknown", "paused", "problem"]

_SIZES_PIXELS = (16, 20, 22, 24, 32, 44, 48, 64)
_ARC_STEPS = 40
"""The arc has only this many lengths, so that few icons are drawn and cached."""

_FACE_COLOUR = "#1d2127"
_RIM_COLOUR = "#c9ced6"
_TRACK_COLOUR = "#565d68"
_SIGN_COLOUR = "#ffffff"
_ARC_COLOURS = {"healthy": "#5fe0a0", "watch": "#ffc53d", "handoff": "#ff8072"}

# Lengths and positions are on a square canvas, which is scaled to each size.
_CANVAS = 32
_CENTRE = QPointF(16, 16)
_FACE_BOUNDS = QRectF(0.5, 0.5, 31, 31)
_ARC_BOUNDS = QRectF(5.3, 5.3, 21.4, 21.4)
_RIM_WIDTH = 1
_ARC_WIDTH = 5
_SIGN_WIDTH = 3.2
_NEEDLE_LENGTH = 6
_START_DEGREES = 225
_SWEEP_DEGREES = 270
_QT_UNITS_PER_DEGREE = 16

_SIGN_STROKES: dict[Sign, list[QLineF]] = {
    "watch": [QLineF(16, 11.5, 16, 18), QLineF(16, 23.4, 16, 23.5)],  # An exclamation mark.
    "handoff": [QLineF(11.5, 17, 20, 17), QLineF(16.5, 13, 20.5, 17), QLineF(16.5, 21, 20.5, 17)],  # An arrow.
    "unknown": [QLineF(13, 17, 19, 17)],  # A dash.
    "paused": [QLineF(13, 13, 13, 21), QLineF(19, 13, 19, 21)],  # Two bars.
    "problem": [QLineF(12.5, 13.5, 19.5, 20.5), QLineF(19.5, 13.5, 12.5, 20.5)],  # A cross.
}
"""The sign for `healthy` is not here. It is a needle, which points at the end of the arc."""


def session_gauge(session: SessionView | None, sign: Sign | None = None) -> QIcon:
    """Return a session's gauge. `sign` replaces the sign for the session's health."""
    if session is None or session.context_share is None:
        return gauge(0, sign or "unknown")
    steps = max(1, round(min(session.context_share, 1) * _ARC_STEPS))
    return gauge(steps / _ARC_STEPS, sign or session.health)


@functools.cache
def gauge(share: float, sign: Sign) -> QIcon:
    """Return a gauge in every size that a panel may ask for. `share` is how full it is, from 0 to 1."""
    icon = QIcon()
    for size in _SIZES_PIXELS:
        icon.addPixmap(_draw(share, sign, size))
    return icon


def _draw(share: float, sign: Sign, size: int) -> QPixmap:
    pixmap = QPixmap(size, size)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(size / _CANVAS, size / _CANVAS)

        painter.setBrush(QColor(_FACE_COLOUR))
        painter.setPen(_pen(_RIM_COLOUR, _RIM_WIDTH))
        painter.drawEllipse(_FACE_BOUNDS)

        _draw_arc(painter, _TRACK_COLOUR, 1)
        _draw_arc(painter, _ARC_COLOURS.get(sign, _RIM_COLOUR), share)

        painter.setPen(_pen(_SIGN_COLOUR, _SIGN_WIDTH))
        for stroke in _strokes(sign, share):
            painter.drawLine(stroke)
    return pixmap


def _draw_arc(painter: QPainter, colour: str, share: float) -> None:
    painter.setPen(_pen(colour, _ARC_WIDTH, Qt.PenCapStyle.FlatCap))
    clockwise_span = -round(_SWEEP_DEGREES * _QT_UNITS_PER_DEGREE * share)
    painter.drawArc(_ARC_BOUNDS, _START_DEGREES * _QT_UNITS_PER_DEGREE, clockwise_span)


def _strokes(sign: Sign, share: float) -> list[QLineF]:
    if sign == "healthy":
        return [QLineF.fromPolar(_NEEDLE_LENGTH, _START_DEGREES - _SWEEP_DEGREES * share).translated(_CENTRE)]
    return _SIGN_STROKES[sign]


def _pen(colour: str, width: float, cap: Qt.PenCapStyle = Qt.PenCapStyle.RoundCap) -> QPen:
    return QPen(QColor(colour), width, Qt.PenStyle.SolidLine, cap)
