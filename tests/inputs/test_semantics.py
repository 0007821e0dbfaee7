"""The WordNet here is made up, and the sentence encoder is a small random one."""

import shutil
import sys

import keras
import keras_hub
import numpy as np
import pytest

from am3_tf.inputs import wordnet as wordnet_module
from am3_tf.inputs.sentences import encode_sentences
from am3_tf.inputs.word_vectors import read_word_vectors
from am3_tf.inputs.wordnet import read_wordnet
from am3_tf.records.reader import Split
from tests import helpers
from tests.helpers import refused

DATA = """\
  1 In the format of WordNet 3.0
00000001 03 n 01 thing 0 000 | anything
00000002 05 n 01 animal 0 001 @ 00000001 n 0000 | alive
00000003 05 n 02 bird 0 fowl 0 002 ~ 00000004 n 0000 @ 00000002 n 0000 | flies
00000004 05 n 02 crane 0 tall_wader 1 001 @ 00000003 n 0000 | long legs; "an example"
00000005 06 n 01 crane 0 001 @ 00000001 n 0000 | lifts loads
00000006 18 n 01 Crane 0 001 @i 00000001 n 0000 | a poet
00000007 18 n 01 bird 0 001 @ 00000001 n 0000 | an odd person
"""
INDEX = """\
  1 In the format of WordNet 3.0
bird n 2 2 @ ~ 2 1 00000007 00000003
crane n 3 1 @ 3 2 00000006 00000005 00000004
tall_wader n 1 1 @ 1 0 00000004
"""
CLASSES = ["n00000004", "crane", "bird", "worda", "wordb", "wordc"]
WORDS = ["crane", "tall", "wader", "bird", "fowl", "animal", "thing", *CLASSES[3:], "long", "legs"]


@pytest.fixture(scope="module")
def wordnet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wordnet") / "dict"
    folder.mkdir()
    (folder / "data.noun").write_text(DATA)
    (folder / "index.noun").write_text(INDEX)
    return folder


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    keras.utils.set_random_seed(0)
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    tokenizer = keras_hub.models.BertTokenizer(vocabulary=vocabulary)
    model = keras_hub.models.BertTextEmbedder(
        keras_hub.models.BertBackbone(len(vocabulary), 1, 1, 4, 4, max_sequence_length=16),
        preprocessor=keras_hub.models.BertTextEmbedderPreprocessor(tokenizer, sequence_length=16),
    )
    folder = tmp_path_factory.mktemp("Encoder")
    model.save_to_preset(folder)
    return folder, model


@pytest.mark.parametrize(
    ("class_id", "name", "expected"),
    [
        ("n00000004", "anything", "n00000004"),
        ("a", "Crane", "n00000005"),
        ("a", "crane, bird", "n00000004"),
        ("a", "001.Tall_Waders", "n00000004"),
        ("a", "small bird", "n00000003"),
        ("a", "xyzzy", None),
        ("a", "...", None),
    ],
)
def test_the_meaning_of_a_class(wordnet, class_id, name, expected):
    assert getattr(read_wordnet(wordnet).meaning(class_id, name), "id", None) == expected


@pytest.mark.parametrize("form", ["zip", "gztar"])
def test_wordnet_as_downloaded_and_cut_off(wordnet, tmp_path, form):
    archive = tmp_path / shutil.make_archive(tmp_path / "wordnet", form, wordnet.parent)
    assert read_wordnet(archive).synsets == read_wordnet(wordnet.parent).synsets != {}
    archive.write_bytes(archive.read_bytes()[:200])
    with refused("cut off or not WordNet"):
        read_wordnet(archive)


def test_an_installed_wordnet_is_found_and_a_missing_one_named(wordnet, monkeypatch):
    monkeypatch.setattr(wordnet_module, "INSTALLED", ())
    monkeypatch.setenv("WNSEARCHDIR", str(wordnet))
    assert read_wordnet(None).version == "3.0"
    monkeypatch.delenv("WNSEARCHDIR")
    with refused("install the package wordnet-base"):
        read_wordnet(None)


def test_another_version_is_searched_by_name():
    other = wordnet_module.WordNet(DATA.replace("3.0", "3.1"), INDEX)
    assert other.meaning("n00000004", "bird").id == "n00000003"


