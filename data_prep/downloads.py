"""Fetches a public data set into a cache, where it appears only once its checksum is right."""

import hashlib
import http.client
import urllib.error
import urllib.request
from pathlib import Path
from typing import BinaryIO

from am3_tf import storage
from am3_tf.console import note, progress
from am3_tf.errors import UserError
from am3_tf.inputs.impostors import impostor

CIFAR, CUB, GLOVE = "cifar-100-python.tar.gz", "CUB_200_2011.tgz", "glove.840B.300d.zip"
ARCHIVES = {"cifar_fs": CIFAR, "fc100": CIFAR, "cub": CUB}
#: The folder that each file is in, and its SHA-256.
KNOWN = {
    CIFAR: (
        "https://www.cs.toronto.edu/~kriz",
        "85cd44d02ba6437773c5bbd22e183051d648de2e7d6b014e1ef29b855ba677a7",
    ),
    CUB: (
        "https://data.caltech.edu/records/65de6-vp158/files",
        "0c685df5597a8b24909f6a7c9db6d11e008733779a671760afef78feb49bf081",
    ),
    GLOVE: (
        "https://nlp.stanford.edu/data",
        "c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f",
    ),
    "glove.6B.zip": (
        "https://nlp.stanford.edu/data",
        "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb",
    ),
}
CHUNK, PATIENCE, MOST_BYTES = 1 << 20, 60, 4 * 10**9  # the largest is 2.2 GB


def fetch(name: str, cache: Path) -> Path:
    (place, sha256), path = KNOWN[name], cache / name
    if path.is_file():
        with path.open("rb") as kept:
            if hashlib.file_digest(kept, "sha256").hexdigest() == sha256:
                return path
        # It may be the user's own file, in a cache folder of their choosing.
        raise UserError(f"{path} has the wrong checksum; delete it to download it again.")
    note(f"Downloading {place}/{name} to {cache}.")
    with storage.locked(cache), storage.new_file(path) as file:
        if fault := receive(f"{place}/{name}", sha256, file):
            raise UserError(
                f"{place}/{name} {fault}; try again, or fetch it yourself into {cache}."
            )
    return path


def receive(url: str, sha256: str, file: BinaryIO) -> str | None:
    """Returns what went wrong."""
    digest, request = (
        hashlib.sha256(),
        urllib.request.Request(url, headers={"User-Agent": "am3-tf"}),
    )
    try:
        with urllib.request.urlopen(request, timeout=PATIENCE) as response:
            size = response.length or 0
            with progress("download", size, "B") as bar:
                while (chunk := response.read(CHUNK)) and file.tell() < MOST_BYTES:
                    if not file.tell() and (kind := impostor(chunk[:200])):
                        return f"gave {kind}, not the data"
                    digest.update(chunk)
                    bar.update(file.write(chunk))
    except (
        urllib.error.URLError,
        http.client.HTTPException,
        ConnectionError,
        TimeoutError,
    ) as error:
        return f"could not be fetched ({error})"
    if file.tell() < size:
        return f"was cut off after {file.tell():,} of {size:,} bytes"
    return None if digest.hexdigest() == sha256 else "gave a file with the wrong checksum"
