"""Add each document's mixture of topics to its row, and write the rows."""

from typing import TYPE_CHECKING

import pyarrow as pa

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.runtime.progress import note, stage
from spark_anchor.settings.base import checked, strings
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.storage.files import ArrowFiles

if TYPE_CHECKING:
    from spark_anchor.model.inference import Inference
    from spark_anchor.model.topic_model import TopicModel
    from spark_anchor.readers.documents import Documents

_DOCUMENT = "__inferred_from"


def add_arguments(parser: Parser) -> None:
    parser.add_model()
    parser.add_inputs()
    parser.add_output("PATH", "a Parquet folder, or one file if it ends in .csv or .jsonl")
    parser.add_argument(
        "--keep-cols",
        action="append",
        metavar="A,B",
        help="input columns to write, beside the id (default: all)",
    )
    parser.add_argument(
        "--output-prefix", metavar="TEXT", help="put before the name of each added column"
    )
    parser.add_settings("input", InputSettings)
    parser.add_settings("inference", InferenceSettings)


def run(run: Run) -> None:
    from spark_anchor.model.inference import Inference
    from spark_anchor.model.topic_model import TopicModel
    from spark_anchor.readers.documents import check_inputs
    from spark_anchor.writers.mixtures import check_output

    output, inputs = require(run.values, "output", "mixtures.parquet"), run.values["inputs"]
    settings = InferenceSettings.picked_from(run.values)
    input_settings = InputSettings.picked_from(run.values)
    model = TopicModel.load(run.values["model"])
    inference = Inference(model, settings)
    # Quickest first: a missing local input needs no JVM, and reading checks every record.
    check_inputs([i for i in inputs if isinstance(run.files(i), ArrowFiles)], input_settings)
    read = [run.values["model"], *inputs, input_settings.vocabulary, input_settings.rejects]
    check_output(run.spark, output, list(filter(None, read)), bool(run.values["overwrite"]))
    documents = run.read_frame().for_model(model.vocabulary)
    rows = write_inference(run, model, inference, documents, output)
    run.finish(f"Documents: {rows:,} written to {output}")


def write_inference(
    run: Run, model: "TopicModel", inference: "Inference", documents: "Documents", output: str
) -> int:
    from pyspark.sql import Observation
    from pyspark.sql import functions as F

    from spark_anchor.model.inference import warn_if_mostly_unknown
    from spark_anchor.spark.columns import named
    from spark_anchor.spark.context import has_few_row_groups, task_slots
    from spark_anchor.spark.dataset import SparkDataset
    from spark_anchor.writers.mixtures import is_one_file, write_mixtures

    prefix = run.values.get("output_prefix") or ""
    kept = _kept_columns(run.values.get("keep_cols"), documents)
    with stage("inference", "Inferring mixtures"):
        names = {name: prefix + name for name in inference.schema().names}
        added = pa.schema(field.with_name(names[field.name]) for field in inference.schema())
        # Under its own name, a column that is not kept could clash with one that is added.
        rows = documents.for_output(in_order=is_one_file(output))
        rows = rows.select(*map(named, kept), named(documents.column).alias(_DOCUMENT))
        is_sorted, slots = is_one_file(output) or documents.is_modest, task_slots(run.spark)
        if not is_sorted and has_few_row_groups(rows, slots):
            rows = rows.repartition(slots)
        frame, tokens = (
            SparkDataset(rows).with_columns(inference, _DOCUMENT, added).frame.drop(_DOCUMENT),
            Observation(),
        )
        sums = [F.sum(named(names[name])).alias(name) for name in ("knownTokens", "unknownTokens")]
        written = write_mixtures(
            frame.observe(tokens, *sums),
            output,
            topic_names=model.topic_names,
            prefix=prefix,
            overwrite=bool(run.values["overwrite"]),
        )
    if written:
        known, unknown = tokens.get["knownTokens"], tokens.get["unknownTokens"]
        note("counts", known_tokens=known, unknown_tokens=unknown)
        warn_if_mostly_unknown(known, unknown)
    return written


def _kept_columns(asked: list[str] | str | None, documents: "Documents") -> list[str]:
    from spark_anchor.readers.columns import find_column

    columns = documents.columns
    if asked is None:
        return columns
    given = checked("keep_cols", strings, asked)
    names = [name for text in given for name in ([text] if text in columns else text.split(","))]
    kept = [find_column(name, columns, "--keep-cols") for name in names if name.strip()]
    if documents.id_column and documents.id_column not in kept:
        kept.insert(0, documents.id_column)
    return list(dict.fromkeys(kept))
