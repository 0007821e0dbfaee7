"""How `predict` and `export` are told of the user's classes."""

import dataclasses
import functools
from pathlib import Path

from am3_tf.config.flags import either
from am3_tf.config.settings import Settings, setting
from am3_tf.errors import UserError

with_folder = functools.partial(setting, needs=("support",))
with_classes = functools.partial(setting, needs=("support", "classifier"))


@dataclasses.dataclass(frozen=True, kw_only=True)
class SupportSettings(Settings):
    support: Path | None = setting(
        "A folder of photos for each class, named after it. An empty one is known by name alone.",
        None,
    )
    classifier: Path | None = setting("A saved classifier, in place of --support.", None)
    run_dir: Path | None = setting(
        "A folder made by `python -m am3_tf.train`. Default with --support: the packaged head.",
        None,
    )
    descriptions: Path | None = with_folder("Lines of a class and its description.", None)
    use_names: bool = with_folder("--nouse_names goes by the pictures alone.", True)
    word_vectors: Path | None = with_folder("For a run on word vectors: the same file.", None)
    wordnet: Path | None = with_folder("For a run on WordNet. Default: an installed copy.", None)
    sentence_encoder: str | None = with_folder("A copy of the run's sentence encoder.", None)
    backbone: str | None = with_classes("A copy of the run's pretrained encoder.", None)
    none_of_these: bool = with_classes('Also allow the answer "none of these".', False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.classifier and (self.support or self.run_dir):
            raise UserError("--classifier has its own classes and run; give it alone.")
        for field in dataclasses.fields(self):
            needs, given = field.metadata["rule"].needs, getattr(self, field.name) != field.default
            if given and needs and not any(getattr(self, other) for other in needs):
                raise UserError(f"--{field.name} has no use without {either(needs)}; remove it.")
