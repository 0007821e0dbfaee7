"""Photos a second through a classifier that is already loaded.

python -m experiments.benchmarks.warm (api SUPPORT | saved_model EXPORT) DIR
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from am3_tf import Classifier, command

BATCHES = (1, 16)

Predict = Callable[[list[Path]], object]


def api(support: Path) -> Predict:
    return Classifier.from_folder(support).predict


def saved_model(export: Path) -> Predict:
    command.load_tensorflow()
    import tensorflow as tf

    serve = tf.saved_model.load(export).signatures["serving_default"]
    return lambda paths: serve(tf.constant([path.read_bytes() for path in paths]))


def rate(predict: Predict, paths: list[Path], batch: int) -> float:
    predict(paths[:batch])
    began = time.perf_counter()
    for start in range(0, len(paths), batch):
        predict(paths[start : start + batch])
    return len(paths) / (time.perf_counter() - began)


if __name__ == "__main__":
    predict = {"api": api, "saved_model": saved_model}[sys.argv[1]](Path(sys.argv[2]))
    paths = sorted(Path(sys.argv[3]).rglob("*.jpg"))
    print(json.dumps({batch: rate(predict, paths, batch) for batch in BATCHES}))
