"""python -m am3_tf.export (--run_dir=DIR | --support=DIR) --output=DIR"""

from collections.abc import Sequence

from am3_tf import command, storage
from am3_tf.config import flags
from am3_tf.config.export import ExportConfig
from am3_tf.console import note
from am3_tf.reporting.predictions import class_table
from am3_tf.serving import layout
from am3_tf.serving.classifier import Classifier
from am3_tf.serving.photos import refuse
from am3_tf.training.run import Run


def main(argv: Sequence[str]) -> None:
    config = flags.parse(ExportConfig, argv)
    if config.run_dir and not config.support:
        export_run(Run.load(config.run_dir), config)
    else:
        export_classifier(config)


def export_classifier(config: ExportConfig) -> None:
    layout.versioned(config.output, config.model_version, config.overwrite).check()
    classifier = Classifier.from_settings(config, refuse)
    note(class_table(classifier.counts, classifier.lambdas))
    folder = classifier.export(
        config.output,
        version=config.model_version,
        none_of_these=config.none_of_these,
        overwrite=config.overwrite,
    )
    print(f"{folder}: SavedModel of {len(classifier.names)} classes, for JPEG and PNG files")


def export_run(run: Run, config: ExportConfig) -> None:
    output = storage.Output(config.output, layout.ABOUT, layout.FILES, config.overwrite)
    output.check()
    weights = run.weights_file()
    if run.config.plain:
        note("The export does not train further on a support set, as the plain protocol does.")

    command.load_tensorflow()
    from am3_tf.kernels.portable import Compute
    from am3_tf.serving import saved_model
    from am3_tf.training.checkpoints import trained_method

    method, step = trained_method(run, weights, Compute())  # the serving machine is unknown
    with output.writing() as folder:
        saved_model.write(method, run, step, folder)
    print(f"{config.output}: SavedModel of {run.config.method} at step {step}")


if __name__ == "__main__":
    command.run(main)
