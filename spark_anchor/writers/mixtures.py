"""The output of `transform`: a Parquet folder, or one CSV or JSON Lines file."""

import codecs
import re
from itertools import chain
from pathlib import PurePosixPath

from pyspark.sql import Column, DataFrame, Observation, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import NumericType, StringType

from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import log, note
from spark_anchor.spark.columns import named
from spark_anchor.spark.failures import input_errors_unwrapped
from spark_anchor.spark.files import SessionFiles, session_files
from spark_anchor.storage.files import explained, overlapping
from spark_anchor.storage.staging import is_half_moved, staged
from spark_anchor.writers import fetched, lines

# Tells our folders from other people's. Parquet readers skip names that start with "_".
MARKER = "_SPARK_ANCHOR"
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_ONE_FILE = (*_DELIMITERS, ".jsonl", ".ndjson", ".json")
_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".txt", ".orc", ".gz", ".bz2", ".zip")


def is_one_file(path: str) -> bool:
    return _suffix(path) in _ONE_FILE


def check_output(spark: SparkSession, path: str, inputs: list[str], overwrite: bool) -> None:
    """Refuse an output that would destroy something, before any work is done."""
    if _suffix(path) in _NOT_WRITTEN:
        raise InputError(
            f"Cannot write {_suffix(path)} files. End --output in .csv (which Excel opens), .tsv "
            "or .jsonl for one file, or in .parquet for a Parquet folder."
        )
    files = session_files(spark)
    with explained(f"Cannot write {path}"):
        if source := overlapping(files, path, inputs):
            raise InputError(
                f"--output {path} overlaps the input {source}. Write to a place outside the input."
            )
        kind = files.kind(path)
        names = files.names(path) if kind == "folder" else []
        is_whole = kind == "file" or (bool(names) and not is_half_moved(files, path))
    ours = MARKER in names and all(name.startswith(("part-", "_", ".")) for name in names)
    if names and not ours:
        raise InputError(
            f"--output {path} is a folder with files that transform did not write, so it is "
            "never replaced. Choose another path."
        )
    if is_whole and not overwrite:
        raise InputError(f"{path} already exists. Add --overwrite, or choose another --output.")


def write_mixtures(
    frame: DataFrame, path: str, *, topic_names: list[str], prefix: str, overwrite: bool
) -> int:
    """Write the rows in the order that `frame` has them, and return how many there were."""
    check_output(frame.sparkSession, path, [], overwrite)
    files = session_files(frame.sparkSession)
    with input_errors_unwrapped(), staged(files, path) as new:
        if _suffix(path) in _DELIMITERS:
            rows = _write_table(frame, files, new, _DELIMITERS[_suffix(path)], topic_names, prefix)
        elif is_one_file(path):
            rows = _write_lines(frame, files, new, lines.json_line(frame), b"", "\n")["rows"]
        else:
            rows = _write_parquet(frame, files, new)
    note("outputs", mixtures=path)
    note("counts", rows=rows)
    return rows


def _write_parquet(frame: DataFrame, files: SessionFiles, path: str) -> int:
    seen = Observation()
    frame = frame.observe(seen, F.count(F.lit(1)).alias("rows"))
    if files.spark_can_write(path):
        frame.write.parquet(files.qualified(path))
        _parts(files, path, seen)
    else:
        for name, content in fetched.parquet_files(frame):
            files.write(f"{path}/{name}", content)
    files.write(f"{path}/{MARKER}", b"")
    return seen.get["rows"]


def _write_table(
    frame: DataFrame, files: SessionFiles, path: str, delimiter: str, topics: list[str], prefix: str
) -> int:
    names, cells, cut = [], [], F.lit(False)
    for field in frame.schema:
        if field.name == f"{prefix}topicDistribution":
            continue
        names.append(field.name)
        cells.append(lines.cell(named(field.name), field.dataType))
        if not isinstance(field.dataType, NumericType):
            cut |= lines.too_long(lines.as_text(named(field.name), field.dataType))
        if field.name == f"{prefix}topTopic":
            names.append(f"{prefix}topTopicName")
            name = F.get(F.array(*map(F.lit, topics)), named(field.name))
            cells.append(lines.cell(name, StringType()))
    names += [f"{prefix}topic_{topic}" for topic in range(len(topics))]
    cells.append(named(f"{prefix}topicDistribution").cast("array<string>"))
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"The input already has a column {twice!r}. Add --output-prefix.")

    heads = frame.sparkSession.range(1, numPartitions=1).select(
        F.explode(F.array(*map(F.lit, names))).alias("name")
    )
    quoted = [row[0] for row in heads.select(lines.cell(F.col("name"), StringType())).collect()]
    # Names are quoted only where they must be. Without the mark, Excel does not read UTF-8.
    header = delimiter.join(re.sub(r'^"(\w+)"$', r"\1", name) for name in quoted)
    start = codecs.BOM_UTF8 + header.encode() + b"\r\n"
    seen = _write_lines(frame, files, path, F.concat_ws(delimiter, *cells), start, "\r\n", cut)
    if seen["cut"]:
        log.warning(
            f"Cells were cut to Excel's limit of {lines.EXCEL_CELL:,} characters in "
            f"{seen['cut']:,} of the rows. Inference read the whole texts; Parquet would keep them."
        )
    if seen["rows"] >= lines.EXCEL_ROWS:
        log.warning(f"Excel shows only {lines.EXCEL_ROWS - 1:,} of the {seen['rows']:,} rows.")
    return seen["rows"]


def _write_lines(
    frame: DataFrame,
    files: SessionFiles,
    path: str,
    line: Column,
    start: bytes,
    end: str,
    cut: Column | None = None,
) -> dict[str, int]:
    """Executors write parts in parallel, which are then joined as a stream."""
    seen, parts = Observation(), f"{path}-parts"
    rendered = frame.select(line.alias("line"), (F.lit(False) if cut is None else cut).alias("cut"))
    rendered = rendered.observe(
        seen,
        F.count(F.lit(1)).alias("rows"),
        F.count(F.when(F.col("cut"), 1)).alias("cut"),
    ).select("line")
    if files.spark_can_write(path):
        rendered.write.text(files.qualified(parts), compression="none", lineSep=end)
        files.concatenate(start, _parts(files, parts, seen), path)
    else:
        files.write(path, chain([start], fetched.lines(rendered, end)))
    return seen.get


def _parts(files: SessionFiles, folder: str, seen: Observation) -> list[str]:
    """The files that Spark wrote, in order."""
    names = [name for name in files.names(folder) if name.startswith("part-")]
    if seen.get["rows"] and not names:
        raise InputError("The executors and the driver do not share --output. Use a shared path.")
    names.sort(key=lambda name: (int(name.split("-")[1]), name))
    return [f"{folder}/{name}" for name in names]


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()
