"""What `data_prep` may be told."""

import dataclasses
from pathlib import Path

from am3_tf.config.settings import Settings, setting
from am3_tf.errors import UserError
from am3_tf.inputs.pictures import FILTERS
from am3_tf.inputs.semantics import ENCODER, SOURCES
from am3_tf.records.manifest import PLAIN, Pictures

IMAGE_SIZES = {"mini_imagenet": 84, "tiered_imagenet": 84, "cub": 84, "cifar_fs": 32, "fc100": 32}
IMAGE_SIZES |= {"folder": 84, "demo": 24}
CACHE = Path("~/.cache/am3_tf")
READ_BY = {
    "word_vectors": ("name", "wordnet"),
    "wordnet": ("wordnet",),
    "sentence_encoder": ("sentence",),
    "sentence_template": ("sentence",),
    "descriptions": ("sentence",),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class PrepareConfig(Settings):
    """Writes a data set as TFRecords, with a vector for each class."""

    dataset: str = setting("What --source holds.", choices=tuple(IMAGE_SIZES))
    source: Path | None = setting(
        "The data set's folder, or a zip or tar file of it. The demo needs none.", None
    )
    word_vectors: Path | None = setting(
        "GloVe, fastText or word2vec: text that is bare, .gz or .zip, or a .bin file. "
        "The demo has its own.",
        None,
    )
    download: bool = setting(
        "Fetch CIFAR-100 or CUB if --source is missing, and GloVe 840B if --word_vectors is. "
        "--word_vectors=glove.6B.zip fetches that one.",
        False,
    )
    cache_dir: Path | None = setting(f"For --download. Default: {CACHE}.", None)
    output: Path = setting("The folder for the prepared data.")
    class_names: Path | None = setting(
        "Lines of a class id and its name, to use instead of built-in or folder names.", None
    )
    semantics: tuple[str, ...] | None = setting(
        "The text behind each class's vector, with commas between several: word vectors of its "
        "name, word vectors of its relatives in WordNet, and a sentence encoder on its name and "
        "gloss. rich is all three. Default: name, or CUB's attributes.",
        None,
        choices=(*SOURCES, "rich", "attributes"),
    )
    wordnet: Path | None = setting(
        "For wordnet: its folder, .zip or .tar.gz. Default: an installed copy.", None
    )
    sentence_encoder: str | None = setting(
        f"For sentence: a KerasHub or TF Hub text encoder's handle or folder. Default: {ENCODER}.",
        None,
    )
    sentence_template: str | None = setting(
        "For sentence: text to put around each class's, such as `a photo of a {}`.", None
    )
    descriptions: Path | None = setting(
        "For sentence: lines of a class id and its description, to use instead of its gloss.", None
    )
    split_file: Path | None = setting(
        "For folder: a CSV with the columns class and split (train, val or test).", None
    )
    seed: int | None = setting(
        "For folder and demo: divides the classes, where nothing else does. Default: 0.",
        None,
        least=0,
    )
    hold_out: float = setting(
        "The share of each training class's pictures kept for generalized evaluation, "
        "half for validation and half for test.",
        0.0,
        least=0,
        below=1,
    )
    merge_val: bool = setting("Train on the validation classes too, once all is chosen.", False)
    boxes: bool = setting("For cub: crop each picture to its bird's box.", False)
    image_size: int | None = setting(
        "Pixels on a side. Default: 84; 32 for CIFAR; 24 for the demo.", None, least=8, below=1025
    )
    filter: str = setting("How pictures are resized.", Pictures.filter, choices=tuple(FILTERS))
    overwrite: bool = setting("Replace earlier prepared data at --output.", False)

    def __post_init__(self) -> None:
        super().__post_init__()
        unused = {"folder": (), "demo": ("source", "split_file")}
        for name in unused.get(self.dataset, ("split_file", "seed")):
            if getattr(self, name) is not None:
                raise UserError(f"--dataset={self.dataset} does not use --{name}; remove it.")
        if self.cache_dir and not self.download:
            raise UserError("--cache_dir has no use without --download; remove it.")
        cub = self.dataset == "cub"
        if self.boxes and not cub:
            raise UserError(f"--dataset={self.dataset} does not use --boxes; remove it.")
        if self.semantics is None:
            object.__setattr__(self, "semantics", ("attributes" if cub else "name",))
        if not self.semantics:
            raise UserError("--semantics is empty; make it name or rich.")
        if "attributes" in self.semantics and not (cub and len(self.semantics) == 1):
            raise UserError("Only cub has attributes, which join no text; change --semantics.")
        if self.sentence_template is not None and PLAIN not in self.sentence_template:
            raise UserError("--sentence_template has no {}; put one where the class's text goes.")
        for name, readers in READ_BY.items():
            if getattr(self, name) is not None and not self.uses(*readers):
                raise UserError(f"--{name} has no use here; add {readers[0]} to --semantics.")

    def uses(self, *sources: str) -> bool:
        return not {"rich", *sources}.isdisjoint(self.semantics or ())

    @property
    def size(self) -> int:
        return self.image_size or IMAGE_SIZES[self.dataset]

    def existing_source(self) -> Path:
        if self.source is None:
            raise UserError(f"--source is missing; point it at the {self.dataset} pictures.")
        if not self.source.exists():
            raise UserError(f"There is no {self.source}; point --source at the pictures' folder.")
        return self.source
