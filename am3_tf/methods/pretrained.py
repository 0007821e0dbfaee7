"""The fast recipe's methods on a pretrained encoder, which takes the place of its first stage."""

import keras

from am3_tf.backbones.pretrained import Pretrained
from am3_tf.kernels.portable import Tensor
from am3_tf.methods.base import Objective
from am3_tf.methods.fast import FastAM3, FastProtoNets
from am3_tf.records.reader import Split


class PretrainedProtoNets(FastProtoNets):
    chunk = 16

    def build_backbone(self) -> int:
        config = self.config
        self.backbone = Pretrained(
            config.backbone, config.backbone_size, dtype=self.compute.policy, name="backbone"
        )
        return int(self.backbone.width)

    def backbone_objectives(self, split: Split) -> list[Objective]:
        return []

    def embed(self, images: Tensor, *, training: bool) -> Tensor:
        return self.backbone(images)

    def named_weights(self) -> dict[str, keras.Variable]:
        """All but the encoder's own, which stay where they came from."""
        theirs = {id(weight) for weight in self.backbone.weights}
        ours = {k: v for k, v in super().named_weights().items() if id(v) not in theirs}
        return ours | {"backbone/fingerprint": self.backbone.fingerprint}


class PretrainedAM3(PretrainedProtoNets, FastAM3):
    pass
