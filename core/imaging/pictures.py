"""PNG, JPEG and BMP."""

import io

import imagecodecs
import numpy as np
from PIL import BmpImagePlugin, ExifTags, ImageFile, ImageOps, JpegImagePlugin, PngImagePlugin

from core.imaging.scene import UM_PER_INCH, Scene, picture, tagged_pixel_size, through_palette
from core.records import Array, Image

#: Naming the decoder keeps Pillow's dozens of other formats away from uploaded files.
DECODERS: dict[bytes, type[ImageFile.ImageFile]] = {
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"\xff\xd8\xff": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}
PNG_BIT_DEPTH_OFFSET = 24
QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations that swap width and height


def scenes(content: bytes, decoder: type[ImageFile.ImageFile]) -> list[Scene]:
    """The one scene of a picture, upright."""
    header = decoder(io.BytesIO(content))
    deep = header.format == "PNG" and content[PNG_BIT_DEPTH_OFFSET] == 16
    um_per_px = tagged_pixel_size(float(header.info.get("dpi", (0,))[0]), UM_PER_INCH)
    width, height = header.size
    # Asking a PNG for EXIF data that it lacks would decode all of its pixels.
    if "exif" in header.info and header.getexif().get(ExifTags.Base.Orientation) in QUARTER_TURNS:
        width, height = height, width

    def load(frame: int) -> Image:
        # Pillow cuts 16-bit colour to 8 bits.
        pixels = imagecodecs.png_decode(content) if deep else _decode(header)
        return picture(pixels, um_per_px)

    dtype = "uint16" if deep else "uint8"
    return [Scene(width, height, len(header.getbands()), 1, dtype, um_per_px, 1, load)]


def _decode(file: ImageFile.ImageFile) -> Array:
    ImageOps.exif_transpose(file, in_place=True)
    if file.mode == "P":
        palette = np.array(file.getpalette("RGB"), np.uint8).reshape(-1, 3)
        return through_palette(np.array(file), palette)
    return np.array(file if file.mode in ("L", "LA", "RGB", "RGBA") else file.convert("RGB"))
