"""Reading on both engines. Parsing and detection are tested in the other files."""

import bz2
import datetime
import gc
import gzip
import json
import tempfile
import zipfile

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from spark_anchor import InputError, read_documents, read_table
from spark_anchor.corpus.vectors import vectors_to_counts
from spark_anchor.readers.columns import visible
from spark_anchor.readers.records import DOCUMENT
from spark_anchor.spark import transport


@pytest.fixture
def on_spark(spark):
    return lambda *paths, **options: read_documents(spark, paths, **options)


@pytest.fixture(params=["local", pytest.param("spark", marks=pytest.mark.spark)])
def read(request):
    if request.param == "spark":
        return request.getfixturevalue("on_spark")
    return lambda *paths, **options: read_table(paths, **options)


def table(documents):
    rows = documents.prepare_output(in_order=True).rows
    return rows.select(rows.schema.names).collect()


def rows(documents, *columns):
    return [tuple(row.values()) for row in table(documents).select(columns).to_pylist()]


@pytest.fixture
def large(monkeypatch):
    """Makes files of a few hundred bytes take the ways of large ones."""
    monkeypatch.setattr(transport, "SMALL_BYTES", 200)


@pytest.mark.connect
def test_mixed_inputs_come_in_the_order_given_with_an_id_in_every_row(read, tmp_path):
    (tmp_path / "z.csv").write_text("ID;a.b;Story\n007;x;one two three\n;y;four five six\n")
    pq.write_table(pa.table({"id": [5], "story": ["seven eight nine"]}), tmp_path / "a[1].parquet")
    pq.write_table(pa.table({"id": [6], "story": ["the wrong file"]}), tmp_path / "a1.parquet")
    documents = read(tmp_path / "z.csv", tmp_path / "a[1].parquet")
    assert visible(table(documents).column_names) == ["ID", "a.b", "Story"]
    assert documents.column == "Story"
    assert rows(documents, "ID", "a.b", "Story") == [
        ("007", "x", "one two three"),
        ("row-z.csv:2", "y", "four five six"),
        ("5", None, "seven eight nine"),
    ]


@pytest.mark.connect
@pytest.mark.parametrize("is_remote", [False, True])
def test_large_inputs_give_every_record_and_the_true_line_of_each_fault(
    spark, on_spark, large, viewfs_folder, tmp_path, is_remote
):
    folder = viewfs_folder / f"large {is_remote}"
    folder.mkdir()
    lines = [json.dumps({"text": f"line {n} é"}, ensure_ascii=False) for n in range(1, 61)]
    lines[49] = "{broken"
    (folder / "a.jsonl").write_text("\n".join(lines), encoding="utf-8")
    table = "text,n\n" + "".join(f'"cell\n{n} café",{n}\n' for n in range(1, 31))
    (folder / "b.csv").write_text(table, encoding="cp1252")
    (folder / "c.csv").write_text(table, encoding="utf-16")
    (folder / "_d.csv.gz").write_bytes(gzip.compress(table.encode()))
    (folder / "e.csv.bz2").write_bytes(bz2.compress(table.encode()))
    with zipfile.ZipFile(folder / "f.zip", "w") as archive:
        archive.writestr("g.csv", table)
    names = ["a.jsonl", "b.csv", "c.csv", "_d.csv.gz", "e.csv.bz2", "f.zip"]
    root = f"viewfs://test/data/{folder.name}" if is_remote else folder
    spark.conf.set("spark.sql.files.maxPartitionBytes", 400)
    try:
        paths = [f"{root}/{name}" for name in names]
        documents = on_spark(*paths, rejects=tmp_path / "bad.jsonl")
        found = rows(documents, "id", "text")
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")
    assert found == [(f"a.jsonl:{n}", f"line {n} é") for n in range(1, 61) if n != 50] + [
        (f"{name}:{n}", f"cell\n{n} café")
        for name in [*names[1:-1], "f.zip/g.csv"]
        for n in range(1, 31)
    ]
    rejected = json.loads((tmp_path / "bad.jsonl").read_text())
    assert (rejected["file"], rejected["line"], rejected["record"]) == ("a.jsonl", 50, "{broken")
    assert documents.rejected == 1


@pytest.mark.connect
def test_a_fault_deep_in_a_large_file_stops_the_read(read, large, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "fine"}\n' * 40 + "{broken\n" + '{"text": "x"}\n')
    with pytest.raises(InputError, match=r"a\.jsonl, line 41: it is not valid JSON.*`rejects`"):
        read(tmp_path / "a.jsonl")


