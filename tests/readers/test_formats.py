import bz2
import datetime
import gzip
import io
import json
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_anchor.errors import InputError
from spark_anchor.readers import streams
from spark_anchor.readers.parsing import PARSERS
from spark_anchor.readers.streams import whole_lines
from spark_anchor.readers.table import read_table
from spark_anchor.readers.text_column import choose_text_column
from spark_anchor.text import decoding

RECORDS = [{"id": "007", "text": "één\ntwee"}, {"id": "008", "text": "drie"}]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        sheet["A4"].number_format = "000"
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES),
        ("a.json", "\ufeff" + LINES.replace("\n", "\r\n\r\n")),
        ("a.txt", LINES.encode("utf-16")),
        ("a.json", json.dumps(RECORDS)),
        ("a.jsonl", json.dumps(RECORDS, indent=2)),
        ("a.json", "".join(json.dumps(record, indent=2) for record in RECORDS)),
        ("a.json", json.dumps({"count": 2, "data": RECORDS})),
        ("a.jsonl.gz", gzip.compress(LINES.encode())),
        ("a.bz2", bz2.compress(LINES.encode())),
        ("a.zip", zipped({"in/a.jsonl": LINES, "README.md": "About", "__MACOSX/._a": "\0"})),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_every_layout_of_json_gives_the_same_rows(parse, name, content):
    assert parse(name, content).rows == RECORDS


@given(st.lists(st.text(), min_size=1, max_size=5), st.integers(1, 9))
def test_a_json_array_is_read_wherever_its_blocks_end(parse, texts, block):
    records = [{"text": text, "n": 12345} for text in texts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "BLOCK_BYTES", block)
        assert parse("a.json", json.dumps(records, indent=1)).rows == records


def test_several_faults_on_one_line_are_each_set_aside(parse):
    result = parse("a.json", '[1, 1, {"text": "a"}, null]', rejects="rejects.jsonl")
    assert (result.rows, len(result.rejects)) == ([{"text": "a"}], 3)


def test_json_values_of_mixed_types_keep_their_text(parse):
    content = (
        '{"id": 1.10, "a": 1, "b": [1], "c": {"x": 1}, "text": "cut \\ud83d"}\n'
        '{"id": 2, "a": 0.5, "b": "one", "c": {"y": 123456789012345678901}, "late": true}\n'
    )
    first, second = parse("a.jsonl", content).rows
    assert (first["id"], first["a"], first["b"], first["text"]) == ("1.10", 1, "[1]", "cut \ufffd")
    assert (second["c"], second["late"]) == ({"x": None, "y": "123456789012345678901"}, True)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", LINES + '{"id": "009", "te\n', "line 3: it is not valid JSON"),
        ("a.jsonl", LINES + "[1, 2]\n", "line 3: it is not a JSON object"),
        ("a.json", json.dumps(RECORDS, indent=1)[:-2], "line 9: not valid JSON"),
        ("a.txt.gz", gzip.compress(b"words\n" * 99)[:-9], "Cannot read a.txt.gz"),
        ("a.zip", b"no archive", "Cannot read"),
        ("a.tar.gz", gzip.compress(b"\0" * 512), "Unpack it first"),
        ("a.pdf", b"%PDF-1.7\n", "a.pdf: Cannot read it"),
        ("docword.txt", "1000000000\n9\n1\n1 1 1\n", "claims 1,000,000,000 documents"),
        ("docword.txt", "1\n1000000000000\n1\n1 1 1\n", "words up to 1,000,000,000,000, over"),
        ("a.ldac", "2 0:1 1:1\n3 0:1\n", "line 2: it starts with '3' but has 1 pairs"),
        ("a.libsvm", "0 1:1\n0 1:0.37\n", "line 2: counts are needed"),
        ("docword.txt", "2\n2\n2\n1 1 1\n1 3 1\n", "line 5: it lies outside"),
        ("a.mm", "%%MatrixMarket matrix array real general\n", "sparse matrix"),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_faults_are_named_with_their_place(parse, name, content, message):
    with pytest.raises(InputError, match=message):
        parse(name, content)