def test_a_sentence_is_encoded_as_kerashub_would(encoder):
    folder, model = encoder
    sentences = ["crane", "tall wader: long legs"] * 16 + ["bird " * 40]
    vectors, origin = encode_sentences(str(folder), sentences)
    np.testing.assert_allclose(vectors, model(model.preprocessor(sentences)), atol=1e-5)
    assert origin.width == 4


def test_a_missing_encoder_is_named(tmp_path, monkeypatch):
    with refused("Cannot load the sentence encoder .*--sentence_encoder"):
        encode_sentences(str(tmp_path), ["crane"])
    monkeypatch.setitem(sys.modules, "keras_hub", None)
    with refused(r"pip install '\.\[pretrained\]'"):
        encode_sentences(str(tmp_path), ["crane"])


@pytest.fixture
def prepare(tmp_path):
    photos = helpers.write_photos(tmp_path / "photos", CLASSES)
    (tmp_path / "names.csv").write_text("n00000004,tall wader")
    rows = [f"{c},train" for c in CLASSES]
    (tmp_path / "splits.csv").write_text("\n".join(["class,split", *rows]))
    files = {"class_names": tmp_path / "names.csv", "split_file": tmp_path / "splits.csv"}

    def run(**values):
        output = tmp_path / "out"
        text = helpers.prepare(
            "--overwrite", dataset="folder", source=photos, output=output, **files, **values
        )
        split = Split(output, "train")
        rows = zip(split.classes, split.embeddings, strict=True)
        return text, split.manifest.semantics, {c.id: (c, vector) for c, vector in rows}

    return run


def test_rich_semantics_join_three_unit_vectors(prepare, wordnet, encoder, tmp_path):
    words = helpers.write_vectors(tmp_path / "words.txt", WORDS)
    (tmp_path / "about.csv").write_text("crane,a tall thing")
    sources = {"word_vectors": words, "wordnet": wordnet, "sentence_encoder": encoder[0]}
    text, origin, classes = prepare(
        semantics="Rich", descriptions=tmp_path / "about.csv", **sources
    )
    assert [(part.source.split(":")[0], part.width) for part in origin.parts] == [
        ("name", 6), ("wordnet", 6), ("sentence", 4)
    ]  # fmt: skip
    sentences = [classes[c][0].sentence for c in ("n00000004", "crane", "worda")]
    assert sentences == ["tall wader: long legs", "crane: a tall thing", "worda"]
    assert "[crane, tall wader, bird, animal]" in text

    table, model = read_word_vectors(words, WORDS).vectors, encoder[1]
    parts = [
        table["tall"] + table["wader"],
        sum(table[word] for word in ("crane", "tall", "wader", "bird", "animal")),
        model(model.preprocessor(sentences[:1])).numpy()[0],
    ]
    entry, vector = classes["n00000004"]
    np.testing.assert_allclose(vector, np.hstack([p / np.linalg.norm(p) for p in parts]), atol=1e-5)
    assert entry.synset == "n00000004"
    np.testing.assert_allclose(classes["worda"][1][:6], classes["worda"][1][6:12])


def test_other_sources_of_equal_width_are_another_space(prepare, wordnet, tmp_path):
    words = helpers.write_vectors(tmp_path / "words.txt", WORDS)
    name = prepare(word_vectors=words)[1]
    relatives = prepare(word_vectors=words, semantics="wordnet", wordnet=wordnet)[1]
    assert (name.width, name.parts) == (relatives.width, [])
    assert name != relatives


def test_sentences_alone_need_no_word_vectors(prepare, encoder):
    assert prepare(semantics="sentence", sentence_encoder=encoder[0])[1].width == 4


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"descriptions": "a.csv"}, "add sentence to --semantics"),
        ({"wordnet": "dict"}, "add wordnet to --semantics"),
        ({"semantics": "sentence", "word_vectors": "a.txt"}, "add name to --semantics"),
        ({"semantics": "glove"}, "one of name, wordnet, sentence, rich"),
        ({"semantics": ""}, "is empty"),
    ],
)
def test_a_source_that_would_go_unread_is_refused(prepare, values, message):
    with refused(message):
        prepare(**values)
