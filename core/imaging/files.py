"""Open an image file of any supported format, going by its content and not its name."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from core.errors import ImageError
from core.imaging.channels import pick_channel
from core.imaging.limits import MAX_VALUES, check_images, check_in_memory, check_on_disk
from core.imaging.scene import Scene
from core.records import Image

__all__ = ["MAX_VALUES", "TIFF_SIGNATURES", "open_scenes", "pick_channel", "read_image"]

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
#: The module that reads a file, by its first bytes. Each is imported when it is first needed.
READERS = {
    "tiff": TIFF_SIGNATURES,
    "pictures": (b"\x89PNG", b"\xff\xd8\xff", b"BM"),
    "zeiss": (b"ZISRAWFILE",),
    "nikon": (b"\xda\xce\xbe\x0a",),
    "leica": (b"\x70\0\0\0",),
}
FORMATS = "PNG, JPEG, BMP, TIFF, CZI, ND2, LIF, LSM, SVS or NDPI"
SIGNATURE_BYTES = 16

# A damaged file is reported once, through ImageError, and not also line by line in a log.
for library in ("tifffile", "liffile"):
    logging.getLogger(library).setLevel(logging.CRITICAL)


@contextmanager
def open_scenes(source: Path | bytes) -> Iterator[list[Scene]]:
    """The scenes in a file. Whatever goes wrong in reading them becomes an `ImageError`."""
    path = None if isinstance(source, bytes) else source
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream:
            signature = stream.read(SIGNATURE_BYTES)
            stream.seek(0)
            name = next((name for name in READERS if signature.startswith(READERS[name])), None)
            if name is None:
                raise ImageError(
                    f"not an image: expected {FORMATS}" if signature else "the file is empty"
                )
            with import_module(f"core.imaging.{name}").open_scenes(stream, path) as scenes:
                check_images(sum(scene.frames for scene in scenes))
                yield scenes
    except (ImageError, ImportError):
        raise
    except MemoryError as error:
        raise ImageError("there is not enough memory to read it in one piece") from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ImageError(f"the file cannot be opened ({error.strerror})") from error
    except Exception as error:  # Decoders raise nearly every kind of error on a damaged file.
        raise ImageError(f"the file is damaged or truncated ({error}); copy it again") from error


def check_size(scene: Scene) -> None:
    """Refuse a scene that is over a limit, or empty."""
    if min(scene.width, scene.height) < 1:
        raise ImageError("the image has no pixels")
    check_on_disk(scene.width, scene.height)
    if not scene.on_disk:
        check_in_memory(scene.width, scene.height, scene.channels)


def read_image(source: Path | bytes, index: int = 0) -> Image:
    """One of a file's images, counted from 0. A stack gives its maximum projection.

    The pixels of a large TIFF that is given by its path stay on disk.
    """
    with open_scenes(source) as scenes:
        images = [(scene, frame) for scene in scenes for frame in range(scene.frames)]
        if index >= len(images):
            raise ImageError(f"image {index + 1} was asked for, but the file has {len(images)}")
        scene, frame = images[index]
        check_size(scene)
        image = scene.load(frame)
    return replace(
        image,
        um_per_px=scene.um_per_px,
        pixel_size_source=scene.pixel_size_source if scene.um_per_px else "",
        notes=("one image for each scene and time point",) * (len(images) > 1) + image.notes,
    )
