"""What `train` may be told, and how a method's published settings fill in the rest."""

import dataclasses
import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from am3_tf.config import baselines, flags
from am3_tf.config.baselines import BASELINES, FSL, PLAIN, BaselineSettings
from am3_tf.config.fast import CACHING, FAST_SCALE, FROZEN, FastSettings, PretrainSettings
from am3_tf.config.settings import setting
from am3_tf.errors import UserError

SCALES = {"protonets": 1.0, "am3_protonets": 1.0, "tadam": 1.0, "am3_tadam": 5.0}
METRIC = tuple(SCALES)
#: Each method's departures from the defaults below, which are those of AM3's paper.
PUBLISHED: dict[str, dict[str, Any]] = {name: {} for name in METRIC} | baselines.DEFAULTS
AM3 = ("am3_protonets", "am3_tadam")
TADAM = ("tadam", "am3_tadam")
FREEZING = (*CACHING, *BASELINES)  # those that can train on frozen features
EPISODIC = (*METRIC, *FSL)
GROUPS: dict[str, tuple[str, ...]] = {
    "metric": METRIC,
    "am3": AM3,
    "baselines": BASELINES,
    "plain": PLAIN,
    "fsl": FSL,
}
GROUPS["episodic"] = EPISODIC
GPU_STEPS = 10
MIX_INPUTS = ("w", "e", "p", "wq")
PRECISIONS = ("auto", "float32", "bfloat16", "float16")
PRECISION_HELP = (
    "The backbone's arithmetic; auto is bfloat16 where the hardware has it, or float16 on an older "
    "GPU with tensor cores."
)

