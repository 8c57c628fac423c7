"""Formats the benchmark's figures as a Markdown table, and judges them against their aims."""

from typing import NamedTuple

HEADER = "| Measure | Pantheon | agentsview | Ratio | Aim: at most |\n|---|---|---|---|---|"

_WHOLE_NUMBERS_FROM = 20


class Row(NamedTuple):
    """One of Pantheon's figures, with agentsview's where there is one."""

    name: str
    ours: float
    unit: str = ""
    """Empty for a count."""
    theirs: float | None = None
    aim: float | None = None
    """The most that the ratio to agentsview's figure may be. With no such figure, the most that Pantheon's may be."""

    @property
    def misses_aim(self) -> bool:
        """Return whether the row has an aim and exceeds it."""
        if self.aim is None:
            return False
        judged = self.ours / self.theirs if self.theirs else self.ours
        return judged > self.aim

    def __str__(self) -> str:
        theirs = ""
        ratio = ""
        if self.theirs:
            theirs = self._format_figure(self.theirs)
            ratio = f"{self.ours / self.theirs:.2f}×"

        aim = self._format_aim()
        if self.misses_aim:
            aim += ", **missed**"
        return f"| {self.name} | {self._format_figure(self.ours)} | {theirs} | {ratio} | {aim} |"

    def _format_figure(self, figure: float) -> str:
        if figure >= _WHOLE_NUMBERS_FROM or not self.unit:
            return f"{figure:,.0f} {self.unit}".rstrip()
        return f"{figure:.3g} {self.unit}"

    def _format_aim(self) -> str:
        if self.aim is None:
            return ""
        if self.theirs:
            return f"{self.aim:g}×"
        return f"{self.aim:g} {self.unit}".rstrip()
