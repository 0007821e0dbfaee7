import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from am3_tf.inputs.pictures import UnreadablePicture, read_photo, read_picture
from am3_tf.records.manifest import Pictures
from tests.helpers import SHARED, needs_real_files, noise


def saved(image, form="PNG", **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file


def test_the_centre_square_is_kept():
    wide = np.hstack([noise(0)[:, :4], noise(1), noise(2)[:, :4]])
    np.testing.assert_array_equal(
        read_picture(saved(Image.fromarray(wide)), Pictures(12)), noise(1)
    )


def test_exif_rotation_is_applied():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    sideways = Image.fromarray(np.rot90(noise(0)))
    np.testing.assert_array_equal(read_picture(saved(sideways, exif=exif), Pictures(12)), noise(0))


@pytest.mark.parametrize(
    ("mode", "colour", "form", "expected"),
    [
        ("L", 90, "PNG", [90, 90, 90]),
        ("I;16", 90 * 257, "PNG", [90, 90, 90]),
        ("RGBA", (200, 0, 0, 0), "PNG", [255, 255, 255]),
        ("P", (10, 20, 30), "GIF", [10, 20, 30]),
        ("CMYK", (0, 255, 255, 0), "TIFF", [255, 0, 0]),
    ],
)
def test_every_mode_becomes_rgb(mode, colour, form, expected):
    assert (
        read_picture(saved(Image.new(mode, (9, 9), colour), form), Pictures(8))[4, 4].tolist()
        == expected
    )


@pytest.mark.parametrize("keep", [0, 20, 700])
def test_a_cut_off_picture_is_unreadable(keep):
    content = saved(Image.fromarray(noise(0, 40)), "JPEG").getvalue()
    with pytest.raises(UnreadablePicture):
        read_picture(io.BytesIO(content[:keep]), Pictures(8))


@needs_real_files
@pytest.mark.parametrize("name", ["Landscape_1.jpg", "Landscape_6.jpg"])
def test_a_real_photo_is_close_to_a_full_size_decode(name):
    upright = Image.open(SHARED / "photos/Landscape_1.jpg").crop((300, 0, 1500, 1200))
    expected = np.asarray(upright.resize((84, 84), Image.Resampling.BILINEAR), float)
    with (SHARED / "photos" / name).open("rb") as file:
        assert np.abs(read_picture(file, Pictures(84)) - expected).mean() < 2


def test_a_photo_is_the_same_in_every_form(tmp_path):
    image, form = Image.fromarray(noise(0, 30)), Pictures(12, filter="bicubic")
    image.save(path := tmp_path / "a.png")
    expected = image.resize((12, 12), Image.Resampling.BICUBIC)
    for photo in (path, str(path), path.read_bytes(), image, noise(0, 30)):
        np.testing.assert_array_equal(read_photo(photo, form), expected)


@pytest.mark.parametrize(
    ("pixels", "cause"), [(noise(0) / 255, "not uint8"), (noise(0).transpose(2, 0, 1), "shape")]
)
def test_an_ambiguous_array_is_refused(pixels, cause):
    with pytest.raises(UnreadablePicture, match=cause):
        read_photo(pixels, Pictures(8))


@pytest.mark.parametrize("form", ["JPEG", "MPO", "PNG", "WEBP", "AVIF", "HEIF", "TIFF"])
def test_a_sideways_photo_comes_out_upright_in_every_format(form):
    upright = np.kron(
        np.uint8([[[250, 0, 0], [0, 250, 0]], [[0, 0, 250], [9, 9, 9]]]),
        np.ones((32, 32, 1), np.uint8),
    )
    exif, sideways = Image.Exif(), Image.fromarray(np.rot90(upright))
    exif[ExifTags.Base.Orientation] = 6
    second = {"save_all": True, "append_images": [sideways.rotate(90)]} if form == "MPO" else {}
    found = read_picture(saved(sideways, form, exif=exif.tobytes(), **second), Pictures(8))
    np.testing.assert_allclose(found[1::5, 1::5], upright[::32, ::32], atol=12)


def test_heic_is_read():
    file = saved(Image.new("RGB", (64, 64), (200, 30, 30)), "HEIF")
    np.testing.assert_allclose(read_picture(file, Pictures(8))[4, 4], [200, 30, 30], atol=4)
