"""What every command shares: how it loads TensorFlow, and how it ends."""

import atexit
import gc
import importlib
import io
import os
import platform
import signal
import sys
from collections.abc import Callable, Sequence
from typing import cast

from am3_tf.console import note
from am3_tf.errors import UserError


def load_tensorflow() -> None:
    """Commands call this after their checks, so that a mistake is reported at once."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # leaves the rest of a GPU to others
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


def collect_rarely() -> None:
    """Importing and tracing make millions of lasting objects, which Python keeps rescanning."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # the last scans take over a second


def run(main: Callable[[Sequence[str]], None]) -> None:
    # A class name or λ must not end a command whose output goes to a narrow encoding.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    collect_rarely()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that it tidies up
    try:
        main(sys.argv[1:])
    except UserError as error:
        sys.exit(f"Error: {error}")
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        sys.exit(1)
    except OSError as error:
        sys.exit(f"Error: {error}; check the path, its permissions and the free space.")
    except KeyboardInterrupt:
        note("Interrupted.")
        sys.exit(130)
