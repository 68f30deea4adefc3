import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_anchor.errors import InputError

ROWS = [
    {"id": "007", "text": 'She said ‘no’; "never",\nand left the café', "stars": "1"},
    {"id": "008", "text": "A path that ends in a backslash, C:\\", "stars": None},
    {"id": "009", "text": "Plain words", "stars": "3"},
]


def table(rows=ROWS, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_every_ordinary_form_gives_the_same_rows(parse, delimiter, encoding, end):
    content = table(delimiter=delimiter, lineterminator=end, quoting=csv.QUOTE_ALL)
    assert parse("a.CSV", content.encode(encoding)).rows == ROWS


@pytest.mark.parametrize(
    "above",
    [
        "Reviews\n",
        "Reviews, spring 2024\n\n",
        "Reviews,,\nExported:,2024-05-01,\n,,\n",
        "# made by a script, from the shop's list, in May\n",
        "sep=,\n",
        "\n\n",
    ],
)
def test_titles_and_empty_rows_are_passed_over(parse, above):
    assert parse("a.csv", above + table() + "\n,,\n").rows == ROWS


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("text\nOne, two\nThree, four\n", [{"text": "One, two"}, {"text": "Three, four"}]),
        ("Reviews\n\ntext\nGood\n", [{"text": "Good"}]),
        ("1,first\n2,second\n", [["1", "first"], ["2", "second"]]),
        (",text\n0,a\n", [{"column_1": "0", "text": "a"}]),
        ("text,Text, n ,\na,b,c,\n", [{"text": "a", "Text_2": "b", "n": "c"}]),
        ("id,text\n1,a,\n2,b,\n", [["1", "a"], ["2", "b"]]),
        ('id, text\n1, "a, b"\n', [["1", "a, b"]]),
        ('id,text\n1,"say \\"hi\\", then"\n2,b\n', [["1", 'say "hi", then'], ["2", "b"]]),
        ('id\ttext\n1\t"Hi," I said\n', [["1", '"Hi," I said']]),
        ('id\ttext\n1\t"opens\n2\tcloses"\n', [["1", '"opens'], ["2", 'closes"']]),
        ("id,text\n1,a\nid,text\n2,b\n", [["1", "a"], ["2", "b"]]),
        (
            "Wer;Was\nAnna;gut, ja, sehr\nBo;na, so, ja\n",
            [["Anna", "gut, ja, sehr"], ["Bo", "na, so, ja"]],
        ),
    ],
)
def test_odd_but_sound_tables(parse, content, rows):
    found = parse("a.csv", content).rows
    assert (found if isinstance(rows[0], dict) else [list(r.values()) for r in found]) == rows


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (b"2,one,two", "2 cells are expected, and it has 3"),
        (b"2", "2 cells are expected, and it has 1"),
        (b'2,"never closed', "not closed"),
        (b"2,caf\xe9", "byte 0xe9 is not valid utf-8"),
    ],
)
def test_a_malformed_record_stops_the_read_or_is_set_aside(parse, record, reason):
    content = 'id,text\n1,"é\né"\n'.encode() + record + b'\n3,"c"\n4,d\n'
    with pytest.raises(InputError, match=rf"a\.csv, record 2 \(line 4\): .*{reason}"):
        parse("a.csv", content, encoding="utf-8")
    result = parse("a.csv", content, encoding="utf-8", rejects="rejects.jsonl")
    assert [row["id"] for row in result.rows] == ["1", "3", "4"]
    (rejected,) = result.rejects
    assert rejected["line"] == 4
    assert rejected["record"].encode(errors="surrogateescape") == record


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Москва является столицей России и крупнейшим городом страны"),
        ("gb18030", "北京是中华人民共和国的首都也是全国的政治和文化中心"),
        ("cp1250", "Była to książka którą każdy mógł przeczytać w domu"),
        ("mac_roman", "Le café était très animé pendant l'été à Genève"),
    ],
)
def test_other_encodings_are_detected_or_named(parse, encoding, text):
    content = f"id,text\n1,{text}\n".encode(encoding)
    assert parse("a.csv", content).rows[0]["text"] == text
    assert parse("a.csv", content, encoding=encoding).rows[0]["text"] == text


def test_an_encoding_may_first_show_late_in_a_file(parse):
    content = "id,text\n" + f"1,{'a' * 999}\n" * 1500 + "2,déjà vu\n"
    assert parse("a.csv", content.encode("cp1252")).rows[-1]["text"] == "déjà vu"


ANSWERS = [
    "The tram was late again and nobody told us why",
    "More ferries in the summer months please",
]


