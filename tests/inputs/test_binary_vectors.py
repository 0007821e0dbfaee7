import gzip
import struct

import numpy as np
import pytest
from gensim.models import FastText, fasttext

from am3_tf.inputs.word_vectors import read_word_vectors
from tests.helpers import refused

ROWS = {"cat": [1.0, 2.5, -3.0], "café": [0.5, 0.0, 4.0]}
WORD2VEC = b"2 3\n" + b"".join(
    f"{w} ".encode() + struct.pack("<3f", *v) + b"\n" for w, v in ROWS.items()
)


def test_word2vec_bare_and_packed(tmp_path):
    (tmp_path / "a.bin").write_bytes(WORD2VEC)
    (tmp_path / "a.bin.gz").write_bytes(gzip.compress(WORD2VEC))
    bare, packed = (read_word_vectors(tmp_path / n, {*ROWS, "dog"}) for n in ("a.bin", "a.bin.gz"))
    assert {word: row.tolist() for word, row in packed.vectors.items()} == ROWS
    assert bare.semantics == packed.semantics


def test_fasttext_makes_up_no_word(tmp_path):
    model = FastText([["cat", "dog"]], vector_size=4, min_count=1, bucket=20, workers=1)
    fasttext.save_facebook_model(model, str(tmp_path / "a.bin"))
    found = read_word_vectors(tmp_path / "a.bin", {"cat", "cats"}).vectors
    assert found.keys() == {"cat"}
    np.testing.assert_allclose(found["cat"], model.wv["cat"], 1e-6)


@pytest.mark.parametrize(
    "content", [WORD2VEC[:-6], b"Not found", b"", struct.pack("<2i", 793712314, 12)]
)
def test_a_broken_file_is_named(tmp_path, content):
    (tmp_path / "a.bin").write_bytes(content)
    with refused("a.bin is cut off"):
        read_word_vectors(tmp_path / "a.bin", {"cat"})
