"""Reads pickles without running anything in them."""

import pickle
import pickletools
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

PNG = b"\x89PNG"


class ArrayUnpickler(pickle.Unpickler):
    """Loads plain containers and NumPy arrays, and can run nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core", "numpy._core")
        if (module, name) not in {
            ("numpy", "dtype"),
            ("numpy", "ndarray"),
            ("numpy._core.multiarray", "_reconstruct"),
            ("numpy._core.multiarray", "scalar"),
            ("numpy._core.numeric", "_frombuffer"),
            ("_codecs", "encode"),
        }:
            raise pickle.UnpicklingError(f"it would call {module}.{name}")
        return super().find_class(module, name)


def unpickle(file: IO[bytes]) -> dict[str, Any]:
    return {text(k): v for k, v in ArrayUnpickler(file, encoding="bytes").load().items()}


def text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value


def as_bytes(argument: str | bytes | bytearray) -> bytes:
    """Older protocols hold bytes as Latin-1 text."""
    return argument.encode("latin-1") if isinstance(argument, str) else bytes(argument)


def png_offsets(path: Path) -> Iterator[int]:
    """Where each PNG file in a pickle is, found without loading the pickle."""
    with path.open("rb") as file:
        for _, argument, offset in pickletools.genops(file):
            if isinstance(argument, str | bytes | bytearray) and as_bytes(argument[:4]) == PNG:
                yield offset or 0


def bytes_at(path: Path, offset: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return as_bytes(next(pickletools.genops(file))[1] or b"")
