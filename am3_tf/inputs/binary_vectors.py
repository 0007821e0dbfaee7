"""word2vec's and fastText's .bin files, through gensim, which holds the whole file in memory."""

import gzip
import hashlib
import struct
import zlib
from collections.abc import Collection
from pathlib import Path

import numpy as np

from am3_tf.errors import UserError
from am3_tf.records.manifest import Semantics

FASTTEXT = struct.pack("<i", 793712314)  # starts its files


def read_binary(path: Path, wanted: Collection[str]) -> tuple[dict[str, np.ndarray], Semantics]:
    try:
        from gensim.models import KeyedVectors, fasttext
    except ImportError:
        raise UserError(f"Reading {path} needs gensim; run `pip install '.[vectors]'`.") from None
    name = str(path.resolve())  # which gensim cannot take for a web address
    try:
        with (gzip.open if path.suffix == ".gz" else open)(name, "rb") as file:
            start = file.read(len(FASTTEXT))
            digest = hashlib.file_digest(file, lambda: hashlib.sha256(start))
        if start == FASTTEXT:
            model = fasttext.load_facebook_vectors(name)
        else:
            model = KeyedVectors.load_word2vec_format(name, binary=True, unicode_errors="replace")
    except (AssertionError, EOFError, ValueError, gzip.BadGzipFile, struct.error, zlib.error):
        raise UserError(
            f"{path} is cut off, or not word2vec or fastText; download it again."
        ) from None
    # fastText would make up a vector for any other word from its letters.
    vectors = {word: np.array(model[word]) for word in wanted if word in model.key_to_index}
    return vectors, Semantics(path.name, digest.hexdigest(), model.vector_size)
