"""A SavedModel with the classes built in: picture files in, names out."""

from pathlib import Path

import tensorflow as tf

from am3_tf.methods.base import Description
from am3_tf.serving.decoding import decode
from am3_tf.serving.model import Model
from am3_tf.serving.saved_model import archive


def write(
    model: Model, classes: Description, answers: list[str], none_of_these: bool, folder: Path
) -> None:
    form = model.run.pictures
    picture = tf.TensorSpec((form.size, form.size, 3), tf.uint8)
    encoded = [name.encode(errors="backslashreplace") for name in answers]

    def serve(image_bytes: tf.Tensor) -> dict[str, tf.Tensor]:
        pixels = tf.map_fn(
            lambda content: decode(content, form),
            image_bytes,
            parallel_iterations=4,  # each may be a whole photo
            fn_output_signature=picture,
        )
        embedded = model.method.embed(pixels[None], training=False)[0]
        probabilities = model.probabilities(classes, embedded, none_of_these)
        # TensorFlow Serving's row format wants the batch dimension on every output.
        return {
            "label": tf.gather(encoded, tf.argmax(probabilities, -1)),
            "probability": tf.reduce_max(probabilities, -1),
            "names": tf.tile([encoded], (tf.size(image_bytes), 1)),
            "probabilities": probabilities,
        }

    signature = [tf.TensorSpec((None,), tf.string, "image_bytes")]
    mixes = dict(zip(answers, classes.mix.numpy()[0].tolist(), strict=False))
    about = {"names": answers, "lambda": mixes, "formats": ["JPEG", "PNG"]}
    archive(model.method, model.run, model.step, folder, serve, signature, about)
