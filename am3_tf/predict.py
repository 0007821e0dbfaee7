"""python -m am3_tf.predict --support=support/ new_photos/"""

import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path

from am3_tf import command
from am3_tf.config import flags
from am3_tf.config.predict import PredictConfig
from am3_tf.console import note, printable, progress, result
from am3_tf.inputs.pictures import Photo
from am3_tf.records.manifest import Pictures
from am3_tf.reporting import contact_sheet, predictions
from am3_tf.serving import stored
from am3_tf.serving.classifier import DEFAULT_HEAD, Classifier
from am3_tf.serving.photos import OnUnreadable, read_early
from am3_tf.serving.support import find_queries
from am3_tf.training.run import Run

UNREADABLE = 2  # the exit status


def main(argv: Sequence[str]) -> None:
    config = flags.parse(PredictConfig, argv)
    photos = find_queries(config.photos) if config.photos else []
    if config.html:
        contact_sheet.check(config.html, config.overwrite)
    if config.save:
        stored.output(config.save, config.overwrite).check()

    failures = 0

    def report(message: str) -> None:
        nonlocal failures
        failures += 1
        note(printable(message))

    with read_early(photos, picture_form(config)) as begun:
        classifier = Classifier.from_settings(config, report)
        note(predictions.class_table(classifier.counts, classifier.lambdas))
        if config.save:
            classifier.save(config.save, overwrite=config.overwrite)
            note(f"Saved the classifier in {config.save}.")
        if photos:
            classify(classifier, photos, begun, config, report)
    if failures:
        note(f"{failures} of the files could not be read.")
        sys.exit(UNREADABLE)


def picture_form(config: PredictConfig) -> Pictures:
    if config.classifier:
        return Run.load(stored.model_in(config.classifier)).pictures
    return Run.load(config.run_dir or DEFAULT_HEAD).pictures


def classify(
    classifier: Classifier,
    photos: list[Path],
    begun: list[Photo],
    config: PredictConfig,
    report: OnUnreadable,
) -> None:
    kind = (
        predictions.JsonLines
        if config.json
        else predictions.Csv
        if config.csv
        else predictions.Table
    )
    lambdas = classifier.lambdas
    lines = kind(photos, classifier.answers(config.none_of_these), lambdas, config.top_k)
    page = contact_sheet.writing(config.html) if config.html else contextlib.nullcontext()
    with page as sheet, progress("predict", len(photos), "photo", delay=2) as bar:
        if sheet:
            sheet.section("Classes")
            for name, count in classifier.counts.items():
                sheet.add_class(name, count, lambdas[name], classifier.examples.get(name))
            sheet.section("Predictions")

        def skip(message: str) -> None:
            report(message)
            bar.update()
            if sheet:
                sheet.add_unreadable(message)

        if header := lines.header():
            result(header)
        answers = classifier.stream(begun, none_of_these=config.none_of_these, on_unreadable=skip)
        for (place, pixels), prediction in answers:
            result(lines.line(photos[place], prediction))
            if sheet:
                sheet.add(photos[place], pixels, prediction, config.top_k)
            bar.update()


if __name__ == "__main__":
    command.run(main)
