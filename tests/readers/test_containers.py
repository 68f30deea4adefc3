"""zstd, crawls, Arrow, the tables of other programs, and formats that are only named."""

import datetime
import gzip
import io
import json
import struct

import pandas as pd
import pyarrow as pa
import pytest

from spark_anchor import InputError, read_documents, read_table
from spark_anchor.readers import streams
from spark_anchor.readers.records import DOCUMENT
from spark_anchor.spark import transport

DAYS = [datetime.datetime(2024, 5, day) for day in (1, 2)]
TABLE = pa.table({"text": ["één twee", "drie vier"], "at": DAYS, "vector": [[0.5], [1.5]]})


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


def warc_record(kind, text, url="https://example.org/a"):
    body = text if isinstance(text, bytes) else text.encode()
    head = f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\n"
    head += f"WARC-Date: 2024-05-01T00:00:00Z\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body + b"\r\n\r\n"


def arrow_bytes(table, new=pa.ipc.new_stream, compression=None):
    content = io.BytesIO()
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with new(content, table.schema, options=options) as writer:
        writer.write_table(table, 1000)
    return content.getvalue()


def save_dataset(folder, table):
    folder.mkdir(parents=True)
    (folder / "data-0.arrow").write_bytes(arrow_bytes(table))
    (folder / "cache-1.arrow").write_bytes(arrow_bytes(table))
    (folder / "state.json").write_text('{"_data_files": [{"filename": "data-0.arrow"}]}')
    (folder / "dataset_info.json").write_text("{}")
    (folder.parent / "dataset_dict.json").write_text("{}")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl.zst", '{"text": "één"}\n{"text": "twee"}\n'),
        ("A.CSV.ZSTD", "text\néén\ntwee\n"),
        ("a.zst", "één\ntwee\n"),
    ],
)
def test_every_frame_of_a_zstd_file_is_read(parse, name, content):
    skipped = b"\x50\x2a\x4d\x18\x01\0\0\0x"
    packed = skipped + zstd(content.encode()[:6]) + zstd(content.encode()[6:])
    assert parse(name, packed).rows == [{"text": "één"}, {"text": "twee"}]
    with pytest.raises(InputError, match="get a new copy"):
        parse(name, packed[:-3])


def test_bombs_and_huge_windows_are_refused(parse, monkeypatch):
    monkeypatch.setattr(streams, "ARCHIVE_BYTES", 2 << 20)
    repeated = pa.table({"text": ["a" * 4000] * 2000})
    with pytest.raises(InputError, match="limit for an archive"):
        parse("a.zst", zstd(b"a\n" * (2 << 20)))
    with pytest.raises(InputError, match="limit for an archive"):
        parse("a.arrow", arrow_bytes(repeated, compression="zstd"))
    with pytest.raises(InputError, match="--long=31"):
        parse("a.zst", b"\x28\xb5\x2f\xfd\x00\xa8\x09\0\0a")
    with pytest.raises(InputError, match="merged cells"):
        parse("a.xls", '<table><tr><td colspan="9999" rowspan="9999">a</td></tr></table>')


def test_a_crawl_gives_its_pages_of_text(parse):
    page = "Één\n\nWARC/1.0\ntwee"
    records = [warc_record("warcinfo", "software: x"), warc_record("conversion", page)]
    for name, pack in (("a.warc.wet", bytes), ("a.wet.gz", gzip.compress), ("a", zstd)):
        (row,) = parse(name, b"".join(map(pack, records))).rows
        assert (row["text"], row["url"]) == (page, "https://example.org/a")
        assert row["date"] == "2024-05-01T00:00:00Z"
    found = parse("a.wet", records[1] + warc_record("conversion", b"\xff"), rejects="r")
    assert (len(found.rows), len(found.rejects)) == (1, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (warc_record("conversion", "one two three")[:-9], "Content-Length is wrong"),
        (warc_record("conversion", "one two").replace(b": 7", b": 3"), "Content-Length is wrong"),
        (warc_record("response", "HTTP/1.1 200 OK\r\n\r\n<p>"), "raw pages.*WET"),
    ],
    ids=["cut", "wrong length", "raw"],
)
def test_a_crawl_that_would_lose_text_is_refused(parse, content, message):
    with pytest.raises(InputError, match=message):
        parse("a.warc", content)