@pytest.mark.parametrize(
    ("content", "format"),
    [
        ("Dear all, hello\nYes, thanks\nWell, no\n", "lines"),
        ("\tAn indented paragraph\n\tAnd another\n", "lines"),
        ("[Applause] Thank you\n[Laughter]\n", "lines"),
        ("d1\tsport\tThe match was long\nd2\tnews\tNothing happened\n", "mallet"),
        ("id\tlabel\ttext\n1\tsport\tThe match\n", "csv"),
        ("Nr\tRessort\tInhalt\n" + "1\tSport\tDas Spiel\n" * 3, "csv"),
        ("2\n3\n1\n1 2 5\n", "uci"),
        ("2 0:1 4:2\n1 3:1\n", "ldac"),
        ("0 1:1 4:2\n1 3:1\n", "libsvm"),
    ],
)
def test_content_tells_the_format_of_a_txt_file(parse, content, format):
    assert parse("a.txt", content).format == format


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\n\n"])
def test_lines_end_in_any_way_but_not_at_unicode_separators(parse, end):
    texts = ["one\u2028more", "twø\x0c", "three"]
    assert parse("a.txt", end.join(texts)).rows == [{"text": text} for text in texts]


def test_a_folder_gives_a_document_for_each_file(parse_paths, tmp_path):
    names = [".draft", "_notes.txt", "a[1].txt", "deep/er/b.md", "empty.txt"]
    (tmp_path / "deep" / "er").mkdir(parents=True)
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    for name in [*names, ".DS_Store", "_SUCCESS"]:
        (tmp_path / name).write_text("" if "empty" in name else "café\nau lait", encoding="cp1252")
    rows = parse_paths(tmp_path).rows
    assert [row["id"] for row in rows] == names
    assert [row["text"] for row in rows] == ["café\nau lait"] * 4 + [""]
    assert len(parse_paths(tmp_path / "**" / "*.{md,txt}", format="files").rows) >= 4

    (tmp_path / "scan.png").write_bytes(b"\x89PNG\r\n")
    with pytest.raises(InputError, match=r"scan\.png: is an image.*OCR"):
        parse_paths(tmp_path)
    assert len(parse_paths(tmp_path, rejects="r").rejects) == 1
    (tmp_path / "labels.csv").write_text("id,text\n1,a\n")
    with pytest.raises(InputError, match=r"several formats.*`format`"):
        parse_paths(tmp_path)
    assert parse_paths(tmp_path, format="csv").rows == [{"id": "1", "text": "a"}]


def test_a_missing_path_fails_with_no_jvm(tmp_path):
    (tmp_path / "reviews.csv").write_text("text\nfine")
    assert len(read_table([tmp_path / "*.csv", tmp_path.as_uri()]).table) == 1
    with pytest.raises(InputError, match=r"does not exist\. Did you mean 'reviews\.csv'"):
        read_table(tmp_path / "review.csv")


def test_a_workbook_is_read_as_it_is_shown(parse):
    data = [
        ["Survey"],
        [],
        ["id", "text", "day"],
        [7, "=no formula", datetime.date(2024, 5, 1)],
        [],
    ]
    data += [[8.0, "long " * 20, 0.5]]
    content = workbook(Notes=[["See next"]], Data=data)
    assert parse("a.xlsx", content).rows == [
        {"id": "007", "text": "=no formula", "day": "2024-05-01"},
        {"id": "8", "text": "long " * 20, "day": "0.5"},
    ]
    content = workbook(May=data, June=[*data[:-1], [9, "other " * 20]])
    with pytest.raises(InputError, match=r"'May', 'June'.*`sheet`"):
        parse("a.xlsx", content)
    assert parse("a.xlsx", content, sheet="june").rows[1]["id"] == "9"


def test_limits_refuse_a_runaway_file(parse, monkeypatch):
    monkeypatch.setattr(streams, "ARCHIVE_BYTES", 2 << 20)
    monkeypatch.setattr(decoding, "DOCUMENT_BYTES", 1 << 20)
    bomb = b"a\n" * (2 << 20)
    for name, content in (("a.gz", gzip.compress(bomb)), ("a.zip", zipped({"a.txt": bomb}))):
        with pytest.raises(InputError, match="limit for an archive"):
            parse(name, content)
    with pytest.raises(InputError, match=r"a line over the limit .* for one document"):
        parse("a.txt", b"a" * (2 << 20))


