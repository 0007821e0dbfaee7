"""Decodes pictures on every core, in order, with a bounded number in flight."""

import functools
import io
import multiprocessing
import os
import signal
import threading
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import wait
from pathlib import Path

import numpy as np
from PIL import Image

from am3_tf.inputs.pictures import UnreadablePicture, fit, read_picture
from data_prep.source import Member, Picture

Decoded = np.ndarray | UnreadablePicture

CHUNK = 32  # pictures in a job
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.lru_cache(maxsize=1)
def open_archive(path: Path) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def decode(picture: Picture, size: int) -> Decoded:
    try:
        if isinstance(picture, np.ndarray):
            return fit(Image.fromarray(picture), size)
        if isinstance(picture, Member):
            return read_picture(io.BytesIO(open_archive(picture.archive).read(picture.name)), size)
        with picture.open("rb") as file:
            return read_picture(file, size)
    except (UnreadablePicture, OSError, zipfile.BadZipFile, zlib.error) as error:
        return UnreadablePicture(str(error))


def decode_chunk(pictures: Sequence[Picture], size: int) -> list[Decoded]:
    return [decode(picture, size) for picture in pictures]


def start_worker() -> None:
    """Leaves Ctrl-C to the parent, and ends with it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            wait([parent.sentinel])
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def decoded(pictures: Sequence[Picture], size: int) -> Iterator[Iterator[Decoded]]:
    # Spawned, because forking a process that has loaded TensorFlow is unsafe.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(CORES, context, initializer=start_worker) as pool:

        def results() -> Iterator[Decoded]:
            pending: deque[Future[list[Decoded]]] = deque()
            for start in range(0, len(pictures), CHUNK):
                pending.append(pool.submit(decode_chunk, pictures[start : start + CHUNK], size))
                if len(pending) > 4 * CORES:
                    yield from pending.popleft().result()
            for job in pending:
                yield from job.result()

        yield results()
