"""Reads a file's orientation tag inside a graph. TensorFlow's decoders ignore it."""

import tensorflow as tf

JPEG, PNG = b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n"
ORIENTATION = 0x0112  # the TIFF tag
EXIF, XMP = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0"
MOST_PARTS = 100_000  # of a file; a 50-megapixel PNG has about 20,000


def piece(content: tf.Tensor, start: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    """Shorter, or empty, past the end."""
    end = tf.strings.length(content)
    start, length = (
        tf.cast(tf.clip_by_value(tf.cast(x, tf.int64), 0, tf.cast(end, tf.int64)), tf.int32)
        for x in (start, length)
    )
    return tf.strings.substr(content, start, length)


def starts(content: tf.Tensor, start: tf.Tensor, text: bytes) -> tf.Tensor:
    return piece(content, start, len(text)) == text


def number(
    content: tf.Tensor, start: tf.Tensor, length: int, little: tf.Tensor = False
) -> tf.Tensor:
    """An unsigned integer, as int64."""
    digits = tf.io.decode_raw(piece(content, start, length), tf.uint8, fixed_length=length)
    powers = tf.constant([256**i for i in range(length)], tf.int64)
    return tf.reduce_sum(tf.cast(digits, tf.int64) * tf.where(little, powers, powers[::-1]))


def metadata(content: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The EXIF and the XMP of a JPEG or PNG file, each empty if there is none."""
    is_jpeg, end = starts(content, 0, JPEG), tf.cast(tf.strings.length(content), tf.int64)

    def segment(at: tf.Tensor) -> tuple[tf.Tensor, ...]:
        marker, length = number(content, at + 1, 1), number(content, at + 2, 2)
        body = piece(content, at + 4, tf.where(marker == 0xE1, length - 2, 0))
        exif = tf.where(starts(body, 0, EXIF), piece(body, len(EXIF), length), "")
        # 0xFF is padding, and the pixels begin at 0xDA.
        after = tf.where(marker == 0xFF, at + 1, tf.where(marker == 0xDA, end, at + 2 + length))
        return after, exif, tf.where(starts(body, 0, XMP), body, "")

    def chunk(at: tf.Tensor) -> tuple[tf.Tensor, ...]:
        length = number(content, at, 4)
        exif, xmp = (
            piece(content, at + 8, tf.where(starts(content, at + 4, kind), length, 0))
            for kind in (b"eXIf", b"iTXtXML:com.adobe.xmp")
        )
        return at + 12 + length, exif, xmp

    def step(at: tf.Tensor, exif: tf.Tensor, xmp: tf.Tensor) -> list[tf.Tensor]:
        at, new_exif, new_xmp = tf.cond(is_jpeg, lambda: segment(at), lambda: chunk(at))
        state = at, tf.where(exif == "", new_exif, exif), tf.where(xmp == "", new_xmp, xmp)
        return [tf.ensure_shape(value, ()) for value in state]

    first = tf.cast(tf.where(is_jpeg, 2, len(PNG)), tf.int64)
    state = [first, tf.constant(""), tf.constant("")]
    _, exif, xmp = tf.while_loop(
        lambda at, *_: at < end, step, state, maximum_iterations=MOST_PARTS
    )
    return exif, xmp


def orientation(content: tf.Tensor) -> tf.Tensor:
    """From 1 to 8, or anything else for none. As in Pillow, EXIF comes before XMP."""
    exif, xmp = metadata(content)
    little = starts(exif, 0, b"II")
    table = number(exif, 4, 4, little)
    count = tf.minimum(number(exif, table, 2, little), 1000)
    # An entry is a tag, a type, a count and a value: six 16-bit words.
    raw = tf.io.decode_raw(piece(exif, table + 2, 12 * count), tf.uint8, fixed_length=12_000)
    pairs = tf.cast(tf.reshape(raw, (-1, 6, 2)), tf.int64)
    words = tf.reduce_sum(pairs * tf.cast(tf.where(little, [1, 256], [256, 1]), tf.int64), -1)
    is_long = words[:, 1] == 4  # where it should be a short
    values = tf.where(is_long & ~little, words[:, 5], words[:, 4])
    tagged = tf.reduce_max(tf.where(words[:, 0] == ORIENTATION, values, -1))

    rest = tf.concat([tf.strings.split(xmp, "tiff:Orientation", 1), ["", ""]], 0)[1]
    stated = number(rest, tf.where(starts(rest, 0, b">"), 1, 2), 1) - ord("0")
    return tf.where(tagged >= 0, tagged, stated)


def upright(pixels: tf.Tensor, tag: tf.Tensor) -> tf.Tensor:
    def among(*tags: int) -> tf.Tensor:
        return tf.reduce_any(tag == tf.constant(tags, tf.int64))

    turned = tf.cond(among(5, 6, 7, 8), lambda: tf.transpose(pixels, (1, 0, 2)), lambda: pixels)
    return tf.reverse(turned, tf.where([among(3, 4, 7, 8), among(2, 3, 6, 7)])[:, 0])
