"""Run the parsers on the executors, and bring them the bytes.

Python can open only local files. Others come through Spark's own readers: as lines, which bounds
memory, or else whole.
"""

import io
import pickle
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import groupby
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructField, StructType

from spark_anchor.corpus.vectors import is_vector
from spark_anchor.errors import InputError
from spark_anchor.readers.bags import BAGS, gathered
from spark_anchor.readers.inputs import Input
from spark_anchor.readers.json_records import is_json_lines, page_key
from spark_anchor.readers.parsing import READ_WHOLE, Piece, Plan, Streams, Survey
from spark_anchor.readers.records import NUMBER, SOURCE
from spark_anchor.readers.sources import Source, Storage
from spark_anchor.readers.streams import as_stream, damage_named, decompressed
from spark_anchor.spark.batches import fit_batches_to
from spark_anchor.spark.context import broadcast, kept, streamed, task_slots
from spark_anchor.spark.files import for_spark
from spark_anchor.spark.tasks import count_tasks
from spark_anchor.storage.files import at_once, scheme
from spark_anchor.text.decoding import detect_encoding

Batches = Iterator[pa.RecordBatch]
Work = Callable[[Plan, Streams], Batches]
SMALL_BYTES = 16 << 20  # an input of up to this size is read by the driver, and sent along
_PIECE_BYTES = 32 << 20
_OPENING_COST = 8 << 10


