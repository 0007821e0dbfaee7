"""The one way that a picture becomes the network's input."""

import io
import os
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import Image, ImageOps, JpegImagePlugin

from am3_tf.inputs.impostors import impostor
from am3_tf.records.manifest import Pictures

pillow_heif.register_heif_opener()

# Pillow's other readers include one that starts Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
FILTERS = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}
MOST_PIXELS = 250_000_000  # in a JPEG; for other formats, Pillow's own limit is 179 million
DRAFT = 2  # a large JPEG is decoded at no less than this multiple of the final size

Photo = str | os.PathLike[str] | bytes | Image.Image | np.ndarray
Box = tuple[float, float, float, float]  # left, top, right and bottom


class UnreadablePicture(Exception):
    """Says why, but not which file."""


def read_photo(photo: Photo, form: Pictures, box: Box | None = None) -> np.ndarray:
    """As `read_picture`, from a path, a file's contents, or pixels."""
    try:
        if isinstance(photo, np.ndarray):
            photo = from_array(photo)
        if isinstance(photo, Image.Image):
            return fit(to_rgb(ImageOps.exif_transpose(photo)), form)
        with io.BytesIO(photo) if isinstance(photo, bytes) else open(photo, "rb") as file:
            return read_picture(file, form, box)
    except OSError as error:
        raise UnreadablePicture(error.strerror or str(error)) from None


def from_array(pixels: np.ndarray) -> Image.Image:
    channels = pixels.shape[2:]
    if pixels.ndim < 2 or channels not in [(), (1,), (3,), (4,)] or not pixels.size:
        raise UnreadablePicture(f"its shape is {pixels.shape}, not (height, width, 3)")
    if pixels.dtype != np.uint8:  # floats may run to 1 or to 255
        raise UnreadablePicture(f"its pixels are {pixels.dtype}, not uint8 from 0 to 255")
    return Image.fromarray(pixels[..., 0] if channels == (1,) else pixels)


def read_picture(file: BinaryIO, form: Pictures, box: Box | None = None) -> np.ndarray:
    """Upright RGB, cropped to its centre square and resized: uint8 [size, size, 3]."""
    try:
        with opened(file) as image:
            if box:
                return fit(to_rgb(image.crop(box)), form)
            # A large JPEG decodes far faster at a fraction of its size.
            image.draft(None, (DRAFT * form.size, DRAFT * form.size))
            ImageOps.exif_transpose(image, in_place=True)
            return fit(to_rgb(image), form)
    except Image.UnidentifiedImageError:
        raise UnreadablePicture(f"not one of {', '.join(FORMATS)}") from None
    except (
        OSError,
        ValueError,
        SyntaxError,
        EOFError,
        RuntimeError,  # from the AVIF and HEIF decoders
        Image.DecompressionBombError,
    ) as error:
        raise UnreadablePicture(" ".join(str(error).split())) from None


def opened(file: BinaryIO) -> Image.Image:
    """Reads the header alone."""
    file.seek(0)
    start = file.read(200)
    file.seek(0)
    if kind := impostor(start):
        raise UnreadablePicture(f"it is {kind}")
    # Image.open would refuse a phone's largest JPEGs, which take little memory at a reduced scale.
    jpeg = start.startswith(b"\xff\xd8\xff")
    image = JpegImagePlugin.JpegImageFile(file) if jpeg else Image.open(file, formats=FORMATS)
    if image.width * image.height > MOST_PIXELS:
        raise UnreadablePicture(f"it has more than {MOST_PIXELS:,} pixels")
    return image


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


def fit(image: Image.Image, form: Pictures) -> np.ndarray:
    if image.size != (form.size, form.size):
        side = min(image.size)
        left, top = image.width // 2 - side // 2, image.height // 2 - side // 2
        square = image.crop((left, top, left + side, top + side))
        image = square.resize((form.size, form.size), FILTERS[form.filter])
    return np.asarray(image)
