import codecs
import csv
import datetime
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.escape import unescape

from spark_anchor import read_table
from spark_anchor.dataset.local import LocalDataset
from spark_anchor.errors import InputError
from spark_anchor.writers import Sink, check_output, check_size, write_rows

pytestmark = pytest.mark.connect
TEXTS = ['=HYPERLINK("x")', 'two\nlines,\r\n"é"', "\x1b[2J\x9b\u202e", "-5", "😀" * 40_000, None]
TABLE = pa.table({"id": [f"00{n}" for n in range(6)], "the.text": TEXTS, "n": range(6)})


@pytest.fixture(params=["local", pytest.param("spark", marks=pytest.mark.spark)])
def write(request):
    def write(table, path, overwrite=False, change=lambda rows: rows):
        options = {"overwrite": overwrite, "sums": ["n"]}
        if request.param == "local":
            return write_rows(change(LocalDataset.of(table)), str(path), **options)
        from spark_anchor.spark.dataset import SparkDataset
        from spark_anchor.spark.transport import uploaded
        from spark_anchor.spark.writing import SparkSink

        spark = request.getfixturevalue("spark")
        rows = change(SparkDataset(uploaded(spark, table)))
        return write_rows(rows, str(path), sink=SparkSink(spark), **options)

    return write


def test_csv_is_one_file_that_is_safe_in_excel(write, tmp_path):
    assert write(TABLE, tmp_path / "out.csv") == {"rows": 6, "n": 15}
    (path,) = tmp_path.iterdir()
    assert path.read_bytes().startswith(codecs.BOM_UTF8 + b'id,"the.text",n\r\n"000",')
    with path.open(encoding="utf-8-sig", newline="") as file:
        _, *rows = csv.reader(file)
    guarded = ["'" + TEXTS[0], TEXTS[1], "\ufffd[2J\ufffd\ufffd", "-5", TEXTS[4], ""]
    assert rows == [[f"00{n}", text, str(n)] for n, text in enumerate(guarded)]


def test_json_lines_keep_every_text_and_escape_control_codes(write, tmp_path):
    write(TABLE, tmp_path / "out.jsonl")
    content = (tmp_path / "out.jsonl").read_text("utf-8")
    assert not set(content) & {"\x1b", "\x9b"}
    assert [json.loads(line)["the.text"] for line in content.splitlines()] == TEXTS


def test_a_workbook_keeps_text_as_text_and_reports_what_it_cuts(write, tmp_path, caplog):
    table = TABLE.append_column("long", [[2**60] * 6])
    assert write(table, tmp_path / "out.xlsx") == {"rows": 6, "n": 15}
    header, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in header] == table.column_names
    assert [(cell.value, cell.data_type) for cell in rows[0]] == [
        ("000", "s"),
        (TEXTS[0], "s"),
        (0, "n"),
        (str(2**60), "s"),
    ]
    assert rows[4][1].value == "😀" * 16_383 + "…" and rows[5][1].value is None
    assert "'the.text' that were cut" in caplog.text


def test_too_many_rows_for_a_workbook_are_refused():
    rows = LocalDataset.of(pa.table({"n": pa.repeat(1, 1_048_576)}))
    check_size(rows, "out.csv")
    with pytest.raises(InputError, match="1,048,576 rows, and a sheet holds 1,048,575"):
        check_size(rows, "out.xlsx")


def test_no_rows_give_a_header_alone(write, tmp_path):
    assert write(TABLE[:0], tmp_path / "out.tsv")["rows"] == 0
    assert (tmp_path / "out.tsv").read_text("utf-8-sig") == 'id\t"the.text"\tn\n'


def test_the_old_output_stays_until_a_new_one_is_complete(write, tmp_path):
    def failing(rows):
        return rows.select(["n"]).map(lambda *_: 1 / 0, pa.schema({"n": pa.int64()}))

    path = tmp_path / "out"
    assert write(TABLE, path) == {"rows": 6, "n": 15}
    with pytest.raises(InputError, match="overwrite"):
        write(TABLE, path)
    with pytest.raises(Exception, match="division by zero"):
        write(TABLE, path, overwrite=True, change=failing)
    assert pq.read_table(path)["the.text"].to_pylist() == TEXTS
    assert write(TABLE[:1], path, overwrite=True)["rows"] == len(pq.read_table(path)) == 1
    assert [entry.name for entry in tmp_path.iterdir()] == ["out"]


