"""Add each document's mixture of topics to its row, and write the rows."""

from typing import TYPE_CHECKING

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.errors import InputError, suggestion
from spark_anchor.settings.base import checked, strings
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.settings.inputs import InputSettings

if TYPE_CHECKING:
    from spark_anchor.model.inference import Inference
    from spark_anchor.model.topic_model import TopicModel
    from spark_anchor.readers.documents import Documents


def add_arguments(parser: Parser) -> None:
    parser.add_model()
    parser.add_inputs()
    parser.add_output("PATH", "a Parquet folder, or one file if it ends in .csv or .jsonl")
    parser.add_argument(
        "--keep-cols",
        action="append",
        metavar="A,B",
        help="input columns to write (default: all)",
    )
    parser.add_argument(
        "--output-prefix", metavar="TEXT", help="put before the name of each added column"
    )
    parser.add_settings("input", InputSettings)
    parser.add_settings("inference", InferenceSettings)


def run(run: Run) -> None:
    from spark_anchor.model.inference import Inference
    from spark_anchor.writers.mixtures import check_output

    output = require(run.values, "output", "mixtures.parquet")
    settings = InferenceSettings.picked_from(run.values)
    model = run.load_model(run.values["model"])
    inference = Inference(model, settings)
    documents = run.read_documents()
    read = [run.values["model"], *run.values["inputs"]]
    check_output(run.spark, output, read, bool(run.values["overwrite"]))
    rows = write_inference(run, model, inference, documents, output)
    run.finish(f"Documents: {rows:,} written to {output}")


def write_inference(
    run: Run, model: "TopicModel", inference: "Inference", documents: "Documents", output: str
) -> int:
    from spark_anchor.spark.columns import named
    from spark_anchor.spark.udf import inference_udf, with_inference
    from spark_anchor.writers.mixtures import write_mixtures

    prefix = run.values.get("output_prefix") or ""
    kept = _kept_columns(run.values.get("keep_cols"), documents.frame.columns)
    with run.stages("inference", "Inferring mixtures"):
        udf = inference_udf(run.spark, inference)
        names = {name: prefix + name for name in udf.returnType.names}
        frame = documents.frame.select(*map(named, dict.fromkeys([*kept, documents.column])))
        frame = with_inference(frame, documents.column, udf, names)
        return write_mixtures(
            frame.select(*map(named, [*kept, *names.values()])),
            output,
            topic_names=model.topic_names,
            prefix=prefix,
            overwrite=bool(run.values["overwrite"]),
        )


def _kept_columns(asked: list[str] | str | None, columns: list[str]) -> list[str]:
    if asked is None:
        return columns
    given = checked("keep_cols", strings, asked)
    names = [n.strip() for text in given for n in ([text] if text in columns else text.split(","))]
    for name in names:
        if name and name not in columns:
            raise InputError(
                f"--keep-cols names {name!r}, which the input lacks.{suggestion(name, columns)} "
                f"Its columns are {', '.join(columns)}."
            )
    return [name for name in dict.fromkeys(names) if name]
