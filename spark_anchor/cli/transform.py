"""Add each document's mixture of topics to its row, and write the rows."""

from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import note, stage
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.settings.inputs import InputSettings

if TYPE_CHECKING:
    from spark_anchor.api.topic_model import TopicModel
    from spark_anchor.corpus.documents import Documents


def add_arguments(parser: Parser) -> None:
    parser.add_model(with_level=True)
    parser.add_inputs()
    add_output_columns(parser)
    parser.add_settings("input", InputSettings)
    parser.add_settings("inference", InferenceSettings)


def add_output_columns(parser: Parser) -> None:
    parser.add_output("PATH", "a Parquet folder, or one file if it ends in .csv, .jsonl or .xlsx")
    parser.add_argument(
        "--output-format",
        metavar="table|SOURCE",
        help="write --output as a table of the catalog, or with a Spark data source such as orc",
    )
    parser.add_argument(
        "--partition-by",
        action="append",
        metavar="COLUMN[=VALUE]",
        help="partition the output by a column, which a VALUE fills. --overwrite then replaces "
        "only the partitions that get rows",
    )
    parser.add_argument(
        "--output-option", action="append", metavar="KEY=VALUE", help="for the data source"
    )
    parser.add_argument(
        "--keep-cols",
        action="append",
        metavar="A,B",
        help="input columns to write, beside the id (default: all)",
    )
    parser.add_argument(
        "--output-prefix", metavar="TEXT", help="put before the name of each added column"
    )


def run(run: Run) -> None:

    output = require(run.values, "output", "mixtures.parquet")
    settings = InferenceSettings.picked_from(run.values)
    model = run.model()
    model.predictor.prepare(settings)  # checks the settings against the model, before any reading
    rows = write_mixtures(run, model, run.read_for_output(output), settings, output)
    run.finish(f"Documents: {rows:,} written to {output}")


def write_mixtures(
    run: Run, model: "TopicModel", documents: "Documents", settings: InferenceSettings, output: str
) -> int:
    from spark_anchor.infer.counter import warn_if_mostly_unknown

    prefix = run.values.get("output_prefix") or ""
    sums = [f"{prefix}knownTokens", f"{prefix}unknownTokens"]
    with stage("inference", "Inferring mixtures"):
        rows = model.predictor.add_mixtures(documents, settings, prefix)
        for_sheet = partial(_with_a_column_a_topic, model.topic_names, prefix, settings.top_shares)
        totals = run.write_rows(rows, output, sums=sums, for_sheet=for_sheet)
    note("outputs", mixtures=output)
    if totals["rows"]:
        known, unknown = (totals[name] for name in sums)
        note("counts", known_tokens=known, unknown_tokens=unknown)
        warn_if_mostly_unknown(known, unknown)
    return totals["rows"]


def _with_a_column_a_topic(
    topics: list[str], prefix: str, top_shares: int | None, table: pa.Table
) -> pa.Table:
    top = f"{prefix}topTopic"
    lists = dict[str, Any]()
    width = min(top_shares or len(topics), len(topics))
    first = 1 if top_shares else 0
    ranked = {"topTopics": "topTopic", "topShares": "topShare"}
    for name, each in (ranked if top_shares else {"topicDistribution": "topic"}).items():
        cells = pc.list_flatten(table[prefix + name]).to_numpy().reshape(-1, width).T
        lists |= {f"{prefix}{each}_{at}": own for at, own in enumerate(cells, first)}
        table = table.drop_columns(prefix + name)
    at = table.column_names.index(top) + 1
    names = table.column_names
    columns = table.columns
    names.insert(at, f"{top}Name")
    columns.insert(at, pa.array(topics).take(table[top]))
    names += list(lists)
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"The input already has a column {twice!r}. Add --output-prefix.")
    return pa.table([*columns, *lists.values()], names)
