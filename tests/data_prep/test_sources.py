import base64
import io
import pickle
import re
import shutil
import tarfile
import unicodedata
import zipfile
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from am3_tf.data.pipeline import batches
from am3_tf.data.sampling import InOrder
from am3_tf.inputs.tables import read_table
from am3_tf.records.manifest import Manifest
from am3_tf.records.reader import Split
from data_prep import mini_arrays
from data_prep.splits import divide
from tests import helpers
from tests.helpers import ROOT, SHARED, WORDS, noise, refused, write_photos, write_vectors

MINI = {"n01532829": "train", "n01855672": "val", "n02129165": "test"}
CIFAR = ["train", "bear", "baby"]


@pytest.fixture
def prepare(tmp_path):
    words = [*WORDS, *CIFAR, "house", "finch", "goose", "lion"]
    vectors = write_vectors(tmp_path / "words.txt", words)

    def run(dataset, source, **values):
        output = tmp_path / "out"
        values = {"image_size": 12, "word_vectors": vectors} | values
        print(
            helpers.prepare("--overwrite", dataset=dataset, source=source, output=output, **values)
        )
        return Manifest.load(output)

    return run


def ids(manifest):
    return {name: [c.id for c in split.classes] for name, split in manifest.splits.items()}


def pixels(folder, name):
    split = Split(folder, name)
    return next(batches(InOrder(split, np.arange(len(split)), len(split)), [0]))["images"][0]


@pytest.fixture
def listed(tmp_path):
    root = tmp_path / "listed"
    (root / "images").mkdir(parents=True)
    write_photos(tmp_path / "folders", MINI)
    for wnid, split in MINI.items():
        rows = ["filename,label"]
        for file in (tmp_path / "folders" / wnid).iterdir():
            shutil.copy(file, root / "images" / f"{wnid}{file.name}")
            rows.append(f"{wnid}{file.name},{wnid}")
        (root / f"{split}.csv").write_text("\n".join(rows))
    return root


def test_every_mini_imagenet_layout_gives_the_same_data(prepare, listed, tmp_path, capsys):
    expected = prepare("mini_imagenet", listed)
    assert ids(expected) == {split: [wnid] for wnid, split in MINI.items()}
    np.testing.assert_array_equal(
        pixels(tmp_path / "out", "val"), [noise(1000 + i) for i in range(3)]
    )
    out, err = capsys.readouterr()
    assert "n01532829         3  house finch" in out
    assert "not the standard mini_imagenet" in err

    shutil.make_archive(listed / "images", "zip", listed, "images")
    shutil.rmtree(listed / "images")
    assert prepare("mini_imagenet", listed).splits == expected.splits
    assert prepare("mini_imagenet", tmp_path / "folders").splits == expected.splits
    for wnid, split in MINI.items():
        shutil.copytree(tmp_path / "folders" / wnid, tmp_path / "by_split" / split / wnid)
    assert prepare("mini_imagenet", tmp_path / "by_split").splits == expected.splits


def write_arrays(root, layout):
    """The pictures of `listed`, with a stray file of the training classes' other pictures."""
    root.mkdir()
    for c, (wnid, split) in enumerate(MINI.items()):
        rgb = np.stack([noise(1000 * c + i) for i in range(3)])
        if layout == "authors":
            order = mini_arrays.standard_order(split)
            np.savez(root / f"few-shot-{split}.npz", features=rgb, targets=[order.index(wnid)] * 3)
            words = np.arange(1.0, 2 * len(order) + 1).reshape(-1, 2)
            np.savez(root / f"few-shot-wordemb-{split}.npz", features=words)
            continue
        name = f"mini-imagenet-cache-{split.replace('val', 'validation')}.pkl"
        content = {b"image_data": rgb[::-1], b"class_dict": {wnid.encode(): [2, 1, 0]}}
        if layout == "category":
            name = (
                f"miniImageNet_category_split_{split.replace('train', 'train_phase_train')}.pickle"
            )
            content = {"data": rgb, "labels": [64 + c] * 3, "catname2label": {wnid: 64 + c}}
            (root / "miniImageNet_category_split_train_phase_test.pickle").write_text("unread")
        (root / name).write_bytes(pickle.dumps(content, 2))
    return root


@pytest.mark.parametrize(
    ("layout", "packing"), [("cache", "gztar"), ("category", "zip"), ("authors", "tar")]
)
def test_arrays_and_archives_give_the_same_rgb_label_name_and_vector(
    prepare, listed, tmp_path, layout, packing
):
    expected, root = prepare("mini_imagenet", listed), write_arrays(tmp_path / "arrays", layout)
    assert prepare("mini_imagenet", root).splits == expected.splits
    archive = shutil.make_archive(tmp_path / "download", packing, tmp_path, "arrays")
    renamed = shutil.move(archive, tmp_path / "no_suffix")
    assert prepare("mini_imagenet", renamed).splits == expected.splits
    assert not list(tmp_path.glob(".out*"))
    max(root.glob("*[-_]test.*")).with_name("copy_test.pkl").write_text("")
    with refused("needs one test file"):
        prepare("mini_imagenet", root)


