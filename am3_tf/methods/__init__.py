"""The methods, by the names that --method takes."""

from typing import Any

from am3_tf.config.train import TrainConfig
from am3_tf.methods.am3 import AM3ProtoNets, AM3Tadam, FrozenAM3
from am3_tf.methods.base import Method
from am3_tf.methods.cada_vae import CadaVae, CadaVaeFsl
from am3_tf.methods.devise import Devise, DeviseFsl
from am3_tf.methods.f_clswgan import FClswgan, FClswganFsl
from am3_tf.methods.fast import FastAM3, FastProtoNets
from am3_tf.methods.frozen import FrozenProtoNets
from am3_tf.methods.protonets import ProtoNets
from am3_tf.methods.revise import Revise, ReviseFsl
from am3_tf.methods.tadam import Tadam

METHODS: dict[str, type[Method]] = {
    "protonets": ProtoNets,
    "am3_protonets": AM3ProtoNets,
    "tadam": Tadam,
    "am3_tadam": AM3Tadam,
    "devise": Devise,
    "revise": Revise,
    "cada_vae": CadaVae,
    "f_clswgan": FClswgan,
    "devise_fsl": DeviseFsl,
    "revise_fsl": ReviseFsl,
    "cada_vae_fsl": CadaVaeFsl,
    "f_clswgan_fsl": FClswganFsl,
}
FROZEN = METHODS | {"protonets": FrozenProtoNets, "am3_protonets": FrozenAM3}
FAST: dict[str, type[Method]] = {"protonets": FastProtoNets, "am3_protonets": FastAM3}


def build_method(config: TrainConfig, **sizes: Any) -> Method:
    """Takes the arguments of `Method`."""
    kind = (FAST if config.fast_head else FROZEN if config.frozen else METHODS)[config.method]
    method = kind(config, **sizes)
    method.build(None)
    return method
