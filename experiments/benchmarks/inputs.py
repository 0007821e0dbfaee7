"""Synthetic inputs of real sizes. What they show does not change how long they take."""

import io
import itertools
import pickle
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from am3_tf.inputs.names import wanted_words
from am3_tf.inputs.semantics import attribute_semantics
from am3_tf.records.manifest import CLASS_SPLITS, Pictures
from data_prep.benchmark import STANDARD, built_in
from data_prep.prepare import write_data
from data_prep.source import Source, SourceClass

NAMES = ("dog", "cat", "bird", "horse", "ship", "truck", "frog", "deer", "lamp", "chair")
DISTINCT = len(NAMES)  # pictures, which are used by turns


def photo(seed: int, size: tuple[int, int], grain: int = 6) -> Image.Image:
    """Blobs with grain, which makes a JPEG about as large as a camera's."""
    random = np.random.default_rng(seed)
    blobs = Image.fromarray(random.integers(0, 256, (9, 12, 3), np.uint8)).resize(size)
    noise = random.integers(-grain, grain + 1, (size[1], size[0], 1), np.int16) * 2
    return Image.fromarray((np.asarray(blobs) + noise).clip(0, 255).astype(np.uint8))


def encoded(image: Image.Image, kind: str) -> bytes:
    image.save(file := io.BytesIO(), kind, quality=90)
    return file.getvalue()


def photos(root: Path, count: int, size: tuple[int, int]) -> Path:
    """`count` JPEGs, in a folder for each of NAMES."""
    for i in range(count):
        (folder := root / NAMES[i % len(NAMES)]).mkdir(parents=True, exist_ok=True)
        if i < DISTINCT:
            (folder / f"{i}.jpg").write_bytes(encoded(photo(i, size), "JPEG"))
        else:
            (folder / f"{i}.jpg").hardlink_to(root / NAMES[i % DISTINCT] / f"{i % DISTINCT}.jpg")
    return root


def word_vectors(path: Path, lines: int, words: Iterable[str] = NAMES) -> Path:
    """In GloVe's form, 300 wide, with `words` last."""
    table = np.random.default_rng(0).normal(0, 0.4, (1000, 300))
    rows = [" ".join(f"{value:.5f}" for value in row) for row in table]
    with path.open("w", encoding="utf-8") as file:
        tokens = itertools.chain((f"w{i}" for i in range(lines)), words)
        file.writelines(f"{token} {row}\n" for token, row in zip(tokens, itertools.cycle(rows)))
    return path


def prepared(folder: Path, test_pictures: int) -> Path:
    """miniImageNet's form and classes, with 60 pictures in each class but the test's."""
    pools = {
        s: [np.asarray(photo(600 * k + i, (84, 84))) for i in range(600)]
        for k, s in enumerate(CLASS_SPLITS)
    }
    splits = built_in("mini_imagenet")[0]
    classes = [
        SourceClass(c, c, split, [*pools[split][: test_pictures // 20 if split == "test" else 60]])
        for c, split in splits.items()
    ]
    table = np.random.default_rng(0).normal(size=(len(splits), 300))
    vectors = attribute_semantics(dict(zip(splits, table, strict=True)))
    folder.mkdir()
    write_data("mini_imagenet", Source("synthetic", classes), *vectors, Pictures(84), folder)
    return folder


def tiered(root: Path, share: float) -> Path:
    """tieredImageNet's pickles and its words, with that share of its pictures."""
    root.mkdir()
    splits, names = built_in("tiered_imagenet")
    for split, total in zip(CLASS_SPLITS, STANDARD["tiered_imagenet"], strict=True):
        flat = (photo(total + i, (84, 84), grain=0).quantize(16) for i in range(DISTINCT))
        files = [encoded(image.convert("RGB"), "PNG") for image in flat]
        own, count = [names[c] for c in splits if splits[c] == split], round(share * total)
        labels = {"label_specific": np.arange(count) * len(own) // count, "label_specific_str": own}
        (root / f"{split}_labels.pkl").write_bytes(pickle.dumps(labels))
        arrays = [np.frombuffer(files[i % DISTINCT], np.uint8) for i in range(count)]
        with (root / f"{split}_images_png.pkl").open("wb") as file:
            pickle.dump(arrays, file, 4)
    word_vectors(root / "words.txt", 0, sorted(wanted_words(names.values())))
    return root