@pytest.mark.spark
@pytest.mark.parametrize("write", ["spark"], indirect=True)
@pytest.mark.parametrize("hdfs", [("file",), ()], ids=["as on HDFS", "as on an object store"])
def test_outputs_are_replaced_in_the_ways_of_other_file_systems(write, tmp_path, monkeypatch, hdfs):
    monkeypatch.setattr("spark_anchor.spark.files.LOCAL_SCHEMES", ())
    monkeypatch.setattr("spark_anchor.spark.files.HDFS_SCHEMES", hdfs)
    for name in ("out", "out.jsonl"):
        write(TABLE, tmp_path / name)
        write(TABLE[3:4], tmp_path / name, overwrite=True)
    assert pq.read_table(tmp_path / "out")["id"].to_pylist() == ["003"]
    assert (tmp_path / "out" / "_SUCCESS").exists()
    assert json.loads((tmp_path / "out.jsonl").read_text())["id"] == "003"
    assert not list(tmp_path.glob("*.spark-anchor"))


def test_inputs_and_other_peoples_folders_are_never_replaced(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "part-0.csv").write_text("mine")
    (tmp_path / "link").symlink_to(tmp_path / "data")
    for output, given, message in [
        ("data", "elsewhere", "transform did not write"),
        ("link/part-0.csv", "data/part-0.csv", "overlaps"),
        ("data/part-0.csv", "data/*.csv", "overlaps"),
        ("data/inside", "data", "overlaps"),
        ("out.ods", "data", r"\.csv"),
    ]:
        with pytest.raises(InputError, match=message):
            check_output(str(tmp_path / output), [str(tmp_path / given)], True)


def test_a_workbook_has_dates_as_dates(write, tmp_path):
    day, moment = datetime.date(2023, 1, 3), datetime.datetime(2023, 1, 3, 9, 30)
    in_paris = pa.array([moment] * 2, pa.timestamp("us", "Europe/Paris"))
    columns = {"day": [day, datetime.date(1850, 1, 1)], "at": [moment, None], "zoned": in_paris}
    write(pa.table(columns | {"yes": [True, False], "n": [1, 2]}), tmp_path / "out.xlsx")
    assert list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)[1:] == [
        (datetime.datetime(2023, 1, 3), moment, moment, True, 1),
        ("1850-01-01", None, moment, False, 2),
    ]


def test_text_that_looks_like_one_of_excels_escapes_is_escaped(tmp_path):
    texts = ["a_x000D_b", "_x0041__x005F_", "_x000a_x000D_"]
    path = str(tmp_path / "out.xlsx")
    write_rows(LocalDataset.of(pa.table({"text": texts})), path, overwrite=False)
    _, *cells = openpyxl.load_workbook(path).active["A"]
    assert cells[0].value == "a_x005F_x000D_b"
    assert [unescape(cell.value) for cell in cells] == texts
    assert read_table(path).table["text"].to_pylist() == texts


@pytest.mark.parametrize("name", ["out", "out.csv", "out.jsonl"])
def test_an_output_that_lost_a_part_is_not_published(write, tmp_path, monkeypatch, name):
    from spark_anchor.spark import writing

    def losing(method):
        def write_and_lose(self, *arguments):
            totals = method(self, *arguments)
            new = Path(arguments[-1])
            if new.is_dir():
                max(new.glob("part-*"), key=lambda part: part.stat().st_size).unlink()
            else:
                new.write_bytes(new.read_bytes().rpartition(b"005")[0])
            return totals

        return write_and_lose

    write(TABLE[:1], tmp_path / name)
    for sink in (Sink, writing.SparkSink):
        monkeypatch.setattr(sink, "parquet", losing(sink.parquet))
        monkeypatch.setattr(sink, "lines", losing(sink.lines))
    with pytest.raises(InputError, match="6 rows were counted, but"):
        write(TABLE, tmp_path / name, overwrite=True)
    assert len(read_table(tmp_path / name, text_col="the.text").table) == 1
    assert [entry.name for entry in tmp_path.iterdir()] == [name]
