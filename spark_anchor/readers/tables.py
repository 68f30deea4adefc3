"""The formats that Spark reads well itself: Parquet, ORC, catalog tables and other sources."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from spark_anchor.errors import InputError, suggestion
from spark_anchor.readers.opening import damage_named
from spark_anchor.readers.parts import PLACE, POSITION, Part, position
from spark_anchor.readers.sources import Source
from spark_anchor.readers.storage import Storage, for_spark, is_local
from spark_anchor.readers.uploaded import FILE, ROW, uploaded
from spark_anchor.readers.where import filtered
from spark_anchor.runtime.progress import log
from spark_anchor.settings.inputs import FORMATS
from spark_anchor.spark.columns import named
from spark_anchor.spark.failures import errors_unlogged, first_sentence

COLUMNAR = ("parquet", "orc")
_MOST_PARTS = 32  # more inputs than this are read as one, in the order of their paths


def read_columnar(
    spark: SparkSession,
    storage: Storage,
    sources: list[Source],
    where: str | None,
    *,
    number: int,
    is_only_file: bool,
) -> Iterator[Part]:
    format = sources[0].format
    what = sources[0].name if len(sources) == 1 else f"{len(sources):,} files"
    log.info(f"Reading {what} as {'ORC' if format == 'orc' else 'Parquet'}")
    few_inputs = len({source.origin for source in sources}) <= _MOST_PARTS
    groups = defaultdict(list)
    for source in sources:
        if source.member or source.file_name.startswith(("_", ".")):
            raise InputError(
                f"Spark cannot read {source.name}: it is in an archive, or its name starts with _ "
                "or a dot. Unpack or rename it."
            )
        keys = tuple(source.partition)
        base = source.path.rsplit("/", len(keys) + 1)[0]
        depth = source.name.count("/") + 1
        groups[source.origin if few_inputs else 0, base if keys else "", keys, depth].append(source)

    for at, ((_, base, _, depth), group) in enumerate(groups.items()):
        if storage.is_unseen(group[0]):
            frame = uploaded(spark, group)
            file, start, row = F.col(FILE), F.lit(0), F.col(ROW)
        else:
            frame = _load_files(spark, storage, group, base, _whole_folder(group, sources))
            file, start = F.col("_metadata.file_path"), F.col("_metadata.file_block_start")
            row = F.col("_metadata.row_index") + 1
        columns = [name for name in frame.columns if name not in (FILE, ROW)]
        if format == "parquet":
            name = F.concat(F.substring_index(file, "/", -depth), F.lit(":"))
            place = F.concat(F.lit("") if is_only_file else name, row.cast("string")).alias(PLACE)
            frame = frame.select("*", position(number + at, file, start, row), place)
            frame = filtered(_with_timestamps(frame, storage, group[0]), where)
        else:
            order = position(number + at, file, start, F.monotonically_increasing_id())
            frame = _placed_by_content(filtered(frame, where).select("*", order), columns)
        yield Part(frame.drop(FILE, ROW), group[0].name, sum(source.size for source in group))


def read_source(
    spark: SparkSession, format: str, given: str, where: str | None, number: int
) -> Part:
    """A catalog table, or whatever a data source makes of `given`."""
    log.info(f"Reading {given} as " + ("a table of the catalog" if format == "table" else format))
    if format == "table":
        frame = _loaded(lambda: spark.table(given), given, format)
    else:
        frame = _loaded(lambda: spark.read.load(given, format), given, format)
    columns, frame = frame.columns, filtered(frame, where)
    order = position(number, F.lit(""), F.lit(0), F.monotonically_increasing_id())
    return Part(_placed_by_content(frame.select("*", order), columns), given, math.inf)


def _whole_folder(group: list[Source], sources: list[Source]) -> str | None:
    """A folder in which Spark would find just these files. It lists that far faster than each."""
    folder, suffix = group[0].folder, f".{group[0].format}"
    is_plain = all(
        source.folder == folder
        and source.path.endswith(suffix)
        and "/_" not in source.path[len(folder) :]
        and not (
            source.partition and "/" in re.sub(r"/\w+=[^/]*", "", source.path[len(folder) :])[1:]
        )
        for source in group
    )
    is_all = len(group) == sum(source.folder == folder for source in sources)
    return folder if folder and is_plain and is_all else None


def _load_files(
    spark: SparkSession, storage: Storage, group: list[Source], base: str, whole: str | None
) -> DataFrame:
    # Without mergeSchema, columns that the first file lacks are dropped in silence.
    reader = spark.read.option("mergeSchema", len(group) > 1)
    folder = group[0].folder or base or group[0].path.rpartition("/")[0]
    paths = [for_spark(whole)] if whole else [for_spark(source.path) for source in group]
    if whole:
        reader = reader.option("pathGlobFilter", f"*.{group[0].format}")
    if group[0].folder and storage.entry(f"{folder}/_spark_metadata"):
        paths = [for_spark(folder)]  # a stream's output: its log says which files were committed
    elif base:
        reader = reader.option("basePath", f"file:{base}" if is_local(base) else base)
    else:
        reader = reader.option("recursiveFileLookup", True)  # so that no partitions are sought
    if _in_nanoseconds(storage, group[0]):
        spark.conf.set("spark.sql.legacy.parquet.nanosAsLong", True)
    name = group[0].name if len(group) == 1 else folder
    return _loaded(lambda: reader.load(paths, group[0].format), name, group[0].format)


def _loaded(load: Callable[[], DataFrame], name: str, format: str) -> DataFrame:
    try:
        with errors_unlogged():
            frame = load()
            frame.schema  # noqa: B018 - under Spark Connect, this is what opens it
        return frame
    except (PySparkException, Py4JJavaError) as error:
        reason = first_sentence(error)
        if "DATA_SOURCE_NOT_FOUND" in str(error) or "Failed to find data source" in str(error):
            hint = suggestion(format, FORMATS)
            raise InputError(
                f"Cannot read {name} as {format}: Spark lacks that data source.{hint} "
                "Add its package with spark-submit --packages, or export the rows to Parquet."
            ) from None
        if "CANNOT_MERGE" in str(error):
            reason = "Its files give one column different types."
        raise InputError(f"Cannot read {name} as {format}: {reason} Check the input.") from None


def _in_nanoseconds(storage: Storage, source: Source) -> dict[str, bool]:
    """pandas writes times that Spark refuses. Gives their columns, and whether each has a zone."""
    if source.format != "parquet" or not storage.reads_cheaply(source):
        return {}
    with damage_named(source.name), storage.open(source.path) as stream:
        try:
            schema = pq.read_metadata(stream).schema
        except pa.ArrowException:
            raise InputError(
                f"{source.name} is not a whole Parquet file. Get a new copy, or check --format."
            ) from None
    kinds = {column.path: column.logical_type.to_json() for column in schema}
    return {
        name: '"isAdjustedToUTC": true' in kind
        for name, kind in kinds.items()
        if "Timestamp" in kind and "nanoseconds" in kind
    }


def _with_timestamps(frame: DataFrame, storage: Storage, source: Source) -> DataFrame:
    for name, has_zone in _in_nanoseconds(storage, source).items():
        if dict(frame.dtypes).get(name) == "bigint":
            epoch = "TIMESTAMP '1970-01-01 00:00:00Z'" if has_zone else "TIMESTAMP_NTZ '1970-01-01'"
            micros = F.call_function("div", named(name), F.lit(1000))
            frame = frame.withColumn(
                name, F.expr(epoch) + F.expr("INTERVAL 1 MICROSECOND") * micros
            )
    return frame


def _placed_by_content(frame: DataFrame, columns: list[str]) -> DataFrame:
    """Where rows have no numbers, an id is a hash of the row. Its copies get -2, -3 and so on."""
    digest = F.sha2(F.to_json(F.struct(*map(named, columns))), 256).substr(1, 20)
    copy = F.row_number().over(Window.partitionBy(digest).orderBy(POSITION))
    return frame.withColumn(PLACE, F.concat_ws("-", digest, F.when(copy > 1, copy)))
