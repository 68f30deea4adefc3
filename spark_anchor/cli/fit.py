"""Fit topics to a corpus, print them, and store the model."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.cli.sketch import input_source
from spark_anchor.errors import InputError
from spark_anchor.settings.base import checked, strings
from spark_anchor.settings.fitting import FitSettings, SketchSettings
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.settings.words import WordSettings

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel
    from spark_anchor.spark.fitting import FrameSource


def add_arguments(parser: Parser) -> None:
    parser.add_inputs("*")
    parser.add_argument("-k", metavar="K", help="number of topics")
    parser.add_output("MODEL", "folder for the model")
    parser.add_argument(
        "--sketch",
        metavar="SKETCH",
        help="fit from this sketch, and refine on INPUT, or without one on the sketch's sample",
    )
    parser.add_argument(
        "--align-to",
        action="append",
        metavar="MODEL",
        help="keep the numbers, ids and names of this model's topics; repeat it to match the "
        "topics that are left with further models",
    )
    add_fit_settings(parser)


def add_fit_settings(parser: Parser) -> None:
    parser.add_settings("input", InputSettings)
    parser.add_settings("words", WordSettings)
    parser.add_settings("sketch", SketchSettings)
    parser.add_settings("fit", FitSettings)


def run(run: Run) -> None:
    from spark_anchor.fit.fitting import fit_sketch
    from spark_anchor.model.stored import MODEL
    from spark_anchor.report.terminal import corpus_text, topics_text

    values = run.values
    if not values["inputs"] and not values["sketch"]:
        raise InputError("There is nothing to fit. Give an INPUT, or --sketch SKETCH.")
    values["uses_spark"] = bool(values["inputs"])
    require(values, "k", "20")
    output = require(values, "output", "model")
    settings = FitSettings.picked_from(values)
    MODEL.check_target(run.files(output), output, bool(values["overwrite"]))
    earlier = list(map(run.load_model, checked("align_to", strings, values["align_to"] or ())))
    if values["sketch"] is None:
        model = frame_source(run).fit(settings, earlier)
    else:
        run.protect([values["sketch"]])
        source = input_source(run) if values["inputs"] else None
        options = {name: values[name] for name in FitSettings.names()}
        model = fit_sketch(values["sketch"], source, options, earlier, run.files, run.stages)
    save(run, model, output)
    run.console.result(topics_text(model))
    run.finish(corpus_text(model.summary), *_lineage(model), f"Model: {output}")


def _lineage(model: "TopicModel") -> Iterator[str]:
    summary = model.summary
    if summary["refine_passes"] and "refined_documents" in summary:
        yield f"Refined on: {summary['refined_documents']:,} documents"
    if "new_topic_ids" in summary:
        new, gone = (summary[f"{kind}_topic_ids"] for kind in ("new", "vanished"))
        yield f"Topic ids: {model.k - len(new)} kept; new: {new or 'none'}; gone: {gone or 'none'}"


def frame_source(run: Run) -> "FrameSource":
    from spark_anchor.spark.fitting import FrameSource

    documents = run.read_documents()
    return FrameSource(documents.frame, documents.column, documents.vocabulary, run.stages)


def save(run: Run, model: "TopicModel", path: str) -> None:
    from spark_anchor.model.stored import write_model

    with run.stages("save", "Saving the model"):
        write_model(model, run.files(path), path, bool(run.values["overwrite"]))
