"""The formats that Spark reads well itself: Parquet, ORC, catalog tables and other sources."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from spark_anchor.dataset.pandas_types import PandasType, find_pandas_type
from spark_anchor.errors import InputError, suggestion
from spark_anchor.readers.columnar import hashed_columns
from spark_anchor.readers.inputs import Input
from spark_anchor.readers.records import PLACE, POSITION, SOURCE
from spark_anchor.readers.sources import Source, Storage
from spark_anchor.readers.streams import damage_named
from spark_anchor.runtime.progress import log
from spark_anchor.settings.inputs import FORMATS
from spark_anchor.spark.columns import named
from spark_anchor.spark.conf import setting_changed
from spark_anchor.spark.connect_files import ConnectFiles
from spark_anchor.spark.dataset import SparkDataset
from spark_anchor.spark.failures import SPARK_ERRORS, errors_unlogged, first_sentence
from spark_anchor.spark.files import for_spark
from spark_anchor.spark.udf import arrow_udf
from spark_anchor.spark.where import filtered
from spark_anchor.storage.files import scheme

_MOST_PARTS = 32  # more inputs than this are read as one, in the order of their paths
_NANOSECONDS = "spark.sql.legacy.parquet.nanosAsLong"


def position(source: Column, row: Column, file: Column | None = None) -> Column:
    fields = source.cast("long"), F.lit("") if file is None else file, row.cast("long")
    return F.struct(*(field.alias(f"_{at}") for at, field in enumerate(fields))).alias(POSITION)


def read_columnar(
    spark: SparkSession, input: Input, sources: list[Source], facts: pa.RecordBatch
) -> Iterator[DataFrame]:
    input.announce(sources)
    few_inputs = len({source.origin for source in sources}) <= _MOST_PARTS
    groups = defaultdict(list)
    for at, source in enumerate(sources):
        keys = tuple(source.partition)
        base = source.path.rsplit("/", len(keys) + 1)[0] if keys else ""
        groups[base, source.name.count("/") + 1, keys, few_inputs and source.origin].append(at)

    for (base, depth, *_), chosen in groups.items():
        group = [sources[at] for at in chosen]
        number = F.lit(facts[SOURCE][chosen[0]].as_py())
        footer = _read_footer(input.storage, group[0])
        frame, nanoseconds = _load_files(spark, input.storage, group, base, sources, footer)
        input.add_layout(frame.columns, group[0].name)
        path = F.url_decode(F.replace(F.col("_metadata.file_path"), F.lit("+"), F.lit("%2B")))
        file = F.translate(path, "/", "\x01")  # sorts as folders are listed
        if group[0].format == "orc":
            start = F.lpad(F.col("_metadata.file_block_start").cast("string"), 20, "0")
            order = position(number, F.monotonically_increasing_id(), F.concat(file, start))
            hashed = hashed_columns(SparkDataset(frame).schema)
            yield _placed_by_content(filtered(frame, input.settings.where), order, hashed)
            continue
        row = F.col("_metadata.row_index") + 1
        place = F.lit("")
        if facts[PLACE][0].as_py():
            place = F.concat(F.substring_index(path, "/", -depth), F.lit(":"))
        place = F.concat(place, row.cast("string")).alias(PLACE)
        frame = frame.select("*", position(number, row, file), place)
        for name, has_zone in nanoseconds.items():
            epoch = "TIMESTAMP '1970-01-01 00:00:00Z'" if has_zone else "TIMESTAMP_NTZ '1970-01-01'"
            passed = F.expr("INTERVAL 1 MICROSECOND") * F.call_function(
                "div", named(name), F.lit(1000)
            )
            frame = frame.withColumn(name, F.expr(epoch) + passed)
        for field in footer.to_arrow_schema() if footer else ():
            if pandas_type := find_pandas_type(field):
                frame = frame.withColumn(field.name, _write_as_text(spark, field.name, pandas_type))
        yield filtered(frame, input.settings.where)


def read_source(spark: SparkSession, input: Input, source: Source, number: int) -> DataFrame:
    """A catalog table, or whatever a data source makes of a path or a name."""
    format = source.format
    name = source.name
    log.info(f"Reading {name} as " + ("a table of the catalog" if format == "table" else format))
    if format == "table":
        frame = _loaded(lambda: spark.table(name), name, format)
    else:
        given = name if format == input.settings.format else for_spark(source.path)
        frame = _loaded(lambda: spark.read.load(given, format), name, format)
    input.add_layout(frame.columns, name)
    order = position(F.lit(number), F.monotonically_increasing_id())
    return _placed_by_content(filtered(frame, input.settings.where), order, frame.columns)


def _whole_folder(group: list[Source], sources: list[Source]) -> str | None:
    """A folder in which Spark would find just these files. It lists that far faster than each."""
    folder = group[0].folder
    suffix = f".{group[0].format}"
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
    spark: SparkSession,
    storage: Storage,
    group: list[Source],
    base: str,
    sources: list[Source],
    footer: pq.ParquetSchema | None,
) -> tuple[DataFrame, dict[str, bool]]:
    """Also gives the columns of nanoseconds, which are left as numbers."""
    # Without mergeSchema, columns that the first file lacks are dropped in silence.
    reader = spark.read.option("mergeSchema", len(group) > 1)
    format = group[0].format
    folder = group[0].folder or base or group[0].path.rpartition("/")[0]
    paths = [for_spark(source.path) for source in group]
    if whole := _whole_folder(group, sources):
        paths = [for_spark(whole)]
        reader = reader.option("pathGlobFilter", f"*.{format}")
    if group[0].folder and storage.entry(f"{folder}/_spark_metadata"):
        paths = [for_spark(folder)]  # a stream's output: its log says which files were committed
    elif base:
        reader = reader.option("basePath", base if scheme(base) else f"file:{base}")
    else:
        reader = reader.option("recursiveFileLookup", True)  # so that no partitions are sought
    name = group[0].name if len(group) == 1 else folder
    if nanoseconds := _in_nanoseconds(footer):
        # The setting is needed only to find the schema. Where it is fixed, Spark may know the type.
        with setting_changed(spark, _NANOSECONDS, "true"):
            schema: StructType = _loaded(lambda: reader.load(paths, format), name, format).schema
        reader = reader.schema(schema)
    frame = _loaded(lambda: reader.load(paths, format), name, format)
    return frame, {n: zone for n, zone in nanoseconds.items() if (n, "bigint") in frame.dtypes}


def _loaded(load: Callable[[], DataFrame], name: str, format: str) -> DataFrame:
    try:
        with errors_unlogged():
            frame = load()
            frame.schema  # noqa: B018 - under Spark Connect, this is what opens it
        return frame
    except SPARK_ERRORS as error:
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


def _read_footer(storage: Storage, source: Source) -> pq.ParquetSchema | None:
    """Return a Parquet file's own schema, which says more about pandas' types than Spark's."""
    # A Connect server would load the whole file to give its end.
    is_costly = source.size > 64 << 20 and isinstance(storage.of(source.path), ConnectFiles)
    if source.format != "parquet" or is_costly:
        return None
    with damage_named(source.name, pa.ArrowException), storage.open(source.path) as stream:
        return pq.read_metadata(stream).schema


