"""Fit topics to a corpus, print them, and store the model."""

from typing import TYPE_CHECKING

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.settings.fitting import FitSettings, SketchSettings
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.settings.words import WordSettings

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel
    from spark_anchor.spark.fitting import FrameFit


def add_arguments(parser: Parser) -> None:
    parser.add_inputs()
    parser.add_argument("-k", metavar="K", help="number of topics")
    parser.add_output("MODEL", "folder for the model")
    add_fit_settings(parser)


def add_fit_settings(parser: Parser) -> None:
    parser.add_settings("input", InputSettings)
    parser.add_settings("words", WordSettings)
    parser.add_settings("sketch", SketchSettings)
    parser.add_settings("fit", FitSettings)


def run(run: Run) -> None:
    from spark_anchor.model.stored import MODEL
    from spark_anchor.report.terminal import corpus_text, topics_text

    require(run.values, "k", "20")
    output = require(run.values, "output", "model")
    settings = FitSettings.picked_from(run.values)
    MODEL.check_target(run.files(output), output, bool(run.values["overwrite"]))
    model = frame_fit(run, settings).model()
    save(run, model, output)
    run.console.result(topics_text(model))
    run.finish(corpus_text(model.summary), f"Model: {output}")


def frame_fit(run: Run, settings: FitSettings) -> "FrameFit":
    from spark_anchor.spark.fitting import FrameFit

    documents = run.read_documents()
    return FrameFit(documents.frame, documents.column, documents.vocabulary, settings, run.stages)


def save(run: Run, model: "TopicModel", path: str) -> None:
    from spark_anchor.model.stored import write_model

    with run.stages("save", "Saving the model"):
        write_model(model, run.files(path), path, bool(run.values["overwrite"]))
