"""A sentence encoder, from KerasHub or TensorFlow Hub."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from am3_tf import command
from am3_tf.config.flags import absolute
from am3_tf.console import progress
from am3_tf.inputs import hubs
from am3_tf.records.manifest import PLAIN, Semantics

BATCH = 32

Encode = Callable[[list[str]], Any]


def encode_sentences(
    handle: str, sentences: Sequence[str], template: str = PLAIN
) -> tuple[np.ndarray, Semantics]:
    """Each sentence takes the place of {} in `template`.

    The hash covers the encoder's weights, not its name, and the template.
    """
    handle, parts = absolute(handle), []
    texts = [template.replace(PLAIN, sentence) for sentence in sentences]
    with (
        hubs.loading("sentence encoder", handle, "sentence_encoder"),
        progress("sentences", len(texts), "class", delay=20) as bar,
    ):
        encode, sha256 = load(handle)
        for start in range(0, len(texts), BATCH):
            parts.append(np.asarray(encode(texts[start : start + BATCH]), np.float32))
            bar.update(len(parts[-1]))
        table = np.concatenate(parts)
        if table.ndim != 2:
            raise ValueError("it does not give one vector for each sentence")
    if template != PLAIN:
        sha256 = hashlib.sha256(f"{sha256} {template}".encode()).hexdigest()
    return table, Semantics(handle, sha256, table.shape[1], template=template)


@functools.lru_cache(maxsize=1)  # a classifier may gain classes one at a time
def load(handle: str) -> tuple[Encode, str]:
    command.load_tensorflow()
    encode, weights = from_module(handle) if hubs.is_module(handle) else from_preset(handle)
    digest = hashlib.sha256()
    for weight in weights:
        digest.update(np.asarray(weight.numpy()).tobytes())
    return encode, digest.hexdigest()


def from_module(handle: str) -> tuple[Encode, list[Any]]:
    import tensorflow as tf

    module, encode = hubs.load_module(handle)
    return lambda texts: encode(tf.constant(texts)), hubs.module_weights(module)


def from_preset(handle: str) -> tuple[Encode, list[Any]]:
    import keras_hub

    model = keras_hub.models.TextEmbedder.from_preset(handle)

    def encode(texts: list[str]) -> Any:
        tokens = model.preprocessor(texts)
        used = np.any(tokens["padding_mask"], axis=0)  # most of its length is padding
        return model({name: np.asarray(value)[:, used] for name, value in tokens.items()})

    return encode, model.weights
