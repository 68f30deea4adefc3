"""Write rows to a catalog table, to partitions of a folder, or to any other data source.

The rows are worked out and cached before the destination is touched. They then replace only the
partitions that they fall in, and are counted again where they have arrived.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from operator import and_
from typing import NamedTuple
from urllib.parse import unquote

from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_anchor.dataset.base import Dataset
from spark_anchor.errors import InputError, suggestion
from spark_anchor.readers.columns import visible
from spark_anchor.runtime.progress import note
from spark_anchor.settings.destination import FILE_FORMATS, Destination
from spark_anchor.spark.columns import named
from spark_anchor.spark.conf import get_setting, setting_changed
from spark_anchor.spark.context import kept, released
from spark_anchor.spark.dataset import SparkDataset
from spark_anchor.spark.failures import SPARK_ERRORS, errors_unlogged, first_sentence
from spark_anchor.spark.files import session_files
from spark_anchor.spark.jobs import running_jobs
from spark_anchor.spark.sharing import check_output_shared
from spark_anchor.storage.files import local_path, overlapping, unglobbed
from spark_anchor.writers import Totals, Wanted

_OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"
_ABSENT = re.compile(
    "PATH_NOT_FOUND|UNABLE_TO_INFER_SCHEMA|DELTA_(PATH_DOES|MISSING_DELTA|TABLE_NOT)"
)


class _Present(NamedTuple):
    """What a destination holds already."""

    rows: DataFrame
    partition_columns: list[str]


def check_destination(
    spark: SparkSession, destination: Destination, inputs: list[str], session_lasts: bool
) -> None:
    """Refuse, before any work, a destination that would lose rows or destroy an input.

    Args:
        spark: The session.
        destination: Where the rows are to go.
        inputs: The paths and the tables that the command reads.
        session_lasts: Whether the session will still be there when the command has ended.
    """
    name = destination.name
    with _explained(spark, destination):
        if destination.is_table:
            _check_table(spark, name, inputs, session_lasts)
        elif destination.is_folder:
            _check_folder(spark, destination, inputs)
        present = _find_present(spark, destination)
        if present and set(present.partition_columns) <= set(destination.constants):
            partitions = _fill_constants(spark.range(1).select(), destination, present)
            _refuse_to_replace(destination, present, partitions)


def write_to_destination(rows: Dataset, destination: Destination, wanted: Wanted) -> Totals:
    """Write the rows of a SparkDataset, and return the totals that `write_rows` would."""
    assert isinstance(rows, SparkDataset)
    spark = rows.frame.sparkSession
    cached = kept(
        rows.frame.select(*map(named, visible(rows.frame.columns))), StorageLevel.DISK_ONLY
    )
    try:
        with _explained(spark, destination):
            present = _find_present(spark, destination)
            frame = _match_columns(
                _fill_constants(cached, destination, present), destination, present
            )
            totals = _count_rows(frame, wanted)
            if present:
                _refuse_to_replace(destination, present, frame)
                if not totals["rows"]:
                    raise InputError(
                        f"There are no rows, so {destination.name} was left as it was."
                    )
            _write(frame, destination, present)
            if totals["rows"]:
                _check_complete(frame, destination, totals["rows"])
    finally:
        released(cached)
    note("counts", rows=totals["rows"])
    return totals


@contextmanager
def _explained(spark: SparkSession, destination: Destination) -> Iterator[None]:
    try:
        with errors_unlogged(), running_jobs(spark):
            yield
    except SPARK_ERRORS as error:
        reason = first_sentence(error)
        if "DATA_SOURCE_NOT_FOUND" in str(error) or "Failed to find data source" in str(error):
            reason = "Spark lacks that data source. Add its package with spark-submit --packages."
        raise InputError(
            f"Cannot write {destination.name} as {destination.format}: {reason}"
        ) from None


def _check_table(spark: SparkSession, name: str, inputs: list[str], session_lasts: bool) -> None:
    parts = _split_name(name)
    for input in inputs:
        others = _split_name(input)
        if parts[-len(others) :] == others[-len(parts) :]:
            raise InputError(f"--output {name} is the input {input}. Choose another table.")
    catalogs = [parts[0], spark.catalog.currentCatalog()]
    has_plugin = any(get_setting(spark, f"spark.sql.catalog.{each}") for each in catalogs)
    is_in_memory = get_setting(spark, "spark.sql.catalogImplementation", "in-memory") == "in-memory"
    if is_in_memory and not has_plugin and not session_lasts:
        raise InputError(
            f"This Spark has no metastore, so it would forget the table {name} when the command "
            "ends. Submit with --conf spark.sql.catalogImplementation=hive, or write to a path."
        )


def _split_name(table: str) -> list[str]:
    return table.lower().replace("`", "").split(".")


def _check_folder(spark: SparkSession, destination: Destination, inputs: list[str]) -> None:
    name = destination.name
    files = session_files(spark)
    if source := overlapping(files, name, inputs):
        raise InputError(
            f"--output {name} overlaps the input {source}. Write to a place outside the input."
        )
    kind = files.kind(name)
    if destination.format in FILE_FORMATS:
        names = files.names(name) if kind == "folder" else []
        if kind == "file" or not all(re.match(r"part-|[_.]|.+=", each) for each in names):
            raise InputError(
                f"--output {name} holds files that Spark did not write, so it is never replaced. "
                "Choose another path."
            )
    if local := local_path(files, name):
        check_output_shared(spark, local, name)


def _find_present(spark: SparkSession, destination: Destination) -> _Present | None:
    """Return what is there, if anything is and the source can be read. The layout must agree."""
    name = destination.name
    given = destination.partition_columns
    if destination.is_table and spark.catalog.tableExists(name):
        rows = spark.table(name)
        columns = [column.name for column in spark.catalog.listColumns(name) if column.isPartition]
        given = given or columns
    elif destination.is_folder:
        path = session_files(spark).qualified(name)
        try:
            rows = spark.read.load(unglobbed(path), destination.format)
            rows.schema  # noqa: B018 - under Spark Connect, this is what opens it
        except SPARK_ERRORS as error:
            if _ABSENT.search(str(error)):
                return None
            raise
        is_plain = destination.format in FILE_FORMATS
        columns = _list_partition_folders(rows, path) if is_plain else given
    else:
        return None
    if [column.lower() for column in columns] != [column.lower() for column in given]:
        raise InputError(
            f"{name} is partitioned by {', '.join(columns) or 'nothing'}, and these rows by "
            f"{', '.join(given) or 'nothing'}. Change --partition-by, or choose another --output."
        )
    return _Present(rows, given)


def _list_partition_folders(rows: DataFrame, path: str) -> list[str]:
    """Return the names in the folders such as day=1 between a path and its files."""
    inside = unquote(rows.inputFiles()[0]).split(re.sub(r"^\w+:/*", "", path).rstrip("/"), 1)[-1]
    return re.findall(r"/([^/=]+)=[^/]*(?=/)", inside)


def _fill_constants(
    frame: DataFrame, destination: Destination, present: _Present | None
) -> DataFrame:
    """Add the columns of --partition-by COLUMN=VALUE, in the types that a table gives them."""
    types = {name.lower(): kind for name, kind in present.rows.dtypes} if present else {}
    own = {name.lower() for name in frame.columns}
    for column, value in destination.constants.items():
        if column.lower() not in own:
            kind = types.get(column.lower(), "string") if destination.is_table else "string"
            frame = frame.withColumn(column, F.lit(value).cast(kind))
        elif not frame.where(~named(column).cast("string").eqNullSafe(value)).isEmpty():
            raise InputError(
                f"The input has a column {column!r}, which is not {value!r} in every row. Choose "
                f"rows with --where, or give --partition-by {column} with no value."
            )
    return frame


def _match_columns(
    frame: DataFrame, destination: Destination, present: _Present | None
) -> DataFrame:
    """Return the columns in the order of those that are present, since Spark inserts by place."""
    own = {name.lower() for name in frame.columns}
    for column in destination.partition_columns:
        if column.lower() not in own:
            raise InputError(
                f"--partition-by names {column!r}, which the rows lack."
                f"{suggestion(column, frame.columns)} To add it, give {column}=VALUE."
            )
    if present is None:
        return frame
    if differing := sorted(own ^ {name.lower() for name in present.rows.columns}):
        raise InputError(
            f"{destination.name} has other columns than these rows: only one of the two has "
            f"{', '.join(differing)}. Change --keep-cols, or choose another --output."
        )
    return frame.select(*map(named, present.rows.columns))


def _count_rows(frame: DataFrame, wanted: Wanted) -> Totals:
    kinds = dict(frame.dtypes)
    sums = [(F.count if kinds[name] == "string" else F.sum)(named(name)) for name in wanted.sums]
    totals = Totals()
    width = len(wanted.tallied)
    for row in frame.groupBy(*map(named, wanted.tallied)).agg(F.count("*"), *sums).collect():
        numbers = [number or 0 for number in row[width:]]
        totals.update(dict(zip(["rows", *wanted.sums], numbers, strict=True)))
        totals.tally[tuple(row[:width])] = numbers[0]
    return totals


def _refuse_to_replace(destination: Destination, present: _Present, frame: DataFrame) -> None:
    if destination.overwrite or _select_partitions(present, frame, destination).isEmpty():
        return
    if present.partition_columns:
        raise InputError(
            f"{destination.name} already has rows in such a partition. Add --overwrite to replace "
            "the partitions that get rows. The others stay."
        )
    raise InputError(
        f"{destination.name} already exists. Add --overwrite, or choose another --output."
    )


def _select_partitions(present: _Present, frame: DataFrame, destination: Destination) -> DataFrame:
    """Return the rows that are present in the partitions that the frame's rows fall in."""
    columns = present.partition_columns
    if not columns:
        return present.rows
    rows = present.rows
    if destination.format in FILE_FORMATS:  # Spark would take the folder month=01 for a number.
        spark = frame.sparkSession
        path = unglobbed(session_files(spark).qualified(destination.name))
        schema = frame.select(*map(named, columns)).schema
        rows = spark.read.schema(schema).load(path, destination.format)
    keys = {f"__key_{at}": column for at, column in enumerate(columns)}
    partitions = frame.select(*(_as_key(name).alias(key) for key, name in keys.items())).distinct()
    is_same = reduce(and_, (_as_key(name).eqNullSafe(F.col(key)) for key, name in keys.items()))
    return rows.join(F.broadcast(partitions), is_same, "left_semi")


