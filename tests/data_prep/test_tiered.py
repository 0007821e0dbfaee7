"""tieredImageNet's layouts, on generated pictures."""

import io
import pickle
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from am3_tf.records.manifest import CLASS_SPLITS
from data_prep import pickles, tiered_imagenet
from data_prep.benchmark import built_in
from data_prep.config import PrepareConfig
from data_prep.decoding import decode
from tests import helpers
from tests.helpers import noise, refused

SPLITS, NAMES = built_in("tiered_imagenet")
# Not in sorted order, and with their pictures interleaved.
CLASSES = {s: [c for c in SPLITS if SPLITS[c] == s][1::-1] for s in CLASS_SPLITS}
LABELS = [0, 1, 1, 0]
PIXELS = {s: np.stack([noise(10 * i + j) for j in range(4)]) for i, s in enumerate(CLASSES)}
EXPECTED = {
    c: (s, NAMES[c], PIXELS[s][np.equal(LABELS, label)].tolist())
    for s, classes in CLASSES.items()
    for label, c in enumerate(classes)
}


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return np.frombuffer(file.getvalue(), np.uint8).copy()


def write(root, layout, protocol=2):
    for split, classes in CLASSES.items():
        labels = {
            "label_specific": np.array(LABELS),
            b"label_specific_str": [NAMES[c] for c in classes],
        }
        bgr = PIXELS[split][..., ::-1]
        if layout == "authors":
            np.savez_compressed(root / f"few-shot-{split}.npz", features=bgr, targets=LABELS)
            continue
        if layout == "pngs":
            files = [png(p)[:, None] if split == "val" else png(p) for p in PIXELS[split]]
            (root / f"{split}_images_png.pkl").write_bytes(pickle.dumps(files, protocol))
        else:
            np.savez(root / f"{split}_images.npz", images=bgr)
        content = {"labels": LABELS} if layout == "nameless" else labels
        (root / f"{split}_labels.pkl").write_bytes(pickle.dumps(content, protocol))
    return root


def read(root, **values):
    config = PrepareConfig(dataset="tiered_imagenet", source=root, output=root / "out", **values)
    form = helpers.Pictures(12)
    return {
        c.id: (c.split, c.name, [decode(p, form).tolist() for p in c.pictures])
        for c in tiered_imagenet.read(config).classes
    }


@pytest.mark.parametrize(
    ("layout", "protocol"), [("pngs", 2), ("pngs", 4), ("pngs", 5), ("npz", 4)]
)
def test_a_layout_gives_the_same_rgb_label_and_name(tmp_path, layout, protocol):
    before = set(write(tmp_path, layout, protocol).iterdir())
    assert read(tmp_path) == EXPECTED
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("layout", ["nameless", "authors"])
def test_a_copy_without_names_asks_for_them(tmp_path, layout):
    with refused("--class_names .* `train/0,"):
        read(write(tmp_path, layout))
    lines = [f"{s}/0,{classes[0]}\n{s}/1,{NAMES[classes[1]]}\n" for s, classes in CLASSES.items()]
    (tmp_path / "names.csv").write_text("".join(lines))
    assert read(tmp_path, class_names=tmp_path / "names.csv") == EXPECTED


@pytest.mark.parametrize("tree", [False, True])
def test_folders_and_imagenet_s_own_tree(tmp_path, tree):
    for c, (split, _, pictures) in EXPECTED.items():
        (folder := tmp_path / ("train" if tree else split) / c).mkdir(parents=True)
        for i, pixels in enumerate(pictures):
            Image.fromarray(np.uint8(pixels)).save(folder / f"{i}.png")
    if tree:  # ImageNet's validation pictures, and a class of its that is not in this data set
        helpers.write_photos(tmp_path / "val", EXPECTED)
        helpers.write_photos(tmp_path / "train", ["n99999999"])
    assert read(tmp_path) == EXPECTED


@pytest.mark.parametrize(
    ("layout", "name"),
    [("pngs", "val_images_png.pkl"), ("npz", "val_images.npz"), ("npz", "val_labels.pkl")],
)
def test_a_cut_off_file_is_named(tmp_path, layout, name):
    path = write(tmp_path, layout) / name
    path.write_bytes(path.read_bytes()[:-40])
    with refused(f"{name} is cut off"):
        read(tmp_path)


def test_large_files_are_streamed(tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps([png(noise(0, 84)) for _ in range(500)], 4))
    np.savez_compressed(tmp_path / "a.npz", images=np.zeros((1000, 84, 84, 3), np.uint8))
    tracemalloc.start()
    counts = (
        len([*pickles.png_offsets(tmp_path / "a.pkl")]),
        len(
            tiered_imagenet.read_pictures(
                tmp_path / "a.npz", tiered_imagenet.ARRAY, tmp_path / "out"
            )
        ),
    )
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert counts == (500, 1000)
    assert peak < 6e6  # of 10 and 21 MB


def test_the_command_prepares_pickles(tmp_path):
    words = sorted({NAMES[c].split(",")[0].split()[0].lower() for c in EXPECTED})
    vectors = helpers.write_vectors(tmp_path / "words.txt", words)
    source = {"dataset": "tiered_imagenet", "source": write(tmp_path, "pngs"), "image_size": 12}
    printed = helpers.prepare(**source, word_vectors=vectors, output=tmp_path / "out")
    assert "test: 2 classes, 4 pictures" in printed


def test_the_built_in_split():
    assert [list(SPLITS.values()).count(s) for s in CLASS_SPLITS] == [351, 97, 160]
