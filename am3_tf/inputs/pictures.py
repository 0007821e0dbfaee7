"""The one way that a picture file becomes the network's input."""

from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps

# Pillow's other readers include one that starts Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM")


class UnreadablePicture(Exception):
    """Says why, but not which file."""


def read_picture(file: BinaryIO, size: int) -> np.ndarray:
    """Upright RGB, cropped to its centre square and resized: uint8 [size, size, 3]."""
    try:
        with Image.open(file, formats=FORMATS) as image:
            # A large JPEG decodes far faster at a fraction of its size.
            image.draft(None, (2 * size, 2 * size))
            ImageOps.exif_transpose(image, in_place=True)
            return fit(to_rgb(image), size)
    except Image.UnidentifiedImageError:
        raise UnreadablePicture(f"not one of {', '.join(FORMATS)}") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UnreadablePicture(str(error)) from None


def to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    elif image.mode == "F":
        raise UnreadablePicture("floating-point pixels have no fixed range")
    if image.has_transparency_data:  # dropping alpha would show hidden colours
        return Image.alpha_composite(
            Image.new("RGBA", image.size, "white"), image.convert("RGBA")
        ).convert("RGB")
    return image if image.mode == "RGB" else image.convert("RGB")


def fit(image: Image.Image, size: int) -> np.ndarray:
    if image.size != (size, size):
        side = min(image.size)
        left, top = image.width // 2 - side // 2, image.height // 2 - side // 2
        square = image.crop((left, top, left + side, top + side))
        image = square.resize((size, size), Image.Resampling.BILINEAR)
    return np.asarray(image)