def _as_key(column: str) -> Column:
    """An empty value and a null share a partition."""
    text = named(column).cast("string")
    return F.when(text != "", text)


def _write(frame: DataFrame, destination: Destination, present: _Present | None) -> None:
    spark = frame.sparkSession
    name = destination.name
    writer = frame.write
    if destination.format == "json":  # or a column of nulls would be missing when it is read back
        writer = writer.option("ignoreNullFields", "false")
    writer = writer.options(**destination.options)
    if destination.is_table and present:
        with (
            setting_changed(spark, _OVERWRITE_MODE, "dynamic") as spares_other_partitions,
            setting_changed(spark, "hive.exec.dynamic.partition.mode", "nonstrict"),
        ):
            if spares_other_partitions or not present.partition_columns:
                writer.insertInto(name, overwrite=True)
            else:  # A serverless Spark fixes the setting, and its tables have this way too.
                frame.writeTo(name).options(**destination.options).overwritePartitions()
        return
    if destination.partition_columns:
        writer = writer.partitionBy(*destination.partition_columns)
    if destination.is_table:
        writer.saveAsTable(name)
    elif destination.is_folder:
        if destination.partition_columns:
            writer = writer.option("partitionOverwriteMode", "dynamic")
        path = session_files(spark).qualified(name)
        writer.save(path, destination.format, "overwrite" if present else "append")
    else:
        writer = writer.option("dbtable" if destination.format == "jdbc" else "path", name)
        writer.save(None, destination.format, "overwrite" if destination.overwrite else "error")


def _check_complete(frame: DataFrame, destination: Destination, expected: int) -> None:
    if not (destination.is_table or destination.is_folder):
        return
    present = _find_present(frame.sparkSession, destination)
    found = _select_partitions(present, frame, destination).count() if present else 0
    if found != expected:
        raise InputError(
            f"{expected:,} rows were written, but {destination.name} has {found:,} in their place. "
            "Either another job wrote there too, or the hosts do not share its storage. Mend that, "
            "and run again with --overwrite."
        )
