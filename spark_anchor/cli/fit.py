"""Fit topics to a corpus, print them, and store the model."""

from collections.abc import Iterator
from statistics import median
from typing import TYPE_CHECKING

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import note, stage
from spark_anchor.settings.base import checked, flag, strings
from spark_anchor.settings.fitting import FitSettings, SketchSettings
from spark_anchor.settings.inputs import AnnotatedInputSettings, InputSettings
from spark_anchor.settings.teaching import ENCODER_OPTIONS
from spark_anchor.settings.words import WordSettings

if TYPE_CHECKING:
    from spark_anchor.api.topic_model import TopicModel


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
    parser.add_settings("teaching", AnnotatedInputSettings, only=("category_col", "embedding_col"))
    parser.add_settings("teaching", FitSettings, only=ENCODER_OPTIONS)
    add_fit_settings(parser)


def add_fit_settings(parser: Parser) -> None:
    parser.add_settings("input", InputSettings)
    parser.add_settings("words", WordSettings)
    parser.add_settings("sketch", SketchSettings)
    parser.add_settings("fit", FitSettings, without=ENCODER_OPTIONS)


def run(run: Run) -> None:
    from spark_anchor.api.fitting import fit_topics
    from spark_anchor.api.topic_model import TopicModel
    from spark_anchor.formats.model import MODEL
    from spark_anchor.report.terminal import corpus_text, topics_text

    values = run.values
    if not values["inputs"] and not values["sketch"]:
        raise InputError("There is nothing to fit. Give an INPUT, or --sketch SKETCH.")
    require_input_for_columns(run)
    require(values, "k", "20")
    output = require(values, "output", "model")
    FitSettings.picked_from(values)
    MODEL.check_target(run.files(output), output, bool(values["overwrite"]))
    earlier = list(map(TopicModel.load, checked("align_to", strings, values["align_to"] or ())))
    run.protect(filter(None, [values["sketch"]]))
    documents = run.read_documents() if values["inputs"] else None
    options = {name: values[name] for name in FitSettings.names()}
    model = fit_topics(documents, sketch=values["sketch"], align_to=earlier, **options)
    save(run, model, output)
    run.console.result(topics_text(model))
    report_accuracy(run, model)
    run.finish(corpus_text(model.summary), *_lineage(model), f"Model: {output}")


def require_input_for_columns(run: Run) -> None:
    """Refuse a column of tags, embeddings or dates when there is only a sketch."""
    for name in ("category_col", "embedding_col", "time_col"):
        if run.values.get(name) and not run.values["inputs"]:
            raise InputError(f"{flag(name)} names a column, and a sketch has none. Give an INPUT.")


def report_accuracy(run: Run, model: "TopicModel") -> None:
    """Print and record how well a model sorts the rows that taught it, if any did."""
    from spark_anchor.report.sorting import format_accuracy

    if scores := model.summary.get("categories"):
        note("categories", **scores)
        run.console.result("\n" + format_accuracy(scores, "cross-validated"))


def _lineage(model: "TopicModel") -> Iterator[str]:
    summary = model.summary
    if summary["refine_passes"] and "refined_documents" in summary:
        yield f"Refined on: {summary['refined_documents']:,} documents"
    if "embedded_documents" in summary:
        yield f"Taught by: the embeddings of {summary['embedded_documents']:,} documents"
    if summary["topics_per_document"] == "one":
        yield "Topics per document: one (--topics-per-document several gives mixtures)"
    if "new_topic_ids" in summary:
        new, gone = (summary[f"{kind}_topic_ids"] for kind in ("new", "vanished"))
        yield f"Topic ids: {model.k - len(new)} kept; new: {new or 'none'}; gone: {gone or 'none'}"
        if found := [each for each in summary["similarities"] if each is not None]:
            least = summary["similarities"].index(min(found))
            yield (
                f"Similarity of those kept: median {median(found):.2f}, "
                f"least {min(found):.2f} (topic {least})"
            )


def save(run: Run, model: "TopicModel", path: str) -> None:
    with stage("save", "Saving the model"):
        model.save(path, bool(run.values["overwrite"]))
