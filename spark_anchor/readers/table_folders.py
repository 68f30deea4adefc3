"""Recognise tables whose files keep deleted and replaced rows, such as Delta's and Iceberg's.

Only a table's own reader knows which rows count, so none of its files is ever read bare.
"""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from spark_anchor.errors import InputError
from spark_anchor.storage.files import Files


class TableLog(NamedTuple):
    format: str  # the name of Spark's data source
    folder: str  # in the table's own folder
    file: str | None = None  # a pattern for a file in it, where the folder's name is a common one


_LOGS = (
    TableLog("delta", "_delta_log"),
    TableLog("hudi", ".hoodie"),
    TableLog("iceberg", "metadata", r"[\w-]+(\.gz)?\.metadata\.json(\.gz)?"),
    TableLog("paimon", "schema", r"schema-\d+"),
)
# These keep their log in a catalog, so only the names of their files give them away.
_CATALOG_TABLES = {
    "transactional Hive": re.compile(r"/((delete_)?delta_\d{7,}_\d{7,}|base_\d{7,})\w*/bucket_\d"),
    "DuckLake": re.compile(r"/ducklake-[\da-f-]{36}(-delete)?\.parquet$"),
}
DATA_FILE = re.compile(r"(?i).*\.(parquet|parq|pq|orc|avro)|[^.]*")


def table_format(files: Files, folder: str, subfolders: Collection[str]) -> str | None:
    """Return the format of the table that `folder` is, if it is one."""
    for log in _LOGS:
        if log.folder not in subfolders:
            continue
        if log.file is None:
            return log.format
        for entry in files.entries(f"{folder}/{log.folder}"):
            if re.fullmatch(log.file, entry.path.rpartition("/")[2]):
                return log.format
    return None


def refuse_parts_of_tables(files_of: Callable[[str], Files], paths: Iterable[str]) -> None:
    """Refuse any of these absolute paths that lies in a table, however deep."""
    checked = set()
    for path in paths:
        for kind, pattern in _CATALOG_TABLES.items():
            if pattern.search(path):
                raise InputError(
                    f"{path} is part of a {kind} table, whose files may hold deleted rows. Give "
                    "the table's name with --format table, or export its rows to Parquet."
                )
        folder = path.rpartition("/")[0]
        while folder not in checked and folder and not folder.endswith((":", "/")):
            checked.add(folder)
            if format := _format_of_unlisted(files_of(folder), folder):
                raise InputError(
                    f"{path} is part of the {format.title()} table {folder}, whose files may hold "
                    "deleted rows. Give the table's folder, and choose rows with --where."
                )
            folder = folder.rpartition("/")[0]


def refuse_packed_table(archive: str, members: list[str]) -> None:
    for log in _LOGS:
        pattern = re.compile(f"(.*/)?{re.escape(log.folder)}/({log.file or '.+'})")
        if any(map(pattern.fullmatch, members)):
            raise InputError(
                f"{archive} holds a {log.format.title()} table, whose files may hold deleted rows. "
                "Unpack it, and give the table's folder."
            )


def _format_of_unlisted(files: Files, folder: str) -> str | None:
    """Ask for each log by name, since a folder far above the input may be huge."""
    subfolders = []
    for log in _LOGS:
        with suppress(OSError):  # keys may be limited to the input's own prefix
            entry = files.entry(f"{folder}/{log.folder}")
            if entry and entry.size is None:
                subfolders.append(log.folder)
    with suppress(OSError):
        return table_format(files, folder, subfolders)
    return None