network = functools.partial(setting, methods=AM3, unless=("fast_head",))
resnet = functools.partial(setting, least=1, unless=("backbone", "features"))


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainConfig(BaselineSettings, FastSettings):
    """Trains a method on prepared data. The same command again resumes."""

    data_dir: Path = setting("A folder made by `python -m data_prep`.", affects_result=False)
    run_dir: Path = setting(
        "The folder for the run; {method}, {shots} and {seed} in it are filled in.",
        affects_result=False,
    )
    method: str = setting("What to train.", "am3_tadam", choices=tuple(PUBLISHED))
    method_default: tuple[str, ...] = setting(
        "METHOD[,METHOD]:FLAG=VALUE sets a default for those methods alone. A METHOD may "
        f"be a group: {', '.join(GROUPS)}. May be repeated.",
        (),
        repeated=True,
        affects_result=False,
    )
    seed: int = setting("Fixes first weights, episodes and dropout.", 0, least=0, below=2**31)

    ways: int = setting("Classes in a task.", 5, least=2)
    shots: int = setting("Support pictures of each class; 0 needs frozen features.", 1, least=0)
    queries: int = setting(
        "Queries in a training task, over all its classes.", 24, least=1, methods=EPISODIC
    )
    tasks_per_step: int = setting(
        "Tasks in a step, over all replicas.", 5, least=1, methods=EPISODIC
    )

    features: bool = setting(
        "--data_dir holds features in place of pictures. Default: as the data says.",
        False,
        methods=FREEZING,
    )
    backbone: str = setting(
        "A frozen pretrained encoder in place of the ResNet-12: a KerasHub or TF Hub handle, such "
        "as hf://facebook/dinov2-small, or a folder. The method is fitted on its cached features.",
        "",
        methods=FREEZING,
        unless=("features",),
    )
    widths: tuple[int, ...] = resnet("Channels of each block.", (64, 128, 256, 512))
    strides: tuple[int, ...] = resnet(
        "How much each block shrinks its input. Default: 1, then 2 for the rest.", ()
    )
    scale: float | None = setting(
        "Multiplies distances into logits. Default: the method's own. On frozen features, "
        f"ProtoNets++ and AM3 start from {FAST_SCALE:g} and learn it.",
        None,
        above=0,
        methods=EPISODIC,
    )
    penalty: float = setting("c in the penalty c·Σw²/2 on kernels.", 0.0005, least=0, unless=FROZEN)
    hidden_size: int = network("Hidden units of g and h.", 300, least=1)
    drop_rate: float = network("Dropout in g and h.", 0.7, least=0, below=1)
    semantic_penalty: float = network("c for the kernels of g and h.", 0.001, least=0)
    mix_input: str = network(
        "What h sees: w, the raw class vector e, the visual prototype p, or w with the query.",
        "w",
        choices=MIX_INPUTS,
    )
    fixed_mix: float | None = network("One λ, from 0 to 1, in place of h.", None, least=0, most=1)
    gate_penalty: float = setting("c for the conditioning gates.", 0.01, least=0, methods=TADAM)
    auxiliary_batch: int = setting(
        "Pictures in a step of the auxiliary task; 0 turns it off.", 64, least=0, methods=TADAM
    )

    steps: int = setting(
        "Steps in the run. The schedule scales with it.", 30_000, least=1, below=10**7
    )
    learning_rate: float = setting(
        "The first learning rate. Each baseline has its own.", 0.1, above=0
    )
    rate_drops: tuple[float, ...] = setting(
        "Fractions of the method's steps, such as 7/12, at which the rate falls to a tenth.",
        (1 / 2, 7 / 12, 2 / 3),
        above=0,
        below=1,
        methods=METRIC,
    )
    momentum: float = setting("The momentum of SGD and of pretraining.", 0.9, least=0, below=1)
    clip_norm: float = setting(
        "The greatest norm of each gradient tensor.", 1.0, above=0, methods=METRIC
    )

    pretrain: float = setting(
        "The fraction of the steps that train the backbone as a classifier of whole classes. "
        "The rest fit the method on its cached features. 0 is the paper's recipe.",
        0.0,
        least=0,
        below=1,
        methods=FREEZING,
        unless=("backbone", "features"),
    )

    eval_every: int = setting(
        "Steps between validations, after any pretraining; the last step has one too. "
        "0 turns them off.",
        1000,
        least=0,
    )
    val_tasks: int = setting(
        "Tasks in a validation. 0 means 200, or one for every five steps of a short run.",
        0,
        least=0,
    )

    precision: str = setting(PRECISION_HELP, "auto", choices=PRECISIONS)
    replicas: int | None = setting(
        "GPUs to use or, with none, logical CPU devices to make. Default: every GPU, or the CPU.",
        None,
        least=1,
        affects_result=False,
    )
    steps_per_call: int | None = setting(
        f"Steps that one call of the graph may run. Default: {GPU_STEPS} on GPUs, or else 1.",
        None,
        least=1,
        below=1001,
        affects_result=False,
    )
    profile: tuple[int, ...] = setting(
        "Records a TensorBoard profile of the steps from one number up to another, as in 10,20.",
        (),
        least=0,
        affects_result=False,
    )
    checkpoint_seconds: float = setting(
        "Time between checkpoints.", 60.0, least=0, affects_result=False
    )
    log_every: int = setting(
        "Steps averaged into one TensorBoard point.", 10, least=1, affects_result=False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.widths:
            raise UserError("--widths is empty; list the blocks' channels, as in 64,128,256,512.")
        if self.strides and len(self.strides) != len(self.widths):
            raise UserError(f"--widths has {len(self.widths)} blocks; give as many --strides.")
        if self.profile and not (
            len(self.profile) == 2 and self.profile[0] < min(self.profile[1], self.steps)
        ):
            raise UserError("--profile needs a step of the run and a later one, as in 10,20.")
        resolve = functools.partial(object.__setattr__, self)
        if self.backbone or self.features:  # a flagfile's default for the ResNet-12
            resolve("pretrain", 0.0)
        if self.scale is None:
            resolve("scale", FAST_SCALE if self.frozen else SCALES.get(self.method))
        resolve("fast_head", self.fast_head and not self.ignores("fast_head"))
        if self.method in BASELINES and not self.frozen:
            raise UserError(f"{self.method} trains on frozen features; make --pretrain above 0.")
        if self.fixed_mix is not None and self.mix_input != "w":
            raise UserError("--fixed_mix leaves no h for --mix_input; remove one of them.")
        if not self.shots:
            if not (self.frozen and self.uses_semantics):
                raise UserError(
                    "--shots=0 needs frozen features and a method that reads class vectors; "
                    "on pictures, train AM3 with --fixed_mix=0."
                )
            if self.fixed_mix is None and not self.ignores("fixed_mix"):
                resolve("fixed_mix", 0.0)  # h would learn nothing
        if not self.val_tasks:  # a short trial should not spend most of its time validating
            resolve("val_tasks", min(200, max(2, self.steps // 5)))

    @property
    def uses_semantics(self) -> bool:
        return self.method in (*AM3, *BASELINES)

    @property
    def plain(self) -> bool:
        """Whether the method trains again for each support set."""
        return self.method in PLAIN

    @property
    def frozen(self) -> bool:
        """Whether the method is fitted on features that it cannot change."""
        return any(getattr(self, name) for name in FROZEN)

    @property
    def pretrain_steps(self) -> int:
        """The method itself keeps at least one step."""
        return min(round(self.pretrain * self.steps), self.steps - 1)

    def recipe(self) -> dict[str, Any]:
        """Every setting that the trained weights depend on."""
        return {
            name: getattr(self, name)
            for name, rule in self.rules().items()
            if rule.affects_result and not self.ignores(name)
        }

    def pretraining_recipe(self) -> dict[str, Any]:
        """Every setting that the pretrained backbone depends on."""
        shared = ("seed", "widths", "strides", "momentum", "precision", "steps", "pretrain")
        return {name: getattr(self, name) for name in (*shared, *PretrainSettings.rules())}

    def ignores(self, name: str) -> str | None:
        """What keeps this run from reading the setting, in words."""
        rule = self.rules()[name]
        if rule.methods and self.method not in rule.methods:
            return f"--method={self.method}"
        if rule.needs and not any(getattr(self, other) for other in rule.needs):
            return f"A run without {flags.either(rule.needs)}"
        if on := [other for other in rule.unless if getattr(self, other)]:
            return f"A run with {flags.either(on)}"
        return None

    def rate(self, step: int) -> float:
        """The method's learning rate at `step`, counted from the run's start."""
        done, steps = step - self.pretrain_steps, self.steps - self.pretrain_steps
        drops = sum(done >= max(1, round(at * steps)) for at in self.rate_drops)
        return self.learning_rate * 0.1**drops


def parse(
    argv: Sequence[str], holds_features: Callable[[Path], bool] = lambda folder: False
) -> TrainConfig:
    """A plain flag beats a --method_default, which beats the method's published value."""
    values = flags.given(TrainConfig, argv)
    method = values.get("method", TrainConfig.method)
    defaults = method_defaults(values.get("method_default", ()), method)
    if (folder := (defaults | values).get("data_dir")) and holds_features(folder):
        if method not in FREEZING:
            raise UserError(f"{folder} holds features, but {method} needs pictures; change either.")
        values = {"features": True} | values
    config = flags.build(TrainConfig, PUBLISHED.get(method, {}) | defaults | values)
    # A default may go unread in the other recipe, but not by a method that it names.
    misnamed = [
        name for name in defaults if method not in (config.rules()[name].methods or [method])
    ]
    for name in (*misnamed, *values):
        if cause := config.ignores(name):
            raise UserError(f"{cause} does not use --{name}; remove that flag.")
    run_dir = re.sub(
        r"\{(method|shots|seed)}", lambda found: str(getattr(config, found[1])), str(config.run_dir)
    )
    return dataclasses.replace(
        config, run_dir=Path(run_dir), backbone=flags.absolute(config.backbone)
    )


def method_defaults(entries: Sequence[str], method: str) -> dict[str, Any]:
    names = TrainConfig.rules().keys() - {"method", "method_default"}
    values = {}
    for entry in entries:
        match = re.fullmatch(r"([\w,]+):(\w+)=(.*)", entry)
        meant = (
            {m for name in match[1].split(",") for m in GROUPS.get(name, [name])}
            if match
            else set()
        )
        if not match or match[2] not in names or meant - PUBLISHED.keys():
            raise UserError(
                f"--method_default={entry} does not name a known method and flag; "
                "write it like tadam,am3_tadam:scale=7."
            )
        if method in meant:
            values[match[2]] = flags.convert(TrainConfig, match[2], match[3])
    return values
