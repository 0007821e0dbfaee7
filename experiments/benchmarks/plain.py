"""What a user would write without this package.

plain.py prepare DIR OUTPUT
plain.py words FILE
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps


def prepare(source: str, output: str) -> None:
    with open(output, "wb") as file:
        for path in sorted(Path(source).glob("*/*.jpg")):
            with Image.open(path) as image:
                file.write(
                    ImageOps.fit(
                        image.convert("RGB"), (84, 84), Image.Resampling.BILINEAR
                    ).tobytes()
                )


def words(path: str) -> None:
    """Parses every line, but keeps none, which spares it gigabytes."""
    with open(path, encoding="utf-8") as file:
        for line in file:
            np.array(line.rstrip().split(" ")[1:], np.float32)


if __name__ == "__main__":
    if sys.argv[1] == "prepare":
        prepare(*sys.argv[2:])
    else:
        words(*sys.argv[2:])