def test_the_authors_word_embeddings_join_by_class(tmp_path):
    root = write_arrays(tmp_path / "arrays", "authors")
    helpers.prepare(dataset="mini_imagenet", source=root, output=tmp_path / "out")
    assert Split(tmp_path / "out", "test").embeddings.tolist() == [[13, 14]]  # its seventh class
    (root / "few-shot-wordemb-val.npz").unlink()
    with refused("no vector for n01855672"):
        helpers.prepare(dataset="mini_imagenet", source=root, output=tmp_path / "other")


def test_duplicates_are_kept_out_of_evaluation(prepare, tmp_path, capsys):
    root = tmp_path / "photos"
    for c, split in enumerate(("train", "val", "test")):
        write_photos(root / split, [WORDS[c]], first=c)
    clean = prepare("folder", root)
    Image.open(root / "train/worda/000.png").save(root / "test/wordc/again.bmp")
    shutil.copy(root / "val/wordb/000.png", root / "test/wordc/from_val.png")
    shutil.copy(root / "val/wordb/001.png", root / "val/wordb/copy.png")
    assert prepare("folder", root).splits == clean.splits
    assert "again.bmp (also in train class worda)" in capsys.readouterr().err
    shutil.copytree(root / "train/worda", root / "test/wordd")
    with refused("wordd has only duplicates"):
        prepare("folder", root)


def test_the_sheet_shows_each_class_s_own_pictures_and_its_name_as_text(prepare, tmp_path):
    colours = dict(zip(WORDS, [(250, 0, 0), (0, 0, 250), *noise(0)[0, :4]], strict=False))
    (tmp_path / "names.csv").write_text("worda,<b>house</b> finch")
    prepare(
        "folder",
        helpers.write_colours(tmp_path / "photos", colours),
        class_names=tmp_path / "names.csv",
    )
    page = (tmp_path / "out/classes.html").read_text("utf-8")
    (picture,) = re.findall(r'base64,([^"]+)"><figcaption>&lt;b&gt;house', page)
    red, _, blue = np.mean(Image.open(io.BytesIO(base64.b64decode(picture))), (0, 1))
    assert (red > 200, blue < 50, page.count("<figure>")) == (True, True, 6)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_class_name_in_either_unicode_form_and_a_zip_from_a_mac(prepare, tmp_path, form):
    root = write_photos(tmp_path / "photos", [unicodedata.normalize(form, "café"), *WORDS[:5]])
    vectors = write_vectors(tmp_path / "french.txt", ["café", *WORDS])
    expected = prepare("folder", root, word_vectors=vectors)
    assert "café" in [c for classes in ids(expected).values() for c in classes]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for path in root.glob("*/*"):
            archive.write(path, path.relative_to(tmp_path))
        archive.writestr("__MACOSX/photos/._x", "litter")
    unflagged = re.sub(
        rb"(PK\x03\x04...|PK\x01\x02.....)\x08",
        b"\\1\x00",
        (tmp_path / "a.zip").read_bytes(),
        flags=re.S,
    )
    (tmp_path / "a.zip").write_bytes(unflagged)
    assert prepare("folder", tmp_path / "a.zip", word_vectors=vectors).splits == expected.splits


def test_a_listed_picture_may_not_be_damaged_or_missing(prepare, listed, tmp_path):
    good = prepare("mini_imagenet", listed)
    picture = listed / "images/n02129165001.png"
    picture.write_bytes(b"<html>")
    with refused(f"Cannot read .*{picture.name}"):
        prepare("mini_imagenet", listed)
    picture.unlink()
    with refused(f"lacks 1 listed pictures: {picture.name}"):
        prepare("mini_imagenet", listed)
    assert Manifest.load(tmp_path / "out") == good
    assert not list(tmp_path.glob(".out*"))


def test_lists_that_share_a_class_are_refused(prepare, listed):
    shutil.copy(listed / "train.csv", listed / "test.csv")
    with refused("n01532829 in both train and test"):
        prepare("mini_imagenet", listed)


def test_every_cifar_layout_gives_the_same_data(prepare, tmp_path):
    folders = write_photos(tmp_path / "folders", CIFAR, size=32)
    expected = prepare("fc100", folders, image_size=32)
    assert ids(expected) == {"train": ["train"], "val": ["bear"], "test": ["baby"]}

    root = tmp_path / "cifar-100-python"
    root.mkdir()
    (root / "meta").write_bytes(pickle.dumps({b"fine_label_names": [n.encode() for n in CIFAR]}))
    for part, numbers in {"train": [0, 1], "test": [2]}.items():
        pairs = [(c, i) for i in numbers for c in range(3)]
        rows = [noise(1000 * c + i, 32).transpose(2, 0, 1).ravel() for c, i in pairs]
        content = {b"data": np.stack(rows), b"fine_labels": [c for c, _ in pairs]}
        (root / part).write_bytes(pickle.dumps(content, protocol=2))
    with tarfile.open(tmp_path / "cifar.tar.gz", "w:gz") as archive:
        archive.add(root, root.name)
    for source in (root, tmp_path, tmp_path / "cifar.tar.gz"):
        assert prepare("fc100", source, image_size=32).splits == expected.splits


