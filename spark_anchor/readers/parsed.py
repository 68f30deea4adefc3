"""A DataFrame from the formats that Python parses, because Spark's readers would garble them."""

import pickle
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from spark_anchor.errors import InputError
from spark_anchor.readers.parts import PLACE, Part, position
from spark_anchor.readers.pieces import Plan, Streams
from spark_anchor.readers.rejects import Rejects
from spark_anchor.readers.sources import partition_columns
from spark_anchor.readers.storage import Storage
from spark_anchor.readers.survey import (
    NUMBER,
    SOURCE,
    Survey,
    described,
    rejects_of,
    rows_of,
    take_survey,
)
from spark_anchor.readers.transport import Transport
from spark_anchor.readers.vectors import BAG_SCHEMA, as_vectors
from spark_anchor.readers.where import filtered, wanted_partitions
from spark_anchor.readers.word_counts import BAGS
from spark_anchor.runtime.progress import log
from spark_anchor.spark.context import broadcast, streamed

_DESCRIPTIONS = {
    "lines": "one document a line",
    "files": "one document a file",
    "mallet": "MALLET lines of id, label and text",
    "jsonl": "JSON",
    "xlsx": "an Excel workbook",
    "ldac": "LDA-C",
    "mm": "Matrix Market",
}


def read_parsed(
    spark: SparkSession,
    storage: Storage,
    plan: Plan,
    rejects: Rejects,
    *,
    number: int,
    is_only_file: bool,
) -> Part:
    """`number` is this part's place among the parts of the input."""
    where, partitions = plan.settings.where, partition_columns(plan.sources)
    if where and partitions:
        wanted = wanted_partitions(spark, partitions, where)
        # One file is kept even if none is wanted, to give the columns.
        plan.sources = [plan.sources[at] for at in wanted or [0]]
        partitions = partition_columns(plan.sources, like=partitions)
    transport = Transport(spark, storage, plan)
    survey = _surveyed(transport, plan)
    _report(transport, plan, survey, rejects)

    is_bags, offsets = plan.sources[0].format in BAGS, survey.offsets()
    schema = survey.schema(plan.settings.id_col or "id")
    if is_bags:
        schema = pa.schema(f for f in BAG_SCHEMA if f.name in survey.columns or f.name != "label")
    inside = {name.lower() for name in schema.names}
    # What is known of each source joins its rows by index.
    facts = {name: values for name, values in partitions.items() if name.lower() not in inside}
    facts[PLACE] = pa.array(["" if is_only_file else f"{s.name}:" for s in plan.sources])
    shared = broadcast(spark, facts)

    def rows(plan: Plan, streams: Streams) -> Iterator[pa.RecordBatch]:
        for batch in rows_of(plan, streams, schema, offsets):
            joined = [values.take(batch[SOURCE]) for values in shared.value.values()]
            yield pa.RecordBatch.from_arrays(batch.columns + joined, columns.names)

    added = [(SOURCE, pa.int64()), (NUMBER, pa.int64()), *((n, v.type) for n, v in facts.items())]
    columns = pa.schema([*schema, *added])
    frame, words = transport.run(rows, from_arrow_schema(columns)), None
    if is_bags:
        frame, words = as_vectors(frame, plan, survey, facts)
    frame = frame.withColumn(PLACE, F.concat(PLACE, F.col(NUMBER).cast("string")))
    frame = frame.select("*", position(number, F.lit(""), F.col(SOURCE), F.col(NUMBER)))
    frame = filtered(frame.drop(SOURCE, NUMBER), where, cells_are_text=True)
    outside = frozenset(map(str.lower, facts))
    layouts = {names | outside: plan.sources[at].name for names, at in survey.layouts.items()}
    size = sum({source.path: source.size for source in plan.sources}.values())
    return Part(frame, plan.sources[0].name, size, layouts, words)


def _surveyed(transport: Transport, plan: Plan) -> Survey:
    if transport.is_small:
        return take_survey(plan, plan.streams(piece for task in transport.tasks for piece in task))

    def work(plan: Plan, streams: Streams) -> Iterator[pa.RecordBatch]:
        yield pa.record_batch([[pickle.dumps(take_survey(plan, streams))]], ["survey"])

    survey = Survey()
    for row in transport.run(work, "survey binary").collect():
        survey.add(pickle.loads(row.survey))
    return survey


def _report(transport: Transport, plan: Plan, survey: Survey, rejects: Rejects) -> None:
    kinds = dict.fromkeys(source.format for source in plan.sources)
    formats = dict.fromkeys(_DESCRIPTIONS.get(kind, kind.upper()) for kind in kinds)
    count = len(plan.sources)
    what = plan.sources[0].name if count == 1 else f"{count:,} files"
    details = "; ".join(survey.notes)
    log.info(f"Reading {what} as {' and '.join(formats)}" + (f": {details}" if details else ""))
    if not plan.settings.format and ("files" in kinds or ("lines" in kinds and count > 1)):
        other = "lines" if "files" in kinds else "files"
        log.info(f"  For {_DESCRIPTIONS[other]}, pass --format {other}")
    for passed, times in survey.tallies.items():
        log.info(f"  Passed over {passed}: {times:,}")

    if survey.first_fault and not plan.settings.rejects:
        raise InputError(
            f"{described(plan, survey)} Mend it, or set such records aside with --rejects FILE."
        )
    if survey.whole_sources != count:
        raise InputError(f"Spark gave {survey.whole_sources:,} of {count:,} files. Run again.")
    if survey.rejected:
        rejects.add(_rejected_lines(transport, plan, survey), survey.rejected)


def _rejected_lines(transport: Transport, plan: Plan, survey: Survey) -> Iterator[str]:
    offsets = survey.offsets()
    if transport.is_small:
        streams = plan.streams(piece for task in transport.tasks for piece in task)
        return rejects_of(plan, streams, offsets)

    def work(plan: Plan, streams: Streams) -> Iterator[pa.RecordBatch]:
        return (pa.record_batch([[line]], ["line"]) for line in rejects_of(plan, streams, offsets))

    # The driver holds one partition at a time, so they are made small.
    lines: DataFrame = transport.run(work, "line string")
    lines = lines.withColumn("at", F.monotonically_increasing_id())
    lines = lines.repartitionByRange(1 + survey.rejected // 10_000, "at").sortWithinPartitions("at")
    return (row.line for row in streamed(lines))
