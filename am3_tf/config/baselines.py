"""The settings of the alignment baselines, and their published values."""

import dataclasses
import functools
from typing import Any

from am3_tf.config.settings import Settings, setting

# About a hundred epochs of miniImageNet. On pictures, the first tenth trains the backbone.
SCHEDULE = {"steps": 80_000, "pretrain": 0.1, "eval_every": 8000}
OWN: dict[str, dict[str, Any]] = {
    "devise": {"learning_rate": 1e-3, "margin": 0.1},
    "revise": {"learning_rate": 1e-4, "margin": 1.0, "latent_size": 100},
    "cada_vae": {"learning_rate": 1.5e-4, "batch": 50, "latent_size": 64, "samples": 200},
    "f_clswgan": {"learning_rate": 1e-4, "samples": 300},
}
SCALES = {"devise": 12.0, "revise": 12.0, "cada_vae": 2.0, "f_clswgan": 6.0}  # of our own
PLAIN = tuple(OWN)
FSL = tuple(f"{name}_fsl" for name in PLAIN)
BASELINES = (*PLAIN, *FSL)
GENERATIVE = ("cada_vae", "f_clswgan")
DEFAULTS = {name: SCHEDULE | own for name, own in OWN.items()} | {
    f"{name}_fsl": SCHEDULE | own | {"scale": SCALES[name]} for name, own in OWN.items()
}


def both(*names: str) -> tuple[str, ...]:
    return (*names, *(f"{name}_fsl" for name in names))


plain = functools.partial(setting, methods=PLAIN)
generative = functools.partial(setting, methods=GENERATIVE, least=1)
revise = functools.partial(setting, methods=both("revise"), least=0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class BaselineSettings(Settings):
    batch: int = plain("Pictures in a step; cada_vae takes 50.", 64, least=2)
    fit_steps: int = plain(
        "Further steps once a support set has joined the training data.", 100, least=0
    )
    hidden_scale: float = setting(
        "Multiplies the published widths of the hidden layers.",
        1.0,
        above=0,
        methods=both("revise", *GENERATIVE),
    )
    latent_size: int = setting(
        "The width of the codes; cada_vae takes 64.",
        100,
        least=1,
        methods=both("revise", "cada_vae"),
    )
    margin: float = setting(
        "Of the ranking loss; revise takes 1.", 0.1, least=0, methods=both("devise", "revise")
    )
    reconstruction_weight: float = revise("Of both autoencoders' losses.", 1.0)
    contraction_weight: float = revise("Of the Jacobian, within the visual autoencoder's.", 0.001)
    mmd_weight: float = revise("Of the discrepancy between the two kinds of code.", 1.0)
    samples: int = generative(
        "Drawn from each class's vector, and again from its pictures, for the final softmax; "
        "f_clswgan takes 300.",
        200,
    )
    softmax_steps: int = generative("Steps that fit the final softmax.", 50)
    name_shots: float = setting(
        "How many pictures a class's vector counts for, in its prototype or the final softmax.",
        1.0,
        least=0,
        methods=(*GENERATIVE, *FSL),
    )
    fsl_weight: float = setting(
        "Of the prototypical loss, beside the method's own.", 1.0, least=0, methods=FSL
    )