def _write_as_text(spark: SparkSession, name: str, pandas_type: PandasType) -> Column:
    """The values travel as JSON, since a UDF would get integers beside nulls as floats."""
    as_json = F.to_json(F.struct(named(name).alias("stored")))
    write = partial(_write_stored, pandas_type)
    return arrow_udf(spark, write, pa.schema({"text": pa.string()}))(as_json)["text"]


def _write_stored(pandas_type: PandasType, cells: pa.Array) -> pa.Table:
    stored = pa.array([json.loads(cell).get("stored") for cell in cells.to_pylist()])
    return pa.table({"text": pandas_type.write(stored)})


def _in_nanoseconds(footer: pq.ParquetSchema | None) -> dict[str, bool]:
    """pandas writes times that Spark refuses. Gives their columns, and whether each has a zone."""
    kinds = {one.path: one.logical_type.to_json() for one in footer or ()}
    return {
        name: json.loads(kind)["isAdjustedToUTC"]
        for name, kind in kinds.items()
        if "Timestamp" in kind and "nanoseconds" in kind
    }


def _placed_by_content(frame: DataFrame, order: Column, columns: list[str]) -> DataFrame:
    """Where rows have no numbers, an id is a hash of the row. Its copies get -2, -3 and so on."""
    digest = F.sha2(F.to_json(F.struct(*map(named, columns))), 256).substr(1, 20)
    copy = F.row_number().over(Window.partitionBy(digest).orderBy(POSITION))
    return frame.select("*", order).withColumn(
        PLACE, F.concat_ws("-", digest, F.when(copy > 1, copy))
    )
