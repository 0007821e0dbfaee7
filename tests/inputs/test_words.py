import gzip
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from am3_tf.errors import UserError
from am3_tf.inputs.names import class_vectors, meaningless, wanted_words
from am3_tf.inputs.word_vectors import read_word_vectors
from tests.helpers import refused

VOCABULARY = ["red", "fox", "Saluki", "saluki", "Podenco", "black", "footed", "spider", "café"]
VECTORS = {word: np.float32([i, 1]) for i, word in enumerate(VOCABULARY)}
TEXT = "the 0 0\nat name@domain.com 9 9\n.\xa0. 7 7\nat 1 2\ncafé 3 -4e-1\nat 8 8\n"


@pytest.mark.parametrize(
    ("name", "words", "unknown"),
    [
        ("Red_Fox", "red fox", ""),
        ("RedFox", "red fox", ""),
        ("017.Red fox (red)", "red fox red", ""),
        ("Saluki", "saluki", ""),
        ("podenco", "Podenco", ""),
        ("black-footed fox", "black footed fox", ""),
        ("spider's", "spider", ""),
        ("cafe\N{COMBINING ACUTE ACCENT}", "café", ""),
        ("arctic fox, red fox, fox", "red fox", ""),
        ("vulpes, arctic fox", "fox", "arctic"),
    ],
)
def test_which_words_make_a_name(name, words, unknown):
    result = class_vectors({"id": name}, VECTORS)["id"]
    assert (result.words, result.unknown) == (words.split(), unknown.split())


def test_a_name_is_the_mean_of_its_words():
    assert class_vectors({"id": "red fox"}, VECTORS)["id"].vector.tolist() == [0.5, 1]


@pytest.mark.parametrize("name", ["xyzzy", "", "--"])
def test_a_class_with_no_known_word_is_named(name):
    with refused("n07 .*--class_names"):
        class_vectors({"n01": "fox", "n07": name}, VECTORS)


@given(st.lists(st.sampled_from([*VOCABULARY, "RED", "Fox", "zz", *" -_,.", "'s"])).map("".join))
def test_wanted_words_are_all_that_a_name_needs(name):
    def words(vectors):
        try:
            return class_vectors({"id": name}, vectors)["id"].words
        except UserError:
            return None

    assert words({w: v for w, v in VECTORS.items() if w in wanted_words([name])}) == words(VECTORS)


def test_every_form_of_a_vector_file_is_one_source(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT, "utf-8")
    (tmp_path / "b.txt").write_bytes(f"{TEXT}\n".replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "c.vec").write_text("6 2\n" + TEXT.replace("\n", " \n"), "utf-8")
    (tmp_path / "d.txt.gz").write_bytes(gzip.compress(TEXT.encode()))
    with zipfile.ZipFile(tmp_path / "e.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("glove.6B.50d.txt", "at 5\n")
        archive.writestr("glove.6B.300d.txt", TEXT)
    results = [read_word_vectors(path, {"at", "café", "absent"}) for path in tmp_path.iterdir()]
    for result in results:
        np.testing.assert_equal(result.vectors, {"at": [1, 2], "café": np.float32([3, -0.4])})
        assert result.semantics == results[0].semantics


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.txt", b""),
        ("page.txt", b"<!DOCTYPE html>\n<html>"),
        ("pointer.txt", b"version https://git-lfs.github.com/spec/v1\n"),
        ("short.txt", b"the 1 2 3\nof 1"),
        ("nan.txt", b"the 1 2\nat nan 2\nof 1 2"),
        ("cut.gz", gzip.compress(TEXT.encode(), mtime=0)[:-12]),
        ("page.zip", b"<html>"),
    ],
)
def test_a_bad_vector_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with refused(name):
        read_word_vectors(tmp_path / name, {"at"})


@pytest.mark.parametrize("name", ["class_01", "SKU-4471", "n01532829", "B", "Type C", "7", "XYZ-9"])
def test_a_code_is_meaningless(name):
    assert meaningless(name)


@pytest.mark.parametrize("name", ["cat1", "001.Albatross", "ox", "TV", "猫", "class ring"])
def test_a_word_is_not(name):
    assert not meaningless(name)
