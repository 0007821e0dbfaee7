"""Input past a stated limit is refused, in a process that has little memory."""

import gzip
import io
import struct
import subprocess
import sys
import zlib

import pytest
from PIL import Image

CAPPED = """
import resource, sys
from pathlib import Path
from am3_tf.inputs.pictures import Pictures, read_photo
from am3_tf.inputs.word_vectors import read_word_vectors
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 100_000_000,) * 2)
for path in map(Path, sys.argv[1:]):
    try:
        words = path.suffix == ".gz"
        print(read_word_vectors(path, ()) if words else read_photo(path, Pictures(84))[0, 0])
    except Exception as error:
        print(type(error).__name__, error)
"""


def grey_jpeg(width, height):
    """Each 32x16 strip of a flat picture is the same eight bytes, so none need be encoded."""
    Image.new("RGB", (32, 16), (128,) * 3).save(file := io.BytesIO(), "JPEG")
    content = file.getvalue().replace(
        struct.pack(">BHH", 8, 16, 32), struct.pack(">BHH", 8, height, width)
    )
    return content[:-10] + content[-10:-2] * (width // 32 * height // 16) + content[-2:]


def claimed_png(side):
    Image.new("RGB", (1, 1)).save(file := io.BytesIO(), "PNG")
    content = file.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is measured through /proc")
def test_a_200_megapixel_jpeg_is_read_and_what_is_past_a_limit_is_refused(tmp_path):
    files = {
        "phone.jpg": grey_jpeg(16320, 12240),
        "huge.jpg": grey_jpeg(16320, 16000),
        "bomb.png": claimed_png(30_000),
        "one_line.txt.gz": gzip.compress(b"a 1" * 10**6, 1) * 100,
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *(tmp_path / name for name in files)],
        capture_output=True,
        text=True,
    )
    phone, huge, bomb, line = done.stdout.splitlines()
    assert (phone, done.stderr) == ("[128 128 128]", "")
    assert huge == "UnreadablePicture it has more than 250,000,000 pixels"
    assert bomb.startswith("UnreadablePicture Image size (900000000 pixels) exceeds limit")
    assert "a line of more than 1,048,576 bytes" in line
