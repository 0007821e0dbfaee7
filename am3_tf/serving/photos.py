"""Reads photos ahead of the network, in batches."""

import dataclasses
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from am3_tf.errors import UserError
from am3_tf.inputs.pictures import Photo, UnreadablePicture, read_photo
from am3_tf.inputs.workers import CORES, in_order
from am3_tf.records.manifest import Pictures

OnUnreadable = Callable[[str], None]

EARLY_BYTES = 30_000_000


class Read(NamedTuple):
    place: int  # among the photos given, from 0
    pixels: np.ndarray  # as the network sees them


@dataclasses.dataclass(frozen=True)
class Early(os.PathLike[str]):
    """A photo's path, with its reading already under way."""

    path: Path
    pixels: Future[np.ndarray]

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__


@contextmanager
def read_early(paths: Sequence[Path], form: Pictures) -> Iterator[list[Photo]]:
    """Starts on the first photos, for the cores that are idle while a model loads."""
    pool, count = ThreadPoolExecutor(min(max(CORES - 1, 1), 4)), EARLY_BYTES // (3 * form.size**2)
    try:
        early = [Early(path, pool.submit(read_photo, path, form)) for path in paths[:count]]
        yield [*early, *paths[count:]]
    finally:
        pool.shutdown(cancel_futures=True)


def refuse(message: str) -> None:
    raise UserError(f"{message}; replace it or leave it out.")


def as_photos(photos: Photo | Iterable[Photo]) -> Iterable[Photo]:
    """One photo stands for a list of one."""
    if isinstance(photos, np.ndarray):
        single = photos.ndim == 2 or (photos.ndim == 3 and photos.shape[-1] <= 4)
        return [photos] if single else photos
    return [photos] if isinstance(photos, str | os.PathLike | bytes | Image.Image) else photos


def read_batches(
    photos: Iterable[Photo], form: Pictures, size: int, on_unreadable: OnUnreadable
) -> Iterator[list[Read]]:
    def read(job: tuple[int, Photo]) -> Read | str:
        place, photo = job
        try:
            begun = isinstance(photo, Early) and not photo.pixels.cancel() and photo.pixels
            return Read(place, begun.result() if begun else read_photo(photo, form))
        except UnreadablePicture as error:
            name = photo if isinstance(photo, str | os.PathLike) else f"the photo at index {place}"
            return f"Cannot read {name} ({error})"

    def readable(results: Iterable[Read | str]) -> Iterator[Read]:
        for result in results:
            if isinstance(result, str):
                on_unreadable(result)
            else:
                yield result

    # A camera loop may fill one array again and again.
    jobs = enumerate(p.copy() if isinstance(p, np.ndarray) else p for p in photos)
    with ThreadPoolExecutor(min(CORES, 8)) as pool:  # Pillow decodes without Python's lock
        results = readable(in_order(pool, read, jobs, ahead=size))
        while batch := list(itertools.islice(results, size)):
            yield batch