def test_rejects_never_replace_another_file(read, tmp_path):
    (tmp_path / "a.txt").write_text("one\n")
    (tmp_path / "notes.txt").write_text("mine")
    for name, message in (("a.txt", "overlaps the input"), ("notes.txt", "no earlier file")):
        with pytest.raises(InputError, match=message):
            read(tmp_path / "a.txt", rejects=tmp_path / name)


def test_where_reaches_the_parquet_scan_and_partition_columns_stay(spark, on_spark, tmp_path):
    read = on_spark
    when = pa.array([datetime.datetime(2024, 1, 2, 3, 4, 5, 6)] * 2, pa.timestamp("ns"))
    for day in (1, 2):
        (tmp_path / f"day={day}").mkdir()
        table = pa.table({"text": ["a", "b"], "stars": [1, 5], "at": when})
        pq.write_table(table, tmp_path / f"day={day}" / "p.parquet")
    documents = read(tmp_path / "day=*", where="day = 2 and stars > 3")
    plan = documents.frame.select("text")._jdf.queryExecution().sparkPlan().toString()
    assert "PartitionFilters: [isnotnull(day" in plan and "GreaterThan(stars,3)" in plan
    assert rows(documents, "id", "text", "day", "at") == [
        ("day=2/p.parquet:2", "b", 2, when[0].as_py())
    ]
    assert spark.conf.get("spark.sql.legacy.parquet.nanosAsLong") == "false"
    (tmp_path / "README.md").write_text("About")
    assert sorted(read(tmp_path).frame.select("day", "stars").collect()) == [
        (1, 1),
        (1, 5),
        (2, 1),
        (2, 5),
    ]
    with pytest.raises(InputError, match=r"`where`.*'stras'.*columns text, stars, at, day"):
        read(tmp_path, where="stras > 3")


@pytest.mark.connect
def test_where_skips_unwanted_csv_partitions_and_compares_decimals_as_numbers(on_spark, tmp_path):
    for day, content in (("01", '"never closed'), ("02", "a,3.50\nb,3\nc,\n")):
        (tmp_path / f"brand={day}").mkdir()
        (tmp_path / f"brand={day}" / "p.csv").write_text(f"text,score\n{content}")
    documents = on_spark(tmp_path, where="score > 3 AND brand = '02'")
    assert rows(documents, "text", "score", "brand") == [("a", "3.50", "02")]


@pytest.mark.connect
def test_orc_and_catalog_tables_get_ids_that_do_not_depend_on_order(spark, on_spark, tmp_path):
    read = on_spark
    pyarrow.orc.write_table(pa.table({"text": ["a", "b", "a"]}), tmp_path / "t.orc")
    spark.sql("select * from values ('b'), ('a'), ('a') t(text)").createOrReplaceTempView("stories")
    from_file = rows(read(tmp_path / "t.orc"), "id", "text")
    assert [text for _, text in from_file] == ["a", "b", "a"] and len(set(from_file)) == 3
    assert sorted(rows(read("stories", format="table"), "id", "text")) == sorted(from_file)
    with pytest.raises(InputError, match="no_such_table"):
        read("no_such_table", format="table")


def test_a_delta_table_is_never_read_as_parquet(read, tmp_path):
    (tmp_path / "_delta_log").mkdir()
    pq.write_table(pa.table({"text": ["deleted"]}), tmp_path / "part-0.parquet")
    for path, format in ((tmp_path, None), (tmp_path, "parquet"), (tmp_path / "*.parquet", None)):
        with pytest.raises(InputError, match=r"(?i)as delta|Delta table"):
            read(path, format=format)


def test_text_columns_are_joined_and_checked(read, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"title": "One", "post": {"body": "two"}, "n": 1}\n')
    (tmp_path / "b.jsonl").write_text('{"heading": "Three"}\n')
    documents = read(tmp_path / "a.jsonl", text_col=["TITLE", "post.body"])
    assert rows(documents, "id", DOCUMENT) == [("1", "One\ntwo")]
    assert visible(table(documents).column_names) == ["id", "title", "post", "n"]
    for column, message in (
        ("titel", "Did you mean 'title'"),
        ("n", "of type int64"),
        ("title", "b.jsonl has no column 'title'"),
    ):
        with pytest.raises(InputError, match=message):
            read(*tmp_path.glob("?.jsonl" if column == "title" else "a.jsonl"), text_col=column)


