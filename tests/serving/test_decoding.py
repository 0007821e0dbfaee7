"""An export must see the pixels that Pillow gives `predict`."""

import io

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

from am3_tf.inputs.pictures import read_photo
from am3_tf.records.manifest import Pictures
from am3_tf.serving.decoding import decode, fit
from tests.helpers import noise

FORM = Pictures(12, filter="bicubic")
SIDES = st.integers(5, 260)
in_graph = tf.function(
    lambda content: decode(content, FORM), [tf.TensorSpec((), tf.string)], autograph=False
)


def photo(width=90, height=61):
    return Image.fromarray(noise(0, 7)).resize((width, height), Image.Resampling.BICUBIC)


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def assert_same(content, most=2):
    assert np.abs(in_graph(content).numpy().astype(int) - read_photo(content, FORM)).max() <= most


@given(SIDES, SIDES, st.integers(0, 9), st.sampled_from("<>"), st.sampled_from(["JPEG", "PNG"]))
def test_any_size_orientation_and_byte_order(width, height, tag, order, kind):
    exif = Image.Exif()
    exif.endian = order
    exif.update({0x010F: "Maker", 0x0112: tag, 0x0131: "Editor"})
    assert_same(saved(photo(width, height), kind, exif=exif))


@pytest.mark.parametrize("tag", range(1, 9))
def test_an_orientation_in_xmp(tag):
    assert_same(saved(photo(), "JPEG", xmp=f'<x tiff:Orientation="{tag}"/>'.encode()))
    (text := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", f"<tiff:Orientation>{tag}<")
    assert_same(saved(photo(), "PNG", pnginfo=text))


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        *((mode, "JPEG", {"progressive": True}) for mode in ("L", "RGB", "CMYK")),
        *((mode, "PNG", {}) for mode in ("1", "L", "LA", "P", "RGBA")),
        ("P", "PNG", {"transparency": bytes(range(0, 250, 2))}),
        ("1", "PNG", {"transparency": 0}),
        ("P", "PNG", {"bits": 4}),
        ("L", "PNG", {"transparency": 120}),
        ("RGB", "MPO", {"save_all": True, "append_images": [photo(20, 30)]}),
    ],
)
def test_every_mode(mode, kind, options):
    image = photo().convert(mode)
    if "A" in mode:
        image.putalpha(photo().getchannel("R"))
    assert_same(saved(image, kind, **options))


def test_16_bit_grey():
    assert_same(saved(Image.fromarray(noise(0, 30)[..., 0].astype(np.uint16) * 257), "PNG"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *((saved(photo(), kind), "only JPEG and PNG") for kind in ("WEBP", "GIF", "BMP", "TIFF")),
        (b"", "only JPEG and PNG"),
        (saved(photo(), "JPEG")[:-200], "(?i)jpeg"),
        (saved(photo(), "PNG")[:16] + b"\xff" * 8, "at most 50,000,000 pixels"),
    ],
    ids=range(7),
)
def test_anything_else_is_an_error(content, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        in_graph(content)


@pytest.mark.parametrize("shape", [(90, 61), (61, 90), (12, 12), (9, 9)])
def test_pixels_are_cropped_and_resized_as_in_preparation(shape):
    pixels = noise(0, 90)[: shape[0], : shape[1]]
    served = fit(tf.constant(pixels[None]), Pictures(12)).numpy()[0].astype(int)
    assert np.abs(served - read_photo(pixels, Pictures(12))).max() <= 1
