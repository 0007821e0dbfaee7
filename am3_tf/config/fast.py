"""The settings of the fast recipe. Their defaults were chosen for miniImageNet."""

import dataclasses
import functools
from pathlib import Path

from am3_tf.config.settings import Settings, setting
from am3_tf.errors import UserError

FAST_SCALE = 12.0  # for features of length 1
FROZEN = ("pretrain", "backbone", "features")  # each leaves a method with fixed features
CACHING = ("protonets", "am3_protonets")  # whose features do not depend on the task

fast = functools.partial(setting, needs=("pretrain",))
frozen = functools.partial(setting, needs=FROZEN)
for_am3 = functools.partial(setting, needs=("fast_head",), methods=("am3_protonets",))


@dataclasses.dataclass(frozen=True, kw_only=True)
class PretrainSettings(Settings):
    pretrain_batch: int = fast("Pictures in a step of pretraining.", 256, least=2)
    pretrain_rate: float = fast(
        "Muon's highest rate: about the share by which a kernel moves in a step.", 0.02, above=0
    )
    crop_sizes: tuple[int, ...] = fast(
        "Pixels that random crops are resized to, one size after another.",
        (64, 96),
        least=8,
        below=1025,
    )
    crop_changes: tuple[float, ...] = fast(
        "Fractions of the pretraining at which the next crop size begins.",
        (0.85,),
        above=0,
        below=1,
    )
    least_crop: float = fast("The least share of a picture in a crop.", 0.2, above=0, below=1)
    colour_jitter: float = fast(
        "The greatest change in brightness, contrast and saturation.", 0.3, least=0, below=1
    )
    turned_share: float = fast(
        "The share of pictures turned by quarter turns, each turn a class of its own.",
        0.25,
        least=0,
        below=1,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.crop_sizes) == 1:
            object.__setattr__(self, "crop_changes", ())
        if len({*self.crop_changes}) + 1 != len(self.crop_sizes):
            raise UserError(
                "--crop_changes needs a fraction between each two --crop_sizes; mend it."
            )
        object.__setattr__(self, "crop_changes", tuple(sorted({*self.crop_changes})))


@dataclasses.dataclass(frozen=True, kw_only=True)
class FastSettings(PretrainSettings):
    backbone_from: Path | None = fast(
        "A run that has done the same pretraining, whose backbone is taken to save the time.",
        None,
        affects_result=False,
    )
    backbone_size: int = setting(
        "Pixels that the encoder sees.", 224, least=8, below=1025, needs=("backbone",)
    )
    view_sizes: tuple[int, ...] = fast(
        "A picture's features are the mean over views of these sizes, every second one mirrored.",
        (112, 128, 144),
        least=8,
        below=1025,
    )
    whitening: float = frozen(
        "How far directions that vary within classes are played down; 0 is not at all.",
        0.3,
        least=0,
    )
    roots: bool = setting(
        "Takes the features' square roots, which suits a ResNet's but not a transformer's.",
        True,
        needs=("features",),
    )
    fast_head: bool = frozen(
        "One head for every shot count, with g fitted in closed form. "
        "--nofast_head trains the paper's g and h on the frozen features.",
        True,
        methods=CACHING,
    )
    most_shots: int = setting(
        "Training tasks have from 1 to this many shots.", 10, least=1, needs=("fast_head",)
    )
    ridge: float = for_am3("The penalty in g's kernel ridge regression.", 0.05, above=0)
    kernel_sharpness: float = for_am3(
        "s in g's kernel exp(s·(cosine − 1)) between class vectors.", 1.0, above=0
    )
    mix_offset: float = for_am3(
        "Lowers the logit of λ outside training, since new classes look less alike to the "
        "backbone than its own.",
        1.0,
    )
    pooling_sharpness: float = for_am3(
        "Classes of a task share their w with weights exp(this·(cosine − 1)); 0 is not at all.",
        0.0,
        least=0,
    )
    agreement_power: float = for_am3(
        "Weighs names by this power of how well they predict the task's own support pictures.",
        0.0,
        least=0,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.view_sizes:
            raise UserError("--view_sizes is empty; list a size for each view, as in 84,84.")