BAGS = {
    "docword.txt": "3\n4\n3\n3 4 5\n1 1 2\n1 3 1\n",
    "counts.dat": "2 0:2 2:1\n0\n1 3:5\n",
    "counts.txt": "7 1:2 2:0 3:1\n7\n7 4:5\n",
    "words_by_documents.mtx": (
        "%%MatrixMarket matrix coordinate real general\n%\n4 3 3\n1 1 2.0\n4 3 5e0\n3 1 1\n"
    ),
}


@pytest.mark.parametrize("name", BAGS)
def test_bags_of_words_give_one_vector_for_each_document(read, tmp_path, name, monkeypatch):
    monkeypatch.setattr(transport, "SMALL_BYTES", 100)
    content = BAGS[name]
    if "word" in name:  # a matrix is cut in two, within a document
        content = content[:-6] + "\n" * 100 + content[-6:]
    (tmp_path / name).write_text(content)
    (tmp_path / "vocabulary.txt").write_text("ant\nbee\ncat\ndog\n")
    documents = read(tmp_path / name, vocabulary=tmp_path / "vocabulary.txt")
    found = table(documents)
    assert found["id"].to_pylist() == ["1", "2", "3"]
    counts = vectors_to_counts(found[DOCUMENT].combine_chunks(), 4)
    assert counts.toarray().tolist() == [[2, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 5]]
    assert documents.vocabulary == ["ant", "bee", "cat", "dog"]


@pytest.mark.connect
def test_bags_meet_a_model_by_name_and_faulty_ones_are_refused(on_spark, tmp_path):
    read = on_spark
    counts, vocabulary = tmp_path / "docword.txt", tmp_path / "vocabulary.txt"
    counts.write_text(BAGS["docword.txt"])
    vocabulary.write_text("ant\nbee\ncat\ndog\n")
    documents = read(counts, vocabulary=vocabulary).for_model(["dog", "ant"])
    assert rows(documents, DOCUMENT) == [(["ant", "ant", "cat"],), ([],), (["dog"] * 5,)]
    with pytest.raises(InputError, match="numbers 4 words, and the model has 2"):
        read(counts).for_model(["dog", "ant"])
    vocabulary.write_text("ant\nbee\n")
    with pytest.raises(InputError, match="has 4 words, but the vocabulary has 2"):
        read(counts, vocabulary=vocabulary)
    counts.write_text(BAGS["docword.txt"].removesuffix("1 3 1\n"))
    with pytest.raises(InputError, match="has 2 entries, but its header says 3"):
        read(counts)


def test_the_executors_parse_a_large_file_twice_for_a_transform(spark, large, tmp_path):
    from spark_anchor import TopicModel
    from spark_anchor.cli.main import main

    def parses():
        store = spark._jsparkSession.sharedState().statusStore()
        runs = [store.executionsList().apply(at) for at in range(store.executionsCount())]
        return sum(
            int(store.executionMetrics(run.executionId()).get(metric.accumulatorId()).get())
            for run in runs[before:]
            for node in scala(store.planGraph(run.executionId()).allNodes())
            for metric in scala(node.metrics())
            if node.name() == "Range" and metric.name() == "number of output rows"
            if store.executionMetrics(run.executionId()).contains(metric.accumulatorId())
        )

    def scala(items):
        return [items.apply(at) for at in range(items.size())]

    TopicModel.from_topics([[1, 0], [0, 1]], ["cat", "dog"]).save(tmp_path / "model")
    (tmp_path / "a.csv").write_text("id,kind,story\n" + ",pet,the cat\n,pet,the dog\n" * 25)
    before = spark._jsparkSession.sharedState().statusStore().executionsCount()
    paths = [str(tmp_path / name) for name in ("model", "a.csv", "out.csv")]
    assert main(["transform", *paths[:2], "--output", paths[2], "--engine", "spark"]) == 0
    spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    assert parses() == 2  # one task reads the file, and each of its runs is a row of a Range


def test_no_temporary_file_is_left_open(tmp_path, monkeypatch):
    opened = []

    class Watched(tempfile.SpooledTemporaryFile):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            opened.append(self)

    monkeypatch.setattr(tempfile, "SpooledTemporaryFile", Watched)
    (tmp_path / "a.txt").write_text("one two\nthree four\n")
    read_table(tmp_path / "a.txt")
    with pytest.raises(InputError):
        read_table(tmp_path / "missing.txt")
    gc.collect()
    assert [file.closed for file in opened] == [True, True]
