"""Runs one command, and watches its time and memory."""

import contextlib
import resource
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import psutil

from am3_tf.errors import UserError

OPEN_FILES = 256  # every command runs under this limit


class Measured(NamedTuple):
    seconds: float
    gigabytes: float  # the peak of resident memory that no file backs, over all its processes
    output: str


def private(process: psutil.Process) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):  # any of them may have just ended
        for member in (process, *process.children(recursive=True)):
            memory = member.memory_info()
            total += memory.rss - memory.shared
    return total


def measure(*argv: object) -> Measured:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))

    words, peak = [str(word) for word in argv], 0
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        with subprocess.Popen(words, stdout=out, stderr=log, preexec_fn=limit) as child:
            watched = psutil.Process(child.pid)
            while child.poll() is None:
                peak = max(peak, private(watched))
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(0.1)
        seconds = time.perf_counter() - began
        out.seek(0)
        log.seek(0)
        if child.returncode:
            raise UserError(f"`{' '.join(words)}` failed: {log.read().strip()[-300:]!r}")
        return Measured(seconds, peak / 1e9, out.read())


def ours(module: str, *positional: object, **flags: object) -> Measured:
    return measure(
        sys.executable, "-m", module, *positional, *(f"--{k}={v}" for k, v in flags.items())
    )
