"""Embeds the pictures of a split, each once."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from am3_tf import storage
from am3_tf.console import progress
from am3_tf.data.pipeline import batches
from am3_tf.data.sampling import InOrder
from am3_tf.methods.base import Method
from am3_tf.records.reader import Split
from am3_tf.training.run import Run


def traced(function: Callable[..., Any], xla: bool = False, **options: Any) -> Any:
    """One of a method's functions, as a graph for inference."""
    inference = functools.partial(function, training=False, **options)
    return tf.function(inference, autograph=False, jit_compile=xla or None)


def embedder(method: Method) -> Any:
    """Other people's encoders may hold operations that XLA lacks."""
    config = method.config
    return traced(method.embed, method.compute.xla and not (config.backbone or config.features))


def embed_split(
    embed: Callable[[tf.Tensor], tf.Tensor], split: Split, positions: np.ndarray, chunk: int
) -> np.ndarray:
    """A row for each picture of the split. Only those at `positions` are filled, or take memory."""
    order = InOrder(split, positions, min(chunk, len(positions)))
    starts = range(0, len(positions), order.size)
    with progress(split.name, len(positions), "picture", delay=1) as bar:
        for start, batch in zip(starts, batches(order, range(len(starts))), strict=True):
            rows, embedded = positions[start : start + order.size], embed(batch["images"])[0]
            if not start:
                features = np.zeros((len(split), *embedded.shape[1:]), np.float32)
            features[rows] = embedded[: len(rows)]
            bar.update(len(rows))
    return features


def cached(run: Run, method: Method, split: Split, keep: bool) -> np.ndarray:
    """The features of the training split, which the run keeps once its backbone is frozen."""
    if run.cache.exists():
        return load(run)
    features = embed_split(embedder(method), split, np.arange(len(split)), method.chunk)
    if keep and not run.features:  # data of features is such a cache already
        save(run, features)
    return features


def save(run: Run, features: np.ndarray) -> None:
    with storage.new_file(run.cache) as file:
        np.savez(file, features=features)


def load(run: Run) -> np.ndarray:
    with storage.read_arrays(run.cache) as stored:
        return stored["features"]
