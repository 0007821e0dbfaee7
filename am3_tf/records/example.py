"""A tf.train.Example, encoded directly: importing TensorFlow takes longer than small data sets."""

import numpy as np

BYTES, FLOATS, INTEGERS = 1, 2, 3  # the fields of a tf.train.Feature


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def example(class_id: str, label: int, picture: np.ndarray) -> bytes:
    """`picture` is uint8 pixels, or a row of features."""
    features = [
        ("class_id", BYTES, class_id.encode()),
        ("features", FLOATS, picture.astype("<f4").tobytes())
        if picture.ndim == 1
        else ("image", BYTES, picture.tobytes()),
        ("label", INTEGERS, varint(label)),
    ]
    entries = (
        field(1, name.encode()) + field(2, field(kind, field(1, value)))
        for name, kind, value in features
    )
    return field(1, b"".join(field(1, entry) for entry in entries))
