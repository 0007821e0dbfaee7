"""python -m experiments.default_head.build --mini_imagenet=DIR --cifar100=DIR"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from am3_tf import command, storage, train
from am3_tf.config import flags
from am3_tf.config.settings import Settings, setting
from am3_tf.inputs.semantics import Sources, class_semantics
from am3_tf.inputs.wordnet import read_wordnet
from am3_tf.records.manifest import FILES, MANIFEST, Pictures
from am3_tf.serving.classifier import DEFAULT_HEAD, Classifier
from data_prep import cifar, mini_imagenet
from data_prep.config import PrepareConfig
from data_prep.prepare import write_data
from data_prep.source import Source

FLAGFILE = Path(__file__).parent.parent / "pretrained.flags"
TEXT = Sources(
    name=False, encoder="hf://intfloat/e5-small-v2", template="query: a photo of a {}"
)  # E5 was trained with that first word
PICTURES = Pictures(140, filter="bicubic")
PER_CLASS = 40


@dataclasses.dataclass(frozen=True, kw_only=True)
class BuildConfig(Settings):
    """Rebuilds the head that ships with the package. The same command again resumes."""

    mini_imagenet: Path = setting("Its pictures. All 100 classes are for training.")
    cifar100: Path = setting("Its pictures. Classes go by turns to validation and to the test.")
    wordnet: Path | None = setting("For the training classes. Default: an installed copy.", None)
    data_dir: Path = setting("For the prepared data.", Path("data/default_head"))
    run_dir: Path = setting("For the run.", Path("runs/default_head"))
    output: Path = setting("For the head, which replaces the one there.", DEFAULT_HEAD)


def main(argv: Sequence[str]) -> None:
    config = flags.parse(BuildConfig, argv)
    head = {"run.json", "model.npz", "calibration.json"}
    (output := storage.Output(config.output, "run.json", head, overwrite=True)).check()
    if not (config.data_dir / MANIFEST).exists():
        prepare(config)
    folders = [f"--data_dir={config.data_dir}", f"--run_dir={config.run_dir}"]
    train.main([f"--flagfile={FLAGFILE}", *folders])
    with output.writing() as staging:
        Classifier(run_dir=config.run_dir).model.save(staging)
    print(f"Wrote {config.output}")


def prepare(config: BuildConfig) -> None:
    (output := storage.Output(config.data_dir, MANIFEST, FILES, False, "data_dir")).check()

    def read(dataset: str, source: Path) -> PrepareConfig:
        return PrepareConfig(dataset=dataset, source=source, output=config.data_dir)

    known = mini_imagenet.read(read("mini_imagenet", config.mini_imagenet)).classes
    new = sorted(cifar.read(read("cifar_fs", config.cifar100)).classes, key=lambda c: c.id)
    splits = [("train", c) for c in known] + [
        (("val", "test")[i % 2], c) for i, c in enumerate(new)
    ]
    classes = [
        dataclasses.replace(c, split=split, pictures=c.pictures[:PER_CLASS]) for split, c in splits
    ]
    # Glosses say what "reel" or "file" means here. Users give bare names, so the others have none.
    wordnet = read_wordnet(config.wordnet)
    glosses = {c.id: found.gloss for c in known if (found := wordnet.meaning(c.id, c.name))}
    vectors, semantics = class_semantics({c.id: c.name for c in classes}, TEXT, glosses)

    source = Source("miniImageNet and CIFAR-100", classes)
    with output.writing() as staging:
        write_data("default_head", source, vectors, semantics, PICTURES, staging)


if __name__ == "__main__":
    command.run(main)
