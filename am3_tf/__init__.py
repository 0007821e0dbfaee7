"""AM3: Adaptive Cross-Modal Few-Shot Learning (arXiv 1902.07104) in TensorFlow and Keras 3."""

from typing import TYPE_CHECKING, Any

from am3_tf.errors import UserError

if TYPE_CHECKING:
    from am3_tf.serving.classifier import NONE_OF_THESE, Classifier, Prediction

__all__ = ["NONE_OF_THESE", "Classifier", "Prediction", "UserError"]


def __getattr__(name: str) -> Any:
    """Late, so that the commands that need no classifier do not import one."""
    if name not in __all__:
        raise AttributeError(name)
    from am3_tf.serving import classifier

    return getattr(classifier, name)