@pytest.mark.parametrize("new", [pa.ipc.new_stream, pa.ipc.new_file])
def test_arrow_keeps_its_types_however_it_is_packed(parse, new):
    content = arrow_bytes(TABLE, new, "lz4")
    for name, pack in (("a.FEATHER", bytes), ("a", bytes), ("a.arrow.gz", gzip.compress)):
        assert parse(name, pack(content)).rows == TABLE.to_pylist()
    with pytest.raises(InputError, match="get a new copy"):
        parse("a.arrow", content[:-40])


def test_a_saved_data_set_gives_its_shards_and_splits_but_no_caches(tmp_path):
    save_dataset(tmp_path / "train", TABLE)
    save_dataset(tmp_path / "test", TABLE[:1])
    assert read_table(tmp_path).table["split"].to_pylist() == ["test", "train", "train"]
    assert read_table(tmp_path / "train").table.drop_columns("id") == TABLE
    (tmp_path / "test" / "data-0.arrow").unlink()
    with pytest.raises(InputError, match="lacks its shard"):
        read_table(tmp_path)


def test_stata_gives_labels_for_codes(parse):
    content = io.BytesIO()
    frame = pd.DataFrame({"text": ["één", "twee"], "mood": [1, 2]})
    frame.to_stata(content, write_index=False, version=118, value_labels={"mood": {1: "glad"}})
    rows = [{"text": "één", "mood": "glad"}, {"text": "twee", "mood": "2"}]
    assert parse("a.dta", content.getvalue()).rows == rows


def old_workbook(rows):
    """One sheet in the form of Excel 2, which is a record for each cell."""
    records = [(0x09, struct.pack("<HH", 2, 0x10)), (0x42, struct.pack("<H", 1252))]
    for number, row in enumerate(rows):
        for at, cell in enumerate(row):
            place = struct.pack("<HH3xB", number, at, len(cell))
            records.append((0x04, place + cell.encode("cp1252")))
    return b"".join(struct.pack("<HH", code, len(b)) + b for code, b in [*records, (0x0A, b"")])


@pytest.mark.parametrize(
    "content",
    [
        "<table><tr><th>id<th>text<tr><td>007<td>één &amp; NA<tr><td>1,000<td>NA</table>",
        "<table><tr><td>id<td>text<tr><td>007<td>één &amp; NA<tr><td>1,000<td>NA</table>",
        "id\ttext\n007\téén & NA\n1,000\tNA\n".encode("utf-16"),
        old_workbook([["id", "text"], ["007", "één & NA"], ["1,000", "NA"]]),
    ],
    ids=["html", "html with no heads", "tabs", "excel"],
)
def test_an_xls_file_is_read_as_what_it_is(parse, content):
    rows = [{"id": "007", "text": "één & NA"}, {"id": "1,000", "text": "NA"}]
    assert parse("a.xls", content).rows == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.db", b"SQLite format 3\0", "an SQLite database.*Parquet or CSV"),
        ("a.csv", b"\x80\x04\x95\0", "a Python pickle"),
        ("a.rds", gzip.compress(b"X\n\0\0\0\3"), "an R data file"),
        ("a.doc", b"\xd0\xcf\x11\xe0", r"Office file.*\.docx"),
        ("a.rtf", b"{\\rtf1 Hello}", "an RTF document"),
        ("a.tar.zst", zstd(b"\0" * 512), "Unpack it first"),
    ],
    ids=lambda value: value if str(value).startswith("a.") else "",
)
def test_a_format_that_is_not_read_is_named_with_the_way_out(parse, name, content, message):
    with pytest.raises(InputError, match=message):
        parse(name, content)


@pytest.mark.connect
def test_executors_read_these_formats_as_the_driver_does(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(transport, "SMALL_BYTES", 100)
    turns = [
        {"role": "user", "content": [{"text": "één twee"}]},
        {"role": "gpt", "content": "drie"},
    ]
    (tmp_path / "talks").mkdir()
    for name in "ab":
        (tmp_path / "talks" / f"{name}.jsonl.zst").write_bytes(
            zstd(json.dumps({"messages": turns}).encode())
        )
    save_dataset(tmp_path / "rest" / "train", TABLE)
    (tmp_path / "a.wet.gz").write_bytes(gzip.compress(warc_record("conversion", "vijf")))

    def collect(documents):
        rows = documents.prepare_output(in_order=True).rows
        return rows.select(rows.schema.names).collect().to_pylist()

    for paths, texts in (
        ([tmp_path / "talks"], ["één twee\ndrie"] * 2),
        ([tmp_path / "rest", tmp_path / "a.wet.gz"], ["één twee", "drie vier", "vijf"]),
    ):
        found = collect(read_documents(spark, paths))
        assert [row[DOCUMENT] for row in found] == texts
        assert found == collect(read_table(paths))
