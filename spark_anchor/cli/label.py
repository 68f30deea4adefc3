"""Give each row one label, with its confidence, write the rows, and count them by label."""

from collections import Counter
from typing import TYPE_CHECKING

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.cli.transform import add_output_columns
from spark_anchor.runtime.progress import note, stage
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.settings.updating import LabelSettings

if TYPE_CHECKING:
    from spark_anchor.api.topic_model import TopicModel
    from spark_anchor.writers import Totals


def add_arguments(parser: Parser) -> None:
    parser.add_model(with_level=True)
    parser.add_inputs()
    add_output_columns(parser)
    parser.add_settings("label", LabelSettings)
    parser.add_settings("input", InputSettings)


def run(run: Run) -> None:
    from spark_anchor.infer.labels import add_labels, find_label_schema

    output = require(run.values, "output", "labels.xlsx")
    prefix = run.values["output_prefix"]
    settings = LabelSettings.picked_from(run.values)
    model = run.model()
    documents = run.read_for_output(output)
    with stage("label", "Labelling"):
        rows = add_labels(model.predictor, documents, settings, prefix or "")
        own = find_label_schema(model).names
        added = dict(zip(own, rows.schema.names[-len(own) :], strict=True))
        tallied = [added[name] for name in ("topTopic", "category") if name in added]
        totals = run.write_rows(rows, output, sums=[added["label"]], tallied=tallied)
    labelled = totals[added["label"]]
    note("outputs", labels=output)
    note("counts", labelled_rows=labelled)
    _report_rows(run, model, totals)
    run.finish(f"Documents: {totals['rows']:,} written to {output}, {labelled:,} with a label")


def _report_rows(run: Run, model: "TopicModel", totals: "Totals") -> None:
    """Print and record the rows of each label, and of each category."""
    from spark_anchor.report.sorting import format_row_counts, list_category_rows, list_label_rows
    from spark_anchor.topics.categories import list_categories
    from spark_anchor.topics.tree import find_finest

    by_topic: Counter[int | None] = Counter()
    by_category: Counter[str | None] = Counter()
    for (topic, *category), rows in totals.tally.items():
        by_topic[topic] += rows
        by_category.update(dict.fromkeys(category, rows))
    lists = {"label": list_label_rows(by_topic, model.topic_names)}
    if categories := list_categories(find_finest(model).model.topic_categories):
        lists["category"] = list_category_rows(by_category, categories)
    note("rows", **{f"by_{column}": listed for column, listed in lists.items()})
    run.console.result("\n\n".join(format_row_counts(lists[column], column) for column in lists))