def test_the_text_column_is_the_one_with_by_far_the_most_words():
    columns = {"url": ["https://a.b/some-long-path"], "title": ["Two words"], "x": ["word " * 9]}
    assert choose_text_column(columns) == "x"
    assert (
        choose_text_column({"tag": ["sports news"], "标题": ["北京今天下了很大的雨雪"]}) == "标题"
    )
    with pytest.raises(InputError, match=r"'x' \(9 words a row\), 'y'.*`text_col`"):
        choose_text_column(columns | {"y": ["word " * 7]})


def test_the_text_column_is_never_constant_nor_urls_nor_ids():
    columns = {
        "consent": ["I agree that my answers may be stored and used as it is described"] * 3,
        "text": [f"https://a.b/{n}" for n in range(3)],
        "key": ["R_a1", "R_b2", "R_c3"],
    }
    assert choose_text_column(columns | {"answer": ["Too slow", "Fine", None]}) == "answer"
    with pytest.raises(InputError, match=r"'consent' is the same in every row; 'text' holds URLs"):
        choose_text_column(columns)


def test_pages_of_records_are_unpacked_but_records_with_text_of_their_own_are_not(parse):
    pages = [{"data": RECORDS, "next": "https://a.b/2", "errors": [{"code": 1}]}, {"meta": {}}]
    rows = parse("a.jsonl", "\n".join(map(json.dumps, pages))).rows
    assert rows == [record | {"parent_next": "https://a.b/2"} for record in RECORDS]
    post = json.dumps({"title": "A post of five words", "comments": RECORDS})
    assert len(parse("a.jsonl", post).rows) == 1


def test_a_long_integer_is_not_rounded_by_a_float_that_comes_much_later(parse):
    lines = [json.dumps({"n": n, "m": 2**53 + 1}) for n in [2**53 + 1] * 6000 + [0.5]]
    assert parse("a.jsonl", "\n".join(lines)).rows[0] == {"n": str(2**53 + 1), "m": 2**53 + 1}


def test_only_conditions_that_bind_every_row_can_skip_files():
    from spark_anchor.spark.where import conjuncts

    assert conjuncts("a between 1 and 2 AND (b or c) and d = 'x and y'") == [
        "a between 1 and 2",
        "(b or c)",
        "d = 'x and y'",
    ]
    assert conjuncts("a and b or c") == ["a and b or c"]


@given(st.text("a\n").map(str.encode), st.integers(1, 6))
def test_pieces_share_out_the_lines_exactly(content, step):
    stream = io.BytesIO(content)
    parts = [whole_lines(stream, at, at + step).read() for at in range(0, len(content), step)]
    assert [line for part in parts for line in part.splitlines(True)] == content.splitlines(True)


FRAGMENTS = [
    *(bytes([byte]) for byte in b'\n\n\r\t ,;":[]{}\\01-.e%#\0\xe9\xff'),
    *(b"id,text\n", b'{"text": ', b'{"a": [', b"null", b"nan", b"1e999", b"9" * 25, b"\\ud800"),
    *(
        b"2\n2\n1\n",
        b"1 1 1\n",
        b"1 0:1",
        b"\xff\xfe",
        b"\xef\xbb\xbf",
        b"\x1f\x8b\x08",
        b"PK\x03\x04",
    ),
    b"%%MatrixMarket matrix coordinate real general\n",
    *(
        b"PMID- 1\n",
        b"TY  - JOUR\n",
        b"ER  - \n",
        b"PT J\n",
        b"@a{k, b = {",
        b"From a 10:00 2021\n",
    ),
]


@pytest.mark.parametrize("format", [None, *PARSERS])
@given(
    content=st.binary() | st.lists(st.sampled_from(FRAGMENTS), max_size=25).map(b"".join),
    rejects=st.sampled_from([None, "rejects.jsonl"]),
)
def test_no_bytes_raise_anything_but_a_one_line_input_error(parse, format, content, rejects):
    try:
        parse("a", content, format=format, rejects=rejects)
    except InputError as error:
        assert str(error).isprintable()
