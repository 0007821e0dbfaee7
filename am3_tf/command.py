"""What every command shares: its environment, its notes and the way it ends."""

import importlib
import io
import os
import platform
import sys
from collections.abc import Callable, Sequence
from typing import cast

from tqdm import tqdm

from am3_tf.errors import UserError


def load_tensorflow() -> None:
    """Commands call this after their checks, so that a mistake is reported at once."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if platform.machine() in ("x86_64", "AMD64"):
        # TensorFlow leaves oneDNN off on CPUs without AVX-512, where it is faster too.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    # Its start-up banners ignore the log level.
    saved = os.dup(2)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        importlib.import_module("tensorflow")
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def note(text: str) -> None:
    """Tells the user something that is not a result, without breaking a progress bar."""
    tqdm.write(text, file=sys.stderr)


def progress(description: str, total: int, unit: str, initial: int = 0, delay: float = 0) -> tqdm:
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=unit == "B",
        initial=initial,
        delay=delay,
        leave=None,
        dynamic_ncols=True,
        # A log file wants few lines, and no cursor movements.
        mininterval=0.2 if sys.stderr.isatty() else 10,
        position=None if sys.stderr.isatty() else 0,
    )


def run(main: Callable[[Sequence[str]], None]) -> None:
    # A class name or λ must not end a command whose output goes to a narrow encoding.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    try:
        main(sys.argv[1:])
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error}; check the path, its permissions and the free space.")
    except KeyboardInterrupt:
        note("Interrupted.")
        sys.exit(130)
