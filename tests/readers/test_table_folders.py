"""No part of a table with a log is read as bare files."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_anchor import InputError, read_table

LOGS = {
    "Delta": "_delta_log/00000.json",
    "Hudi": ".hoodie/hoodie.properties",
    "Iceberg": "metadata/00001-a1b2.metadata.json",
    "Paimon": "schema/schema-0",
}
PART = "t/data/day=1/ab/part-0.parquet"
PATHS = ["t/data", "t/data/day=1", "t/data/day=1/ab/", PART, "t/data/*", "*/data/day=1", "link"]


def make(folder, data, other):
    for name in (data, other):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"text": ["a deleted row"]}), folder / data)
    (folder / other).write_text("{}")


@pytest.mark.parametrize("kind", LOGS)
def test_a_part_is_refused_however_it_is_named(tmp_path, kind):
    make(tmp_path, PART, f"t/{LOGS[kind]}")
    (tmp_path / "link").symlink_to(tmp_path / "t/data/day=1")
    for path in [*PATHS, "**/*.parquet", "t/*"]:
        for given in (f"{tmp_path}/{path}", f"file://{tmp_path}/{path}"):
            with pytest.raises(InputError, match=f"part of the {kind} table {tmp_path}/t,"):
                read_table(given)
    with pytest.raises(InputError, match=f"part of the {kind} table"):
        read_table(tmp_path / "t/data", format="avro")
    with pytest.raises(InputError, match=f"holds a {kind} table"):
        read_table(shutil.make_archive(tmp_path / "all", "zip", tmp_path / "t"), format="parquet")


@pytest.mark.parametrize(
    "data",
    ["delta_0000002_0000002_0000/bucket_00000", f"ducklake-{'0123abcd-' * 4}.parquet"],
)
def test_a_table_whose_log_is_in_a_catalog_is_told_by_its_files(tmp_path, data):
    make(tmp_path, f"t/{data}", "notes.txt")
    with pytest.raises(InputError, match="`format` table"):
        read_table(tmp_path / "t")


def test_a_folder_that_is_merely_named_metadata_is_no_log(tmp_path):
    make(tmp_path, PART, "t/metadata/report.pdf.metadata.json")
    assert read_table(tmp_path / "t/data").table["text"].to_pylist() == ["a deleted row"]


@pytest.mark.connect
def test_a_part_is_refused_on_spark_and_at_a_uri(spark, viewfs_folder):
    from spark_anchor import read_documents

    make(viewfs_folder / "lake", PART, f"t/{LOGS['Iceberg']}")
    for path in ("t/data/day=1", PART, "t/data/*/*/*.parquet"):
        with pytest.raises(InputError, match="part of the Iceberg table"):
            read_documents(spark, f"viewfs://test/data/lake/{path}")