@pytest.mark.parametrize(
    ("above", "cells", "names"),
    [
        ("Timestamp,Tell us what you thought of the service", "3/13/2024 10:15:0{n}", None),
        ("Issue key,Beschreiben Sie den Fehler so genau wie möglich", "BUS-{n}", None),
        ("Tram,Anything else to say", "Tram", None),
        ("kind,caption", "text", None),
        ("0,1", "{n}", None),
        ("Team,2024", "north{n}", None),
        ("Respondent ID,Why?\n,Open-Ended Response", "500{n}", ["Respondent ID", "Why?"]),
        ("StartDate,Q1\nStart Date,Why?", "2024-03-1{n}", ["StartDate", "Q1"]),
        (
            'Id,Q1\nResponse,Why?\n"{""ImportId"":""a""}","{""ImportId"":""b""}"',
            "R_{n}",
            ["Id", "Q1"],
        ),
        ("", "2024-03-1{n}", ["column_1", "column_2"]),
        ("", "doc{n}", ["column_1", "column_2"]),
    ],
)
def test_headers_of_real_exports(parse, above, cells, names):
    rows = [[cells.format(n=n), text] for n, text in enumerate(ANSWERS * 2)]
    found = parse("a.csv", "\n".join([above, *map(",".join, rows)])).rows
    assert found == [dict(zip(names or above.split(","), row, strict=True)) for row in rows]


def test_a_header_in_doubt_is_asked_for_and_the_answer_holds(parse):
    content = f"Great phone,good\n{ANSWERS[0]},bad\n{ANSWERS[1]},good\n"
    with pytest.raises(InputError, match=r"whether row 1 .*'Great phone, good'.*`header` no"):
        parse("a.csv", content)
    for header, rows, name in [("no", 3, "column_2"), (True, 2, "good"), (2, 1, "bad")]:
        found = parse("a.csv", content, header=header).rows
        assert len(found) == rows and name in found[0]


WORDS = st.sampled_from(
    ["text", "id", "the", "tram", "was late", "für", "12", "a,b", '"x"', ";", "\n"]
)
COLUMNS = [
    st.lists(WORDS, min_size=1, max_size=9).map(" ".join).filter(str.strip),
    st.sampled_from(["yes", "no", "text", "article"]),
    st.integers(0, 3000).map(str),
    st.dates().map(str),
]
NAMES = [
    "text",
    "id",
    "Kind",
    "Score",
    "When",
    "Q1",
    "Issue key",
    "What should we change about it?",
]


@settings(max_examples=300)
@given(
    st.data(), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]), st.sampled_from([0, 1])
)
def test_a_random_table_in_a_random_dialect_is_read_back_or_refused(
    parse, data, delimiter, end, quoted
):
    names = data.draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=4, unique=True))
    kinds = {name: data.draw(st.sampled_from(COLUMNS)) for name in names}
    rows = data.draw(st.lists(st.fixed_dictionaries(kinds), min_size=1, max_size=8))
    rows = [{name: row[name] for name in names} for row in rows if list(row.values()) != names]
    content = table(
        rows or [dict.fromkeys(names, "1")], delimiter=delimiter, lineterminator=end, quoting=quoted
    )
    encoding = data.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    try:
        assert not rows or parse("a.csv", content.encode(encoding)).rows == rows
    except InputError as error:
        assert "`header`" in str(error)
        assert parse("a.csv", content.encode(encoding), header="yes").rows == rows


def test_files_are_matched_by_column_name(parse_paths, tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1,a\n")
    (tmp_path / "b.csv").write_text("Text;ID;more\nb;2;x\n")
    assert parse_paths(tmp_path).rows == [
        {"id": "1", "text": "a", "more": None},
        {"id": "2", "text": "b", "more": "x"},
    ]


@given(st.lists(st.text("ab é,;|\"'\\\n\t", min_size=1), min_size=1), st.sampled_from(",;"))
def test_what_the_csv_module_writes_is_read_back(parse, texts, delimiter):
    rows = [{"id": str(n), "text": text} for n, text in enumerate(texts)]
    assert parse("a.csv", table(rows, delimiter=delimiter)).rows == rows


def test_a_stray_byte_in_utf_8_is_named_and_garbles_no_other_row(parse):
    rows = "".join(f"{n},Grüße aus Köln und Zürich\n" for n in range(300)).encode()
    content = b"id,text\n" + rows + b"300,it\x92s\n" + rows
    with pytest.raises(InputError, match=r"line 302.*byte 0x92 is not valid utf-8"):
        parse("a.csv", content)
    kept = parse("a.csv", content, rejects="rejects.jsonl").rows
    assert [row["text"] for row in kept] == ["Grüße aus Köln und Zürich"] * 600
