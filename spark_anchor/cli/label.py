"""Give each row one label, with its confidence, and write the rows."""

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.cli.transform import add_output_columns
from spark_anchor.runtime.progress import note, stage
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.settings.updating import LabelSettings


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
        labels = rows.schema.names[-len(find_label_schema(model))]
        totals = run.write_rows(rows, output, sums=[labels])
    note("outputs", labels=output)
    note("counts", labelled_rows=totals[labels])
    run.finish(
        f"Documents: {totals['rows']:,} written to {output}, {totals[labels]:,} with a label"
    )