def uploaded(spark: SparkSession, table: pa.Table) -> DataFrame:
    """A table of the driver's, spread in order over the cores."""
    count = min(task_slots(spark), 1 + table.nbytes // (256 << 10))
    shared = broadcast(spark, table)
    step = -(-len(table) // count)

    def rows(batches: Batches) -> Batches:
        for at in (at for batch in batches for at in batch["id"].to_pylist()):
            # Spark 3.5 misreads a batch that is a slice of another.
            own = np.arange(len(shared.value))[at * step :][:step]
            yield from shared.value.take(own).to_batches()

    return spark.range(0, count, 1, count).mapInArrow(rows, _spark_schema(table.schema))


def parsed(
    spark: SparkSession, input: Input, sources: list[Source], facts: pa.RecordBatch
) -> DataFrame:
    """As `read_here` gives them. One pass checks every record before this returns."""
    plan = input.plan(sources)
    survey = Survey()
    run = _runner(spark, input.storage, plan)

    def surveys(plan: Plan, streams: Streams) -> Batches:
        found = _surveyed(plan, streams)
        yield pa.record_batch([[pickle.dumps(replace(found, faults=found.faults[:1]))]], ["survey"])

    for row in run(surveys, "survey binary").collect():
        survey.add(pickle.loads(row.survey))
    offsets = survey.offsets()

    def reject_lines(plan: Plan, streams: Streams) -> Batches:
        for line in plan.rejects(_surveyed(plan, streams), offsets):
            yield pa.record_batch([[line]], ["line"])

    def rejects() -> Iterator[str]:  # the driver holds one partition at a time, so they are small
        lines = run(reject_lines, "line string").withColumn("at", F.monotonically_increasing_id())
        lines = lines.repartitionByRange(1 + survey.rejected // 10_000, "at")
        yield from (row.line for row in streamed(lines.sortWithinPartitions("at")))

    layout = input.accept(plan, survey, facts, rejects())
    shared = broadcast(spark, layout)
    schema = _spark_schema(layout.schema)
    width = layout.width

    def rows(plan: Plan, streams: Streams) -> Batches:
        yield from map(shared.value.batch, plan.chunks(streams, again := Survey()))
        if again.faults and not plan.settings.rejects:
            raise InputError(f"The input changed while it was read: {plan.first_fault(again)}")

    def documents(batches: Batches) -> Batches:
        if parts := list(batches):
            yield from gathered(pa.Table.from_batches(parts), width).to_batches()

    if not layout.is_matrix:
        return run(rows, schema)
    count = max(task_slots(spark), survey.entries.total() >> 21)
    return run(rows, schema).repartition(count, SOURCE, NUMBER).mapInArrow(documents, schema)


def _surveyed(plan: Plan, streams: Streams) -> Survey:
    for _ in plan.chunks(streams, survey := Survey()):
        pass
    return survey


def _spark_schema(schema: pa.Schema) -> StructType:
    made = zip(schema, from_arrow_schema(schema, prefer_timestamp_ntz=True), strict=True)
    return StructType(
        [StructField(f.name, VectorUDT()) if is_vector(f.type) else s for f, s in made]
    )


def _runner(
    spark: SparkSession, storage: Storage, plan: Plan
) -> Callable[[Work, StructType | str], DataFrame]:
    total = sum(source.weight for source in plan.sources)
    step = min(_PIECE_BYTES, max(SMALL_BYTES // 4, -(-total // count_tasks(spark, total))))
    tasks: list[list[Piece]] = []  # runs of local pieces in input order, of about equal size
    remote = defaultdict[str, set[str]](set)
    room = 0
    large = [at for at, source in enumerate(plan.sources) if source.size > step]
    routes = dict(
        zip(large, at_once(lambda at: _route(storage, plan, plan.sources[at]), large), strict=True)
    )
    for at, source in enumerate(plan.sources):
        route = routes.get(at, "whole")
        if scheme(source.path):
            remote[route].add(source.path)
        elif route == "lines":
            tasks += [[Piece(at, start, start + step)] for start in range(0, source.size, step)]
            room = 0
        else:
            if room <= 0:
                tasks.append([])
                room = step
            tasks[-1].append(Piece(at))
            room -= max(source.weight, _OPENING_COST)
    frames = {route: _fetched(spark, route, sorted(paths)) for route, paths in remote.items()}
    if tasks:
        frames["local"] = spark.range(0, len(tasks), 1, len(tasks))
    shared = broadcast(spark, (plan, tasks))

    def task(work: Work, route: str, batches: Batches) -> Batches:
        plan, tasks = shared.value
        if route != "local":
            return work(plan, _streams(plan, route, batches))
        pieces = [one for batch in batches for at in batch["id"].to_pylist() for one in tasks[at]]
        return work(plan, plan.streams(pieces, partial(open, mode="rb")))

    return lambda work, schema: reduce(
        lambda one, other: one.union(other),
        [rows.mapInArrow(partial(task, work, route), schema) for route, rows in frames.items()],
    )


def _route(storage: Storage, plan: Plan, source: Source) -> str:
    """How a large file is parsed: in pieces of "lines", as all its "lines in order", or "whole"."""
    if not source.member and source.format not in READ_WHOLE:
        with damage_named(source.name), storage.open(source.path) as stream:
            content = decompressed(stream, source.name)
            is_packed = content is not stream
            start = content.read(256 << 10)
        source.encoding = plan.settings.encoding or detect_encoding(start)
        has_lines = b"\n" in start and not re.match("utf-[137]|iso2022", source.encoding or "")
        hadoop_unpacks_it = bool(scheme(source.path)) and source.path.endswith((".gz", ".bz2"))
        if has_lines and is_packed == hadoop_unpacks_it:
            text = start.decode("utf-8-sig", "replace")
            if source.format in ("json", "jsonl") and is_json_lines(text, source.format):
                return "lines in order" if page_key(text, plan.settings.text_col) else "lines"
            return "lines" if source.format in ("lines", "mallet", *BAGS) else "lines in order"
    if scheme(source.path) and source.size >= 2**31:
        raise InputError(
            f"{source.path} is over 2 GiB, and must be fetched in one piece. Unpack it, save it "
            "as UTF-8 with a record a line, or copy it to a local disk."
        )
    return "whole"


def _fetched(spark: SparkSession, route: str, paths: list[str]) -> DataFrame:
    """Rows of (file, start, content), in which those of one piece follow one another."""
    reader = spark.read.option("recursiveFileLookup", True)
    escaped = list(map(for_spark, paths))
    file = F.col("_metadata.file_path").alias("file")
    from_top = F.lit(0).alias("start")
    if route == "whole":
        return reader.load(escaped, "binaryFile").select(file, from_top, "content")
    content = F.concat("value", F.lit("\n")).cast("binary").alias("content")
    start = F.col("_metadata.file_block_start").alias("start")
    lines = reader.text(escaped, lineSep="\n").select(file, start, content)
    fit_batches_to(lines)
    if route == "lines in order":
        lines = lines.withColumn("line", F.monotonically_increasing_id())
        lines = lines.repartition(len(paths), "file").sortWithinPartitions("file", "start", "line")
        lines = lines.select("file", from_top, "content")
    # Where Spark cuts a file depends on the executors of the moment. Both passes need one cut.
    return kept(lines, StorageLevel.DISK_ONLY)


def _streams(plan: Plan, route: str, batches: Batches) -> Streams:
    by_path = defaultdict(list)
    for at, source in enumerate(plan.sources):
        by_path[source.path].append(at)
    for (file, start), runs in groupby(_runs(batches), lambda run: run[0]):
        # Spark fills in the host of a URI such as hdfs:///corpus, or drops its empty one.
        hostless = re.sub("^([^:]+):(//[^/]*)?", r"\1://", unquote(file))
        spellings = unquote(file), file, hostless, hostless.replace("://", ":", 1)
        chosen = next((by_path[path] for path in spellings if path in by_path), [])
        blocks = (block for _, block in runs)
        if route == "whole":
            content = io.BytesIO(b"".join(blocks))
            yield from plan.streams(map(Piece, chosen), lambda _: content)  # noqa: B023
        elif chosen:
            yield Piece(chosen[0], start, start), as_stream(blocks)


def _runs(batches: Batches) -> Iterator[tuple[tuple[str, int], bytes]]:
    """The joined content of each run of rows that belong to one piece."""
    for batch in filter(len, batches):
        files = batch["file"].dictionary_encode()
        starts = batch["start"].to_numpy()
        cuts = np.flatnonzero(np.diff(files.indices.to_numpy()) | np.diff(starts)) + 1
        for first, last in zip([0, *cuts], [*cuts, len(batch)], strict=True):
            key = files[first].as_py(), int(starts[first])
            yield key, b"".join(batch["content"][first:last].to_pylist())
