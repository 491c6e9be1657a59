"""Any user's text in a PDF: never taken for markup, and no character silently dropped."""

from functools import cache
from itertools import groupby
from pathlib import Path
from xml.sax.saxutils import escape

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

PLAIN, BOLD, ASIAN = "DejaVuSans", "DejaVuSans-Bold", "wqy-microhei"


@cache
def _font(name: str) -> TTFont:
    (file,) = Path(__file__).with_name("fonts").glob(f"{name}.tt?")
    pdfmetrics.registerFont(font := TTFont(name, file))
    return font


_font(PLAIN)
_font(BOLD)


def markup(text: str, font: str = PLAIN) -> str:
    """Text for a `Paragraph` in `font`."""
    return "".join(
        escape(part) if face == font else f'<font name="{face}">{escape(part)}</font>'
        for face, part in _runs(text, font)
    )


def text_width(text: str, size: float, font: str = PLAIN) -> float:
    return sum(pdfmetrics.stringWidth(part, face, size) for face, part in _runs(text, font))


def shortened(text: str, size: float, width: float) -> str:
    """The text, with as much of its middle left out as it takes to fit."""
    keep, short = min(len(text) // 2, int(width)), text
    while keep and text_width(short, size) > width:
        short, keep = f"{text[:keep]}…{text[-keep:]}", keep - 1
    return short


def draw_text(
    canvas: Canvas, x: float, y: float, text: str, size: float, anchor: float = 0
) -> None:
    """One line, with its start (`anchor` 0), middle (0.5) or end (1) at x."""
    line = canvas.beginText(x - anchor * text_width(text, size), y)
    for face, part in _runs(text, PLAIN):
        line.setFont(face, size)
        line.textOut(part)
    canvas.drawText(line)


def _runs(text: str, font: str) -> list[tuple[str, str]]:
    if text.isascii() and text.isprintable():
        return [(font, text)]
    glyphs = [_glyph(character, font) for character in text]
    return [(face, "".join(g[1] for g in run)) for face, run in groupby(glyphs, lambda g: g[0])]


@cache
def _glyph(character: str, font: str) -> tuple[str, str]:
    """The font that has a character; one that none has is spelt as its code point."""
    if character.isspace():
        return font, " "
    for name in (font, ASIAN):
        if character.isprintable() and ord(character) in _font(name).face.charToGlyph:
            return name, character
    return font, f"[U+{ord(character):04X}]"
