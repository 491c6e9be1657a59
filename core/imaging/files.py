"""Open an image file of any supported format, going by its content and not its name."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tifffile import TiffFile

from core.errors import ImageError
from core.imaging import pictures, tiff
from core.imaging.scene import Scene
from core.records import GREY, Image

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
#: Pixels in all the planes and channels of one scene.
MAX_VALUES = 1_500_000_000
SIGNATURE_BYTES = 8

# A damaged file is reported once, through ImageError, and not also line by line in a log.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


@contextmanager
def open_scenes(source: Path | bytes) -> Iterator[list[Scene]]:
    """The scenes in a file. Whatever goes wrong in reading them becomes an `ImageError`."""
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream:
            signature = stream.read(SIGNATURE_BYTES)
            stream.seek(0)
            if signature.startswith(TIFF_SIGNATURES):
                # A stored file is renamed, so it must not look for the rest of its OME set.
                with TiffFile(stream, _multifile=False) as file:
                    yield tiff.scenes(file)
                return
            for start, decoder in pictures.DECODERS.items():
                if signature.startswith(start):
                    yield pictures.scenes(stream.read(), decoder)
                    return
    except (ImageError, MemoryError):
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ImageError(f"the file cannot be opened ({error.strerror})") from error
    except Exception as error:  # Decoders raise nearly every kind of error on a damaged file.
        raise ImageError(f"the file is damaged or truncated ({error}); copy it again") from error
    raise ImageError(
        "not an image: expected PNG, JPEG, BMP or TIFF" if signature else "the file is empty"
    )


def read_image(source: Path | bytes, index: int = 0) -> Image:
    """Decode one of a file's images, counted from 0. A stack gives its maximum projection."""
    with open_scenes(source) as scenes:
        scene, frame = [(scene, frame) for scene in scenes for frame in range(scene.frames)][index]
        values = scene.width * scene.height * scene.channels * scene.planes
        if values > MAX_VALUES:
            raise ImageError(
                f"{scene.width} × {scene.height} pixels in {scene.channels * scene.planes} "
                f"channels and planes is over the limit of {MAX_VALUES:,} values"
            )
        return scene.load(frame)


def pick_channel(image: Image, channel: str) -> Image:
    """One channel, by name or by number from 1, as a grey image."""
    numbers = [str(number + 1) for number in range(image.channels)]
    wanted = channel.strip().casefold()
    for index, (name, number) in enumerate(zip(image.channel_names, numbers, strict=True)):
        if wanted in (name.casefold(), number):
            return replace(image, pixels=image.pixels[..., [index]].copy(), channel_names=GREY)
    raise ImageError(f"no channel “{channel}”: the image has {', '.join(image.channel_names)}")
