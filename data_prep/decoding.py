"""Decodes pictures on every core, in order, with a bounded number in flight."""

import functools
import itertools
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from am3_tf.inputs.pictures import UnreadablePicture, read_photo
from am3_tf.inputs.workers import CORES, in_order, processes
from am3_tf.records.manifest import Pictures
from data_prep.pickles import bytes_at
from data_prep.source import Boxed, Member, Pickled, Picture

Decoded = np.ndarray | UnreadablePicture

CHUNK = 32  # pictures in a job


@functools.lru_cache(maxsize=1)
def open_archive(path: Path) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def decode(picture: Picture, form: Pictures) -> Decoded:
    try:
        if isinstance(picture, Member):
            return read_photo(open_archive(picture.archive).read(picture.name), form)
        if isinstance(picture, Pickled):
            return read_photo(bytes_at(*picture), form)
        if isinstance(picture, Boxed):
            return read_photo(picture.file, form, picture.box)
        return read_photo(picture, form)
    except (UnreadablePicture, OSError, zipfile.BadZipFile, zlib.error) as error:
        return UnreadablePicture(str(error))


def decode_chunk(pictures: Sequence[Picture], form: Pictures) -> list[Decoded]:
    return [decode(picture, form) for picture in pictures]


@contextmanager
def decoded(pictures: Sequence[Picture], form: Pictures) -> Iterator[Iterator[Decoded]]:
    with processes(CORES) as pool:
        chunks = (pictures[start : start + CHUNK] for start in range(0, len(pictures), CHUNK))
        work = functools.partial(decode_chunk, form=form)
        yield itertools.chain.from_iterable(in_order(pool, work, chunks, 4 * CORES))
