"""One message for a source's file that cannot be read to its end."""

import lzma
import pickle
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path

from am3_tf.errors import UserError
from am3_tf.inputs.impostors import refuse_impostor

PACKING = (
    pickle.UnpicklingError,
    tarfile.TarError,
    zipfile.BadZipFile,
    BadGzipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
)
CONTENTS = (AttributeError, LookupError, RuntimeError, TypeError, ValueError)


@contextmanager
def whole(path: Path, what: str) -> Iterator[None]:
    if not path.is_file():
        raise UserError(f"There is no {path}; put it beside the other files of {what}.")
    refuse_impostor(path)
    try:
        yield
    except PACKING + CONTENTS as error:
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"{path} is cut off or not a file of {what} ({cause}); download it again."
        ) from None