def test_a_pickle_cannot_call_anything(prepare, tmp_path):
    (tmp_path / "meta").write_bytes(pickle.dumps(Counter()))
    with refused("would call collections.Counter"):
        prepare("cifar_fs", tmp_path)


def table(name):
    return list(read_table(ROOT / f"data_prep/benchmarks/{name}.csv", ("class", "split")))


@pytest.mark.parametrize(
    ("name", "sizes"),
    [("mini_imagenet", [64, 16, 20]), ("cifar_fs", [64, 16, 20]), ("fc100", [60, 20, 20])],
)
def test_the_benchmarks_have_their_published_sizes(name, sizes):
    counts = Counter(dict(table(name)).values())
    assert [counts[split] for split in ("train", "val", "test")] == sizes


@helpers.needs_real_files
def test_a_real_sample_of_mini_imagenet(prepare):
    glove = SHARED / "names/glove.840B.300d.subset.txt.gz"
    manifest = prepare("mini_imagenet", SHARED / "mini-imagenet/sample", word_vectors=glove)
    found = [[c, split] for split, classes in ids(manifest).items() for c in classes]
    assert sorted(found) == sorted(table("mini_imagenet"))
    assert {c.count for split in manifest.splits.values() for c in split.classes} == {40}
    assert manifest.splits["test"].classes[2].words == ["golden", "retriever"]


@given(st.integers(6, 200), st.integers(0, 1000))
def test_a_seed_divides_classes_whatever_their_order(count, seed):
    names = [f"c{i}" for i in range(count)]
    splits = divide(names, seed)
    assert splits == divide(names[::-1], seed)
    sizes = Counter(splits.values())
    assert min(sizes[split] for split in ("train", "val", "test")) >= min(5, count // 3)


def test_the_users_own_division_is_kept(prepare, tmp_path):
    for split, classes in {"Train": WORDS[:2], "validation": WORDS[2:3]}.items():
        write_photos(tmp_path / "photos" / split, classes, first=len(split))
    assert ids(prepare("folder", tmp_path / "photos")) == {"train": WORDS[:2], "val": WORDS[2:3]}
    write_photos(tmp_path / "photos/validation", WORDS[:1])
    with refused("worda in both"):
        prepare("folder", tmp_path / "photos")


def test_split_folders_that_divide_pictures_are_pooled(prepare, tmp_path):
    for split in ("train", "test"):
        write_photos(tmp_path / "photos" / split, WORDS[:6], first=10 * len(split))
    manifest = prepare("folder", tmp_path / "photos")
    assert [c.count for split in manifest.splits.values() for c in split.classes] == [6] * 6


def test_litter_is_ignored_and_other_files_are_named(prepare, tmp_path, capsys):
    root = write_photos(tmp_path / "photos", WORDS[:6])
    expected = prepare("folder", root)
    write_photos(root, ["__MACOSX", ".ipynb_checkpoints"])
    for name in ("worda/._000.png", "worda/Thumbs.db", "worda/notes.txt", "README"):
        (root / name).write_text("text")
    (root / "wordb/deep").mkdir()
    (root / "wordb/002.png").rename(root / "wordb/deep/002.JPG")
    (root / "wordb/loop").symlink_to(root / "wordb")
    capsys.readouterr()
    assert prepare("folder", root).splits == expected.splits
    err = capsys.readouterr().err
    assert [n in err for n in ("notes.txt", "README", "Thumbs", "MACOSX")] == [1, 1, 0, 0]


def test_class_names_change_the_vector_of_their_class(prepare, tmp_path):
    root = write_photos(tmp_path / "photos", ["sku17", *WORDS[:5]])
    (tmp_path / "names.csv").write_text("sku17,house finch\n")
    manifest = prepare("folder", root, class_names=tmp_path / "names.csv")
    split = Split(
        tmp_path / "out", next(s for s, found in ids(manifest).items() if "sku17" in found)
    )
    lines = [line.split() for line in (tmp_path / "words.txt").read_text().splitlines()]
    rows = np.float32([line[1:] for line in lines if line[0] in ("house", "finch")])
    np.testing.assert_allclose(split.embeddings[0], rows.mean(0), rtol=1e-6)


def test_a_flag_that_the_dataset_ignores_is_refused(prepare, tmp_path):
    with refused("does not use --seed"):
        prepare("fc100", tmp_path, seed=1)
