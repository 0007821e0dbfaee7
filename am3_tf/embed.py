"""python -m am3_tf.embed --run_dir=DIR --output=DIR"""

import dataclasses
import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from am3_tf import command, storage
from am3_tf.config import flags
from am3_tf.config.embed import EmbedConfig
from am3_tf.config.train import FREEZING
from am3_tf.errors import UserError, some
from am3_tf.records.manifest import FILES, MANIFEST, Features, Manifest
from am3_tf.records.reader import Split
from am3_tf.records.writer import write_split
from am3_tf.training.run import Run


def main(argv: Sequence[str]) -> None:
    config = flags.parse(EmbedConfig, argv)
    run = Run.load(config.run_dir)
    folder = config.data_dir or run.config.data_dir
    manifest = Manifest.load(folder)
    check(run, manifest, folder)
    if config.output.resolve() == folder.resolve():
        raise UserError(f"The features would replace the pictures in {folder}; change --output.")
    (output := storage.Output(config.output, MANIFEST, FILES, config.overwrite)).check()
    weights = run.weights_file()

    command.load_tensorflow()
    from am3_tf.kernels.hardware import choose_compute
    from am3_tf.training import features
    from am3_tf.training.checkpoints import trained_method

    method, _ = trained_method(run, weights, choose_compute(config.precision))
    embed, splits = features.embedder(method), {}
    cached = run.cache.exists() and config.precision == run.config.precision
    with output.writing() as staging:
        for name in manifest.splits:
            split = Split(folder, name)
            positions = np.arange(len(split))
            if name == "train" and cached and split.entry.sha256 == run.splits[name].sha256:
                rows = features.load(run)
            else:
                rows = features.embed_split(embed, split, positions, method.chunk)
            labelled = zip(split.labels(positions).tolist(), rows, strict=True)
            splits[name] = write_split(staging, name, split.classes, split.embeddings, labelled)
        with weights.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        source = run.config.backbone or f"the ResNet-12 of {run.folder.resolve().name}"
        origin = Features(source, digest, method.width, str(folder.resolve()))
        dataclasses.replace(manifest, splits=splits, features=origin).save(staging)
    total = sum(c.count for entry in splits.values() for c in entry.classes)
    print(f"{config.output}: {total} features of width {method.width}, from {source}")


def check(run: Run, manifest: Manifest, folder: Path) -> None:
    """Later runs know nothing of this backbone, so a leak must be stopped here."""
    if run.features or run.config.method not in FREEZING:
        raise UserError(f"{run.folder} has no backbone that embeds a picture alone; use another.")
    run.check_form(manifest, folder)
    if run.config.backbone:  # which learned nothing from the run's data
        return
    learned, train = set(run.splits["train"].classes), manifest.splits.get("train")
    # Its own training classes are fine only where the very same pictures were held out.
    same = train and train.sha256 == run.splits["train"].sha256
    for name in manifest.splits.keys() - {"train"}:
        known = [c.id for c in manifest.splits[name].classes if c.id in learned]
        if known and not same:
            raise UserError(
                f"The backbone has trained on {some(known)}, of the {name} split of {folder}; "
                "train one on that data, or change --data_dir."
            )


if __name__ == "__main__":
    command.run(main)
