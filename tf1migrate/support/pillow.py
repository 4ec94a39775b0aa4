"""The sizes of text that Pillow gave before release 10. Each function takes the old method's object first."""

from __future__ import annotations

from typing import Any

__all__ = ["getoffset", "getsize", "textsize"]


def getsize(font: Any, text: str) -> tuple[int, int]:
    left, _, right, bottom = font.getbbox(text)
    return right - min(left, 0), bottom


def getoffset(font: Any, text: str) -> tuple[int, int]:
    left, top, _, _ = font.getbbox(text)
    return left, top


def textsize(draw: Any, text: str, font: Any = None, spacing: int = 4) -> tuple[int, int]:
    font = font or draw.getfont()
    lines = text.split("\n")
    if len(lines) == 1:
        return getsize(font, text)
    line_height = getsize(font, "A")[1] + spacing
    return max(getsize(font, line)[0] for line in lines), len(lines) * line_height - spacing
