"""How large an image may be. Each limit is checked on a file's header, before any decoding."""

from core.errors import ImageError

#: Of an image that is read tile by tile. A whole 40× slide has up to 20,000,000,000.
MAX_PIXELS = 40_000_000_000
#: Pixels × channels of an image that has to be decoded in one piece.
MAX_VALUES = 600_000_000
#: Scenes × time points in one file.
MAX_IMAGES = 100_000


def check_in_memory(width: int, height: int, channels: int) -> None:
    if width * height * channels > MAX_VALUES:
        raise ImageError(
            f"{width:,} × {height:,} pixels × {channels:,} channels is over the limit of "
            f"{MAX_VALUES:,} values for an image in one piece; save it as a tiled TIFF"
        )


def check_on_disk(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"{width:,} × {height:,} pixels is over the limit of {MAX_PIXELS:,}; export a region"
        )


def check_images(count: int) -> None:
    if not 0 < count <= MAX_IMAGES:
        raise ImageError(f"a file may hold 1 to {MAX_IMAGES:,} images, but this one has {count:,}")
