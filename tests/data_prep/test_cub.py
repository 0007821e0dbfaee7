"""CUB's readers, on its real lists and attributes with generated pictures and features."""

import shutil

import numpy as np
import pytest
import scipy.io
from PIL import Image

from am3_tf.data.pipeline import batches
from am3_tf.data.sampling import InOrder
from am3_tf.records.manifest import Manifest
from am3_tf.records.reader import Split
from data_prep import cub
from tests import helpers
from tests.helpers import SHARED, needs_real_files, refused


def column(path):
    return [line.split()[1] for line in path.read_text().splitlines()]


def contents(folder, name):
    split = Split(folder, name)
    (batch,) = batches(InOrder(split, np.arange(len(split)), len(split)), [0])
    return split, batch["images"][0].numpy()


def sizes(folder):
    splits = Manifest.load(folder).splits
    return {s: (len(e.classes), sum(c.count for c in e.classes)) for s, e in splits.items()}


@pytest.fixture
def real(tmp_path):
    return shutil.copytree(SHARED / "cub", tmp_path / "cub", copy_function=shutil.copyfile)


def assert_joined_by_name(split, numbers):
    """`numbers` are what the pictures or features say of their class in classes.txt."""
    own = np.array([int(c.id[:3]) for c in split.classes])
    np.testing.assert_array_equal(numbers, own[split.labels(np.arange(len(split)))])
    table = np.loadtxt(SHARED / "cub" / cub.ATTRIBUTES)[own - 1]
    np.testing.assert_allclose(
        split.embeddings, table / np.linalg.norm(table, axis=1)[:, None], atol=1e-6
    )


@needs_real_files
def test_the_real_lists_with_generated_pictures(real, tmp_path, capsys):
    names, labels = column(real / "classes.txt"), column(real / "image_class_labels.txt")
    for number, name in enumerate(names, 1):
        (real / "images" / name).mkdir(parents=True)
        Image.new("RGB", (8, 8), (number, 0, 9)).save(real / "images" / name / "0.png")
        (real / "images" / name / "unlisted.png").write_text("never read")
    lines = [f"{i} {names[int(label) - 1]}/0.png\r\n" for i, label in enumerate(labels, 1)]
    (real / "images.txt").write_text("".join(reversed(lines)))
    helpers.prepare(dataset="cub", source=real, image_size=8, output=tmp_path / "data")
    assert "not the standard" not in capsys.readouterr().err
    assert sizes(tmp_path / "data") == {"train": (100, 5875), "val": (50, 2946), "test": (50, 2967)}
    split, pixels = contents(tmp_path / "data", "test")
    assert_joined_by_name(split, pixels[:, 0, 0, 0])
    assert split.classes[0].name == "Groove billed Ani"
    assert cub.read_pictures(real, boxed=True).classes[0].pictures[0].box == (60, 27, 385, 331)


@needs_real_files
@pytest.mark.parametrize("release", ["this", "without val_loc", "with test pictures in val_loc"])
def test_the_real_splits_with_generated_features(real, tmp_path, release):
    lists = scipy.io.loadmat(real / "att_splits.mat")
    order = [str(name[0][0]) for name in lists["allclasses_names"]]
    names, numbers = (
        column(real / "classes.txt"),
        np.array(column(real / "image_class_labels.txt"), int),
    )
    assert order != names
    labels = np.array([order.index(name) + 1 for name in names], np.uint8)[numbers - 1]
    features = np.stack([numbers, np.arange(1, len(numbers) + 1)]).astype(float)
    scipy.io.savemat(real / "res101.mat", {"features": features, "labels": labels[:, None]})
    if release == "without val_loc":
        del lists["val_loc"], lists["train_loc"]
    elif release != "this":
        lists["val_loc"] = (
            np.flatnonzero(np.isin(labels, labels[lists["val_loc"] - 1]))[:, None] + 1
        )
    scipy.io.savemat(real / "att_splits.mat", {k: v for k, v in lists.items() if k[0] != "_"})

    helpers.prepare(dataset="cub", source=real, output=tmp_path / "data")
    expected = {
        "train": (100, 4702),
        "val": (50, 2355),
        "test": (50, 2967),
        "seen_test": (100, 1173),
    }
    assert sizes(tmp_path / "data") == expected
    helpers.prepare(dataset="cub", source=real, merge_val=True, output=tmp_path / "all")
    for name, place in (("train", "trainval"), ("test", "test_unseen"), ("seen_test", "test_seen")):
        split, rows = contents(tmp_path / "all", name)
        assert_joined_by_name(split, rows[:, 0])
        assert sorted(rows[:, 1]) == sorted(lists[f"{place}_loc"].ravel())


def test_a_small_copy_is_cropped_to_its_boxes(tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "attributes").mkdir()
    Image.fromarray(helpers.noise(0, 20)).save(tmp_path / "images/a b.png")
    files = {
        "classes": "1 004.Groove_billed_Ani",
        "images": "1 a b.png",
        "image_class_labels": "1 1",
    }
    for name, text in (
        files | {"bounding_boxes": "1 3.0 5.0 8.0 8.0", cub.ATTRIBUTES[:-4]: "3 4"}
    ).items():
        (tmp_path / f"{name}.txt").write_text(text)
    source = {"dataset": "cub", "source": tmp_path, "image_size": 8, "boxes": True}
    helpers.prepare(**source, output=tmp_path / "data")
    split, pixels = contents(tmp_path / "data", "test")
    np.testing.assert_array_equal(pixels[0], helpers.noise(0, 20)[5:13, 3:11])
    np.testing.assert_allclose(split.embeddings, [[0.6, 0.8]])
    (tmp_path / "image_class_labels.txt").write_text("1 2")
    with refused("do not agree"):
        helpers.prepare(**source, output=tmp_path / "other")


def test_small_features_follow_their_own_order_of_names(tmp_path):
    scipy.io.savemat(
        tmp_path / "res101.mat", {"features": np.eye(4), "labels": [[2], [1], [1], [2]]}
    )
    places = {"trainval_loc": [[1]], "test_seen_loc": [[4]], "test_unseen_loc": [[3], [2]]}
    lists = {"att": [[0, 1], [1, 0]], "allclasses_names": np.array(["b", "a"], object)} | places
    scipy.io.savemat(tmp_path / "att_splits.mat", lists)
    helpers.prepare(dataset="cub", source=tmp_path, output=tmp_path / "data")
    split, rows = contents(tmp_path / "data", "test")
    assert (split.classes[0].id, split.embeddings.tolist()) == ("b", [[0, 1]])
    np.testing.assert_array_equal(rows, np.eye(4)[1:3])
    (tmp_path / "res101.mat").write_text("<html>Not found</html>")
    with refused("res101.mat is a web page"):
        helpers.prepare(dataset="cub", source=tmp_path, output=tmp_path / "other")
