"""Move a model on by more documents, keeping its topics' ids and names."""

from dataclasses import replace

from spark_anchor.cli import fit
from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.errors import InputError
from spark_anchor.settings.base import checked, strings
from spark_anchor.settings.inputs import AnnotatedInputSettings, InputSettings
from spark_anchor.settings.updating import UpdateSettings


def add_arguments(parser: Parser) -> None:
    parser.add_model()
    parser.add_inputs("*")
    parser.add_output("MODEL", "folder for the new model; with --overwrite it may be the old one")
    parser.add_argument("--sketch", metavar="SKETCH", help="a sketch of the new documents")
    parser.add_argument(
        "--align-to",
        action="append",
        metavar="MODEL",
        help="a later model of the chain: a new topic that it has gets its id, and no other does",
    )
    parser.add_settings("teaching", AnnotatedInputSettings, only=("category_col",))
    parser.add_settings("teaching", UpdateSettings, only=("encoder",))
    parser.add_settings("update", UpdateSettings)
    parser.add_settings("input", InputSettings)


def run(run: Run) -> None:
    from spark_anchor.api.topic_model import TopicModel
    from spark_anchor.formats.model import MODEL
    from spark_anchor.report.terminal import changes_text
    from spark_anchor.topics.changes import list_changes
    from spark_anchor.train.update import reserve_later_ids

    values = run.values
    output = require(run.values, "output", "model")
    if not values["inputs"] and not values["sketch"]:
        raise InputError("There is nothing to update with. Give an INPUT, or --sketch SKETCH.")
    fit.require_input_for_columns(run)
    settings = UpdateSettings.picked_from(values)
    MODEL.check_target(run.files(output), output, bool(values["overwrite"]))
    old = TopicModel.load(values["model"])
    others = map(TopicModel.load, checked("align_to", strings, values["align_to"] or ()))
    old = reserve_later_ids(old, list(others))
    run.protect(filter(None, [values["sketch"]]))
    documents = None
    if values["inputs"]:
        documents = replace(run.read_documents(), date_column=settings.time_col)
    options = {name: value for name, value in vars(settings).items() if name != "time_col"}
    model = old.update(documents, values["sketch"], **options)
    fit.save(run, model, output)
    run.console.result(changes_text(list_changes(model, old), only_changed=True))
    summary = model.summary
    if not old.topics.has_categories:  # Otherwise the figures are still those of the fit.
        fit.report_accuracy(run, model)
    corrections = []
    if "tagged_documents" in summary:
        corrections.append(
            f"Tags: {summary['tagged_documents']:,} rows learned from, "
            f"{summary['corrected_documents']:,} corrected"
        )
    run.finish(
        f"Documents: {summary['updated_documents']:,} added, {summary['seen_documents']:,} seen "
        f"before, {summary['documents']:,} remembered",
        f"Words: {summary['new_words']:,} new, {summary['words']:,} in the vocabulary",
        *corrections,
        f"Model: {output}",
    )
