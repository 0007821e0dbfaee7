"""Word vectors as text, streamed so that only wanted words are kept."""

import codecs
import dataclasses
import gzip
import hashlib
import io
import itertools
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from am3_tf.console import progress
from am3_tf.errors import UserError, some
from am3_tf.inputs.binary_vectors import read_binary
from am3_tf.inputs.impostors import refuse_impostor
from am3_tf.records.manifest import Semantics

BUFFER = LONGEST = 1 << 20  # bytes; a line of 4,096 numbers has about 40,000


@dataclasses.dataclass(frozen=True)
class WordVectors:
    vectors: dict[str, np.ndarray]
    semantics: Semantics


def read_word_vectors(path: Path, wanted: Collection[str]) -> WordVectors:
    """From a bare, .gz or .zip file. The first line of a repeated word wins."""
    if not path.is_file():
        raise UserError(f"There is no file {path}; point --word_vectors at a GloVe text file.")
    refuse_impostor(path)
    if path.name.lower().endswith((".bin", ".bin.gz")):
        return WordVectors(*read_binary(path, wanted))
    try:
        with open_lines(path) as lines:
            return parse(lines, wanted, path)
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error):
        raise UserError(f"{path} is cut off or damaged; download it again.") from None


@contextmanager
def open_lines(path: Path) -> Iterator[Iterable[bytes]]:
    with path.open("rb", buffering=BUFFER) as file:
        stream: Any = file
        if path.suffix.lower() == ".gz":
            stream = gzip.GzipFile(fileobj=file)
        elif path.suffix.lower() == ".zip":
            archive = zipfile.ZipFile(file)
            names = [n for n in archive.namelist() if n.endswith((".txt", ".vec"))]
            # glove.6B.zip holds four widths, of which the paper's is 300.
            names = [name for name in names if ".300d." in name] or names
            if len(names) != 1:
                raise UserError(f"{path} holds [{some(names)}]; unpack the one file to use.")
            stream = archive.open(names[0])

        def lines(reader: io.BufferedReader) -> Iterator[bytes]:
            # The bar waits a moment, since most files are read at once.
            with progress("word vectors", path.stat().st_size, "B", delay=3) as bar:
                while block := reader.read(LONGEST):
                    block += reader.readline(LONGEST + 1)
                    rows = io.BytesIO(block).readlines()
                    if len(rows[-1]) > LONGEST:  # the others fit in the first part
                        raise UserError(
                            f"{path} has a line of more than {LONGEST:,} bytes; "
                            "give --word_vectors a text file with one word a line."
                        )
                    bar.update(file.tell() - bar.n)
                    yield from rows

        yield lines(io.BufferedReader(stream, BUFFER))


def parse(lines: Iterable[bytes], wanted: Collection[str], path: Path) -> WordVectors:
    rows = filter(None, map(bytes.strip, lines))
    first = next(rows, b"").removeprefix(codecs.BOM_UTF8)
    if len(first.split()) == 2 and all(map(bytes.isdigit, first.split())):  # fastText's header
        first = next(rows, b"")
    width = len(first.split()) - 1
    parse_row(first, width, path)

    keys = {word.encode() for word in wanted}
    vectors: dict[str, np.ndarray] = {}
    digest, row = hashlib.sha256(), first
    for row in itertools.chain([first], rows):
        digest.update(row)
        start = row[:100].split(None, 1)[0]
        if start in keys:
            word, vector = parse_row(row, width, path)
            if word == start:  # not a longer token with a space in it
                vectors.setdefault(word.decode(), vector)
    parse_row(row, width, path)  # a download that stopped early ends in a short line
    return WordVectors(vectors, Semantics(path.name, digest.hexdigest(), width))


def parse_row(row: bytes, width: int, path: Path) -> tuple[bytes, np.ndarray]:
    try:
        word, *numbers = row.rsplit(None, width)
        vector = np.array([float(number) for number in numbers], np.float32)
        if 0 < width == len(vector) and np.isfinite(vector).all():
            return word, vector
    except ValueError:
        pass
    raise UserError(
        f"The line {row[:30].decode(errors='replace')!r} in {path} is not a word and its full "
        "row of numbers; give --word_vectors a whole GloVe or fastText file, as UTF-8 text."
    )
