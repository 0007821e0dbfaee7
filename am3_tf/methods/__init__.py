"""The methods, by the names that --method takes."""

from am3_tf.config.train import TrainConfig
from am3_tf.kernels.portable import Compute
from am3_tf.methods.am3 import AM3ProtoNets, AM3Tadam
from am3_tf.methods.base import Method
from am3_tf.methods.fast import FastAM3, FastProtoNets
from am3_tf.methods.pretrained import PretrainedAM3, PretrainedProtoNets
from am3_tf.methods.protonets import ProtoNets
from am3_tf.methods.tadam import Tadam

METHODS: dict[str, type[Method]] = {
    "protonets": ProtoNets,
    "am3_protonets": AM3ProtoNets,
    "tadam": Tadam,
    "am3_tadam": AM3Tadam,
}
FAST: dict[str, type[Method]] = {"protonets": FastProtoNets, "am3_protonets": FastAM3}
PRETRAINED: dict[str, type[Method]] = {
    "protonets": PretrainedProtoNets,
    "am3_protonets": PretrainedAM3,
}


def build_method(
    config: TrainConfig, *, classes: int, semantics_width: int, compute: Compute
) -> Method:
    kind = (PRETRAINED if config.backbone else FAST if config.pretrain else METHODS)[config.method]
    method = kind(config, classes=classes, semantics_width=semantics_width, compute=compute)
    method.build(None)
    return method
