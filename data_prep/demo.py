"""A synthetic data set that needs no download: coloured shapes, named by colour and shape.

Each picture shows its class's shape beside a random other one. A single picture cannot say
which of the two is meant, but the name can: the gap that AM3 is made to close.
"""

import hashlib
import itertools

import numpy as np
from PIL import Image, ImageDraw

from am3_tf.data.sampling import generator
from am3_tf.inputs.word_vectors import WordVectors
from am3_tf.records.manifest import Semantics
from data_prep.config import PrepareConfig
from data_prep.source import Picture, Source, SourceClass
from data_prep.splits import divide

COLOURS = ("red", "orange", "yellow", "green", "lime", "cyan", "blue", "purple", "pink", "white")
# Each shape is a few rectangles (left, top, right, bottom) on a grid of 3 by 3.
SHAPES = {
    "square": [(0, 0, 3, 3)],
    "frame": [(0, 0, 3, 1), (0, 2, 3, 3), (0, 0, 1, 3), (2, 0, 3, 3)],
    "cross": [(1, 0, 2, 3), (0, 1, 3, 2)],
    "bar": [(0, 1, 3, 2)],
    "pole": [(1, 0, 2, 3)],
    "corner": [(0, 0, 1, 3), (0, 2, 3, 3)],
    "stripes": [(0, 0, 3, 1), (0, 2, 3, 3)],
    "dots": [(0, 0, 1, 1), (2, 0, 3, 1), (0, 2, 1, 3), (2, 2, 3, 3)],
}
KINDS = list(itertools.product(COLOURS, SHAPES))
SIZE, CELL, PICTURES_A_CLASS, WIDTH = 24, 3, 60, 50


def read(config: PrepareConfig) -> Source:
    ids = [f"{colour}_{shape}" for colour, shape in KINDS]
    splits = divide(ids, config.seed or 0)
    classes = []
    for index, (class_id, kind) in enumerate(zip(ids, KINDS, strict=True)):
        random = generator(0, "demo pictures", index)
        pictures: list[Picture] = [paint(kind, random) for _ in range(PICTURES_A_CLASS)]
        classes.append(SourceClass(class_id, " ".join(kind), splits[class_id], pictures))
    return Source("generated pictures", classes, word_vectors=word_vectors())


def paint(kind: tuple[str, str], random: np.random.Generator) -> np.ndarray:
    image = Image.fromarray(random.integers(0, 80, (SIZE, SIZE, 3), np.uint8))
    pen = ImageDraw.Draw(image)
    half = SIZE // 2
    shown = (kind, KINDS[random.integers(len(KINDS))])
    for (colour, shape), quarter in zip(shown, random.permutation(4), strict=False):
        x, y = np.array(divmod(quarter, 2)) * half + random.integers(half - 3 * CELL + 1, size=2)
        for box in SHAPES[shape]:
            pen.rectangle((CELL * np.array(box) + (x, y, x - 1, y - 1)).tolist(), fill=colour)
    return np.asarray(image)


def word_vectors() -> WordVectors:
    """A random vector for each word: what it looks like has to be learned from the pictures."""
    words = (*COLOURS, *SHAPES)
    table = generator(0, "demo words", 0).standard_normal((len(words), WIDTH), np.float32)
    origin = Semantics("demo vectors", hashlib.sha256(table.tobytes()).hexdigest(), WIDTH)
    return WordVectors(dict(zip(words, table, strict=True)), origin)
