"""The tf.data pipeline: a sampler's positions in, batches of pictures out."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import tensorflow as tf

from am3_tf.data.augmentation import augment
from am3_tf.data.crops import Crops
from am3_tf.data.sampling import Sampler
from am3_tf.errors import UserError
from am3_tf.records.manifest import Manifest

Batch = dict[str, tf.Tensor]


def parsed(records: tf.Tensor, manifest: Manifest) -> tf.Tensor:
    """uint8 pictures [B, size, size, 3], or float32 features [B, width]."""
    if manifest.features:
        row = tf.io.FixedLenFeature([manifest.features.width], tf.float32)
        return tf.io.parse_example(records, {"features": row})["features"]
    content = tf.io.parse_example(records, {"image": tf.io.FixedLenFeature([], tf.string)})["image"]
    size = manifest.pictures.size
    return tf.reshape(tf.io.decode_raw(content, tf.uint8), [records.shape[0], size, size, 3])


def batches(
    sampler: Sampler, indices: Sequence[int], share: Callable[[int], slice] = slice
) -> Iterator[Batch]:
    """The draws at `indices`, in order and read ahead, with pictures as `parsed` gives them.

    Of a pass of n pictures, only `share(n)` are read. The others are zeros.
    """
    split, template = sampler.split, sampler.draw(0)
    failures: list[Exception] = []

    def read(index: np.int64) -> list[np.ndarray]:
        draw = sampler.draw(int(index))
        try:
            records = [
                np.array(split.read(at.flat[share(at.size)]), object)
                for at in draw.pictures.values()
            ]
        except (UserError, OSError) as error:
            failures.append(error)  # TensorFlow would keep only its traceback's text
            raise
        return [*records, *draw.arrays.values()]

    def load(index: tf.Tensor) -> Batch:
        dtypes = [tf.string] * len(template.pictures) + [a.dtype for a in template.arrays.values()]
        values = tf.numpy_function(read, [index], dtypes, stateful=False)
        batch = dict(
            zip([*template.pictures, *template.arrays], tf.nest.flatten(values), strict=True)
        )
        for name, positions in template.pictures.items():
            start, end, _ = share(positions.size).indices(positions.size)
            rows = parsed(tf.ensure_shape(batch[name], [end - start]), split.manifest)
            if end - start < positions.size:
                rows = tf.pad(
                    rows, [(start, positions.size - end), *[(0, 0)] * (rows.shape.rank - 1)]
                )
            batch[name] = tf.reshape(rows, [*positions.shape, *rows.shape[1:]])
        for name, array in template.arrays.items():
            batch[name] = tf.ensure_shape(batch[name], array.shape)
        return augment(batch, sampler) if isinstance(sampler, Crops) else batch

    dataset = tf.data.Dataset.from_tensor_slices(np.asarray(indices, np.int64))
    # There is nothing to tune, and the tuner's thread can take seconds to stop.
    (options := tf.data.Options()).autotune.enabled = False
    dataset = dataset.with_options(options)
    try:
        yield from dataset.map(load, num_parallel_calls=2, deterministic=True).prefetch(2)
    except tf.errors.OpError:
        if failures:
            raise failures[0] from None
        raise
