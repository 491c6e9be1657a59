"""A 400-megapixel image through the `analyse` command, and the refusal of oversized files."""

import struct
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile

from benchmarks.harness import print_table, run
from core.assays.general.example import draw_field

SIDE_PX, TILE_PX = 20_000, 512
MEMORY_CAP_BYTES = 10**9
READ = """
import pathlib, sys
from core.errors import ImageError
from core.imaging.files import read_image
try:
    read_image(pathlib.Path(sys.argv[1]))
except ImageError as error:
    sys.exit(str(error))
"""


def write_slide(path):
    """A tiled RGB TIFF with no pyramid, paved with one generated field. Gives the objects in it."""
    field = draw_field(np.random.default_rng(0), {"compact": 0.5, "loose": 0.5})
    height, width = field.image.shape
    pixels = (field.image.pixels * (0.9, 0.8, 1.0)).astype(np.uint8)
    starts = range(0, SIDE_PX, TILE_PX)
    places = np.arange(TILE_PX)
    tifffile.imwrite(
        path,
        (pixels[(y + places) % height][:, (x + places) % width] for y in starts for x in starts),
        shape=(SIDE_PX, SIDE_PX, 3),
        dtype=np.uint8,
        tile=(TILE_PX, TILE_PX),
        compression="jpeg",
        maxworkers=1,
    )
    ends = np.array(
        [np.argwhere(field.labels == i).max(axis=0) for i in np.unique(field.labels)[1:]]
    )
    return int(((SIDE_PX - 2 - ends) // (height, width) + 1).prod(axis=1).sum())


def huge_png(width, height):
    """A valid header, and the first rows of a picture that would not fit in memory."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(10**7)))


def main():
    header = ["Exit status", "Wall s", "CPU s", "Peak MB"]
    with tempfile.TemporaryDirectory() as temporary:
        folder, out = Path(temporary, "slides"), Path(temporary, "out")
        folder.mkdir()
        analyse = "-m", "core.cli", "analyse", "general", folder, "--out", out, "--jobs", 2

        (folder / "huge.png").write_bytes(huge_png(100_000, 100_000))
        rows = [
            ["The reader alone", *run("-c", READ, folder / "huge.png", cap=MEMORY_CAP_BYTES)],
            ["`analyse`", *run(*analyse, cap=MEMORY_CAP_BYTES)],
        ]
        print_table("Refusing a 10-gigapixel PNG under a 1 GB cap", ["Process", *header], rows)
        (folder / "huge.png").unlink()

        drawn = write_slide(folder / "slide.tif")
        row = run(*analyse, "--save-masks")
        counted = pd.read_csv(out / "samples.csv")["counted"].sum()
        title = "20,000 × 20,000 RGB pixels, with report, tables and mask"
        print_table(title, [*header, "Drawn", "Counted"], [[*row, drawn, counted]])
