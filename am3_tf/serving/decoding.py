"""`inputs.pictures` as graph operations, for exports, which cannot call Pillow."""

import tensorflow as tf

from am3_tf.inputs.pictures import DRAFT, MOST_PIXELS
from am3_tf.records.manifest import Pictures
from am3_tf.serving.orientation import JPEG, PNG, number, orientation, starts, upright

LIMITS = {"JPEG": MOST_PIXELS, "PNG": 50_000_000}  # a PNG is decoded whole


def fit(pictures: tf.Tensor, form: Pictures) -> tf.Tensor:
    """Crops and resizes uint8 [B, H, W, 3]."""
    height, width, size = tf.shape(pictures)[1], tf.shape(pictures)[2], form.size
    side = tf.minimum(height, width)

    def resized() -> tf.Tensor:
        top, left = height // 2 - side // 2, width // 2 - side // 2
        pixels = pictures[:, top : top + side, left : left + side]
        for shape in ((side, size), (size, size)):  # Pillow rounds between its two passes
            smooth = tf.image.resize(pixels, shape, form.filter, antialias=True)
            pixels = tf.saturate_cast(smooth + 0.5, tf.uint8)
        return pixels

    ready = (tf.size(pictures) == 0) | ((height == size) & (width == size))
    fitted = tf.cond(ready, lambda: tf.reshape(pictures, (-1, size, size, 3)), resized)
    return tf.ensure_shape(fitted, (None, size, size, 3))


def decode(content: tf.Tensor, form: Pictures) -> tf.Tensor:
    """A JPEG or PNG file to uint8 [size, size, 3]."""
    is_jpeg = starts(content, 0, JPEG)
    content = checked(content, is_jpeg | starts(content, 0, PNG), "only JPEG and PNG are read")
    pixels = tf.cond(is_jpeg, lambda: jpeg(content, form.size), lambda: png(content))
    return fit(upright(pixels, orientation(content))[None], form)[0]


def checked(content: tf.Tensor, condition: tf.Tensor, rule: str) -> tf.Tensor:
    with tf.control_dependencies([tf.Assert(condition, [rule])]):
        return tf.identity(content)


def limited(content: tf.Tensor, kind: str, height: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
    most = LIMITS[kind]
    pixels = tf.cast(height, tf.float64) * tf.cast(width, tf.float64)
    return checked(content, pixels <= most, f"a {kind} may have at most {most:,} pixels")


def jpeg(content: tf.Tensor, size: int) -> tf.Tensor:
    height, width, _ = tf.unstack(tf.io.extract_jpeg_shape(content))
    content = limited(content, "JPEG", height, width)
    room = tf.minimum(height, width) // (DRAFT * size)
    ratios = [1, 2, 4, 8]  # Pillow's `draft` takes the greatest that there is room for
    branches = [
        lambda r=r: tf.io.decode_jpeg(content, 3, r, dct_method="INTEGER_ACCURATE") for r in ratios
    ]
    return tf.switch_case(tf.reduce_sum(tf.cast(room >= ratios[1:], tf.int32)), branches)


def png(content: tf.Tensor) -> tf.Tensor:
    content = limited(content, "PNG", number(content, 20, 4), number(content, 16, 4))
    colour, alpha = tf.split(tf.cast(tf.io.decode_png(content, 4), tf.float32), [3, 1], axis=-1)
    # Below 8 bits, TensorFlow fills a missing alpha channel with the greatest value of that depth.
    filler = 2 ** tf.cast(number(content, 24, 1), tf.float32) - 1
    alpha = tf.where(tf.reduce_all(alpha == filler), 255.0, alpha)
    return tf.cast(255.5 - (255 - colour) * (alpha / 255), tf.uint8)  # over white
