"""Carries out a draw of `Crops` on its pixels."""

import tensorflow as tf

from am3_tf.data.crops import Crops


def augment(batch: dict[str, tf.Tensor], crops: Crops) -> dict[str, tf.Tensor]:
    """`images` become float32, still from 0 to 255."""
    images, size = batch["images"][0], crops.size
    x = tf.image.crop_and_resize(images, batch["boxes"], tf.range(images.shape[0]), (size, size))
    x = tf.concat([tf.transpose(x[: crops.sideways], (0, 2, 1, 3)), x[crops.sideways :]], 0)
    x = tf.matmul(tf.reshape(x, (-1, size * size, 3)), batch["tints"]) + batch["shifts"]
    x = tf.reshape(tf.clip_by_value(x, 0, 255), (1, images.shape[0], size, size, 3))
    return {"images": x, "labels": batch["labels"]}
