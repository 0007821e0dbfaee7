"""A sentence encoder from KerasHub."""

import hashlib
from collections.abc import Sequence

import numpy as np

from am3_tf import command
from am3_tf.console import progress
from am3_tf.errors import UserError
from am3_tf.records.manifest import Semantics

BATCH = 32


def encode_sentences(preset: str, sentences: Sequence[str]) -> tuple[np.ndarray, Semantics]:
    """`preset` is a KerasHub handle or folder. The hash covers its weights, not its name."""
    command.load_tensorflow()
    try:
        import keras_hub
    except ImportError:
        raise UserError(
            "The sentence encoder needs KerasHub; run pip install '.[pretrained]' in the clone, "
            "or use --semantics=name,wordnet."
        ) from None
    try:
        model = keras_hub.models.TextEmbedder.from_preset(preset)
    except Exception as error:  # each hub has error types of its own
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise UserError(
            f"Cannot load the sentence encoder {preset} ({cause}); check the connection, "
            "or point --sentence_encoder at a copy in a folder."
        ) from None

    parts = []
    with progress("sentences", len(sentences), "class", delay=3) as bar:
        for start in range(0, len(sentences), BATCH):
            tokens = model.preprocessor(list(sentences[start : start + BATCH]))
            used = np.any(tokens["padding_mask"], axis=0)  # most of its length is padding
            parts.append(np.asarray(model({k: np.asarray(v)[:, used] for k, v in tokens.items()})))
            bar.update(len(parts[-1]))
    digest = hashlib.sha256()
    for weight in model.weights:
        digest.update(weight.numpy().tobytes())
    return np.concatenate(parts), Semantics(preset, digest.hexdigest(), parts[0].shape[1])
