import shutil

import numpy as np
import pytest
import tensorflow as tf

from am3_tf import NONE_OF_THESE, Classifier
from tests.helpers import noise, refused, snapshot, tinted, write_colours

COLOURS = {"tomato": (255, 0, 0), "lawn": (0, 255, 0), "sky": (0, 0, 255)}
QUERIES = [tinted(colour, 9) for colour in COLOURS.values()]
SUPPORT = {
    name: [tinted(colour, i) for i in range(count)]
    for (name, colour), count in zip(COLOURS.items(), (1, 3, 7), strict=True)
}


@pytest.fixture(scope="module")
def classifier(head):
    return Classifier(SUPPORT, run_dir=head)


def table(classifier, photos=QUERIES, **options):
    found = classifier.predict(photos, **options)
    return np.array([[p for _, p in sorted(each.probabilities.items())] for each in found])


def close(a, b):
    np.testing.assert_allclose(a, b, atol=1e-4)


def test_unequal_counts(classifier):
    assert [p.label for p in classifier.predict(QUERIES)] == [*COLOURS]
    assert classifier.counts == {"tomato": 1, "lawn": 3, "sky": 7}
    assert 0 < classifier.lambdas["tomato"] < classifier.lambdas["sky"] <= 1
    close(table(classifier).sum(-1), 1)
    close(table(classifier, QUERIES[1]), table(classifier, np.stack(QUERIES * 7))[1:2])


def test_every_way_of_building_gives_the_same(classifier, head):
    labels = [name for name, own in SUPPORT.items() for _ in own]
    photos = np.concatenate([*SUPPORT.values()])
    close(
        table(Classifier.from_arrays(photos[::-1], labels[::-1], run_dir=head)), table(classifier)
    )
    grown = Classifier(run_dir=head)
    for name, photo in zip(labels, photos, strict=True):
        grown.add_class(name, photo)
    close(table(grown), table(classifier))


def test_codes_count_as_no_names_unless_described(classifier, head):
    codes = dict(zip(("SKU-3", "SKU-1", "SKU-2"), SUPPORT.values(), strict=True))
    coded = Classifier(codes, run_dir=head)
    assert set(coded.lambdas.values()) == {1}
    close(table(coded), table(Classifier(SUPPORT, run_dir=head, use_names=False)))
    coded.add_classes(dict.fromkeys(codes, ()), dict(zip(codes, SUPPORT, strict=True)))
    close(table(coded), table(classifier))


def test_a_code_s_description_is_read_past_its_commas(classifier):
    vectors = classifier.namer.vectors({"SKU-1": "small, with wings", "small with wings": ""})
    np.testing.assert_array_equal(*vectors.values())


def test_a_class_needs_a_photo_or_a_name(head):
    classifier = Classifier(SUPPORT | {"zebra": []}, run_dir=head)
    assert classifier.lambdas["zebra"] == 0
    before = table(classifier)
    with refused("no photo of class_9"):
        classifier.add_class("class_9")
    with refused("index 1 .*not uint8"):
        classifier.add_class("sky", [noise(0), noise(0) / 255])
    np.testing.assert_array_equal(table(classifier), before)


def test_none_of_these_takes_what_is_far_from_every_class(classifier, head):
    found = classifier.predict([*QUERIES, tinted((255, 255, 0))], none_of_these=True)
    assert [p.label for p in found] == [*COLOURS, NONE_OF_THESE]
    with refused("fewer than two classes"):
        Classifier({"sky": QUERIES[2]}, run_dir=head).predict(QUERIES)


def test_a_saved_classifier_needs_neither_its_run_nor_its_photos(head, tmp_path):
    run = shutil.copytree(head, tmp_path / "run")
    first = Classifier.from_folder(write_colours(tmp_path / "in", COLOURS), run_dir=run)
    first.save(tmp_path / "saved")
    before = snapshot(tmp_path / "saved")
    with refused("--overwrite"):
        first.save(tmp_path / "saved")
    with refused("did not make"):
        first.save(tmp_path / "in", overwrite=True)
    assert snapshot(tmp_path / "saved") == before
    for folder in (run, tmp_path / "in"):
        shutil.rmtree(folder)

    state = np.random.get_state()[1].copy()
    second = Classifier.load((tmp_path / "saved").rename(tmp_path / "moved"))
    np.testing.assert_array_equal(np.random.get_state()[1], state)
    for each in (first, second):
        each.add_class("lemon", tinted((255, 255, 0)))
    close(table(second, none_of_these=True), table(first, none_of_these=True))


def test_a_stream_reads_only_a_little_ahead(classifier):
    taken = []

    def endless():
        while True:
            taken.append(0)
            yield QUERIES[0]

    assert next(classifier.stream(endless()))[1].label == "tomato"
    assert len(taken) < 100


@pytest.mark.parametrize("method", ["am3_tadam", "protonets"])
def test_the_paper_s_methods_predict_and_export(method, trained, vectors, tmp_path):
    support = {"worda": noise(0), "xyzzy": [noise(1), noise(2)]}
    if method == "am3_tadam":
        with refused("point --word_vectors"):
            Classifier(support, run_dir=trained(method))
    classifier = Classifier(support, run_dir=trained(method), word_vectors=vectors)
    assert [mix < 1 for mix in classifier.lambdas.values()] == [method == "am3_tadam", False]
    model = tf.saved_model.load(classifier.export(tmp_path))
    files = [tf.io.encode_png(query) for query in QUERIES]
    close(model.serve(files)["probabilities"], table(classifier))
