"""Decodes pictures on every core, in order, with a bounded number in flight."""

import functools
import itertools
import multiprocessing
import os
import signal
import threading
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import wait
from pathlib import Path

import numpy as np

from am3_tf.inputs.pictures import UnreadablePicture, read_photo
from am3_tf.inputs.workers import CORES, in_order
from am3_tf.records.manifest import Pictures
from data_prep.source import Member, Picture

Decoded = np.ndarray | UnreadablePicture

CHUNK = 32  # pictures in a job


@functools.lru_cache(maxsize=1)
def open_archive(path: Path) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def decode(picture: Picture, form: Pictures) -> Decoded:
    try:
        if isinstance(picture, Member):
            return read_photo(open_archive(picture.archive).read(picture.name), form)
        return read_photo(picture, form)
    except (UnreadablePicture, OSError, zipfile.BadZipFile, zlib.error) as error:
        return UnreadablePicture(str(error))


def decode_chunk(pictures: Sequence[Picture], form: Pictures) -> list[Decoded]:
    return [decode(picture, form) for picture in pictures]


def start_worker() -> None:
    """Leaves Ctrl-C to the parent, and ends with it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            wait([parent.sentinel])
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def decoded(pictures: Sequence[Picture], form: Pictures) -> Iterator[Iterator[Decoded]]:
    # Spawned, because forking a process that has loaded TensorFlow is unsafe.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(CORES, context, initializer=start_worker) as pool:
        chunks = (pictures[start : start + CHUNK] for start in range(0, len(pictures), CHUNK))
        work = functools.partial(decode_chunk, form=form)
        yield itertools.chain.from_iterable(in_order(pool, work, chunks, 4 * CORES))
