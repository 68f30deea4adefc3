"""Samples, beside a slow and obvious twin, on both engines and from the command line."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_anchor import InputError, TopicModel, TopicWarning
from spark_anchor.cli.main import main
from spark_anchor.sampling import candidates, describing
from spark_anchor.sampling.mix import check_mix, parse_mix
from tests.planted import Subjects

SUBJECTS = Subjects(length=12, filler=0)
SIZES = 600, 250, 40


@pytest.fixture(scope="module")
def model():
    words = [word for subject in range(3) for word in SUBJECTS.words(subject)]
    topics = np.kron(np.eye(3), np.ones(SUBJECTS.SIZE))
    return TopicModel.from_topics(topics, words).rename_topics({0: "Large", 2: "Small"})


@pytest.fixture(scope="module")
def table():
    texts = [text for own, size in enumerate(SIZES) for text in SUBJECTS.texts([own], size)]
    texts = [" ".join(text.split()[: 6 + row % 7]) for row, text in enumerate(texts)]
    rows = pd.DataFrame({"text": texts, "subject": np.repeat(range(3), SIZES)})
    rows = pd.concat([rows, pd.DataFrame({"text": [None, "nothing known"], "subject": -1})])
    rows = rows.assign(id=np.arange(len(rows)), tags=[["a"]] * len(rows))
    return rows.set_index(rows.id.to_numpy() * 3)


def take_slowly(table, quotas, seed, weights):
    keys = describing._draw_keys(describing.hash_contents(pa.array(table.text)), seed)
    left, seen, ids = dict(enumerate(quotas)), set(), []
    for row in table.assign(key=keys, weight=weights).sort_values(["key", "id"]).itertuples():
        if left.get(row.subject, 0) > 0 and row.text not in seen:
            seen.add(row.text)
            left[row.subject] -= row.weight
            ids.append(row.id)
    return sorted(ids)


@settings(max_examples=12)
@given(
    quotas=st.tuples(st.integers(1, 700), st.integers(0, 300), st.integers(0, 60)),
    seed=st.integers(-5, 5),
    unit=st.sampled_from(["rows", "tokens"]),
)
def test_each_topic_gives_its_rows_of_lowest_key(model, table, quotas, seed, unit):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TopicWarning)
        chosen = model.sample(table, sum(quotas), dict(enumerate(quotas)), seed=seed, unit=unit)
    weights = table.text.str.split().str.len() if unit == "tokens" else 1
    assert chosen.id.tolist() == take_slowly(table, quotas, seed, weights)


def test_the_order_of_rows_changes_nothing_and_the_seed_does(model, table):
    chosen = model.sample(table, 100)
    pd.testing.assert_frame_equal(chosen, table.loc[chosen.index])
    assert chosen.subject.value_counts().sort_index().tolist() == [34, 33, 33]
    assert set(model.sample(table[::-1], 100).id) == set(chosen.id)
    assert set(model.sample(table, 100, seed=1).id) != set(chosen.id)
    assert model.sample(pa.Table.from_pandas(table), 100)["id"].to_pylist() == chosen.id.tolist()
    assert model.sample(table.text.tolist(), 100) == chosen.text.tolist()


def test_others_make_up_for_a_short_topic_only_in_an_even_mix(model, table):
    with pytest.warns(TopicWarning, match=r"2 \(Small\) has 40 of 100.*made up.*size of 120"):
        assert model.sample(table, 300).subject.value_counts().tolist() == [130, 130, 40]
    with pytest.warns(TopicWarning, match="has 190 rows, not 300"):
        stated = model.sample(table, 300, {"Large": 1, "Small": 1})
    assert stated.subject.value_counts().to_dict() == {0: 150, 2: 40}


def test_one_of_each_group_of_near_copies_is_taken(model):
    random = np.random.default_rng(0)
    originals = [" ".join(random.permutation(SUBJECTS.words(0) * 2)) for _ in range(30)]
    texts = [f"{text} {ending}" for text in originals for ending in ["", "", "a", "b", "c"] * 8]
    rows = pd.DataFrame({"text": texts, "family": np.repeat(range(30), 40), "id": range(1200)})
    assert model.sample(rows, 25, {0: 1}).family.nunique() == 25
    with pytest.warns(TopicWarning, match="has 30 of 50"):
        chosen = model.sample(rows, 50, {0: 1})
    with pytest.warns(TopicWarning):
        assert set(model.sample(rows[::-1], 50, {0: 1}).id) == set(chosen.id)
    kept = model.sample(rows, 300, {0: 1}, keep_copies=True)
    assert len(kept) == 300 and kept.family.value_counts().max() < 25
    assert len(model.sample(rows[["text"]], 301, {0: 1}, keep_copies=True)) == 301


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(0, 9)), min_size=1), st.integers(1, 5))
def test_copies_are_found_across_batches(pairs, batch_rows):
    rows = sorted((band, key, 0, place) for place, (band, key) in enumerate(pairs))
    expected = {row[3] for row in rows if row != min(own for own in rows if own[0] == row[0])}
    arriving = sorted(rows, key=lambda row: (row[0], row[3]))
    table = pa.table(list(map(list, zip(*arriving, strict=True))), schema=candidates._BANDS)
    marked = candidates._mark_copies(table.to_batches(batch_rows), None)
    assert {place for batch in marked for place in batch[0].to_pylist()} == expected


@pytest.mark.parametrize(
    "content",
    [
        b'{"0": 3, "Small": 1}',
        b"topic,share\n0,0.75\n1,\n2,0.25\n",
        '\ufeffTopic;name;Share\r\n0;"a;b";75%\r\n2;c;0,25\r\n'.encode(),
        "name\tshare\nLarge\t3\nSmall\t1".encode("utf-16"),
    ],
)
def test_a_mix_reads_alike_however_it_was_saved(model, content):
    assert check_mix(model, parse_mix(content, "mix")).shares.tolist() == [0.75, 0, 0.25]


@pytest.mark.parametrize(
    ("mix", "message"),
    [
        ("uneven", 'must be "even"'),
        ({3: 1}, "no topic 3"),
        ({"Smal": 1}, "Small"),
        ({0: -1}, "at least 0"),
        ({0: 0}, "Every share"),
        ({0: 1, "Large": 1}, "twice"),
    ],
)
def test_a_bad_mix_is_refused(model, table, mix, message):
    with pytest.raises(InputError, match=message):
        model.sample(table, 10, mix)


@pytest.mark.parametrize("content", [b"", b"topic,weight\n0,1", b'{"0": 1, "0": 2}', b"{"])
def test_a_bad_file_is_refused(content):
    with pytest.raises(InputError, match=r"mix\.csv"):
        parse_mix(content, "mix.csv")


def run_command(model, table, folder, *more):
    model.save(folder / "model", overwrite=True)
    table.to_parquet(folder / "rows.parquet", index=False, row_group_size=200)
    (folder / "mix.csv").write_text("topic,share\n0,1\n2,1\n")
    paths = [str(folder / name) for name in ("model", "rows.parquet", "mix.csv", "out.parquet")]
    options = ["--size", "100", "--mix", paths[2], "--output", paths[3], "--overwrite"]
    assert main(["sample", *paths[:2], *options, *more]) == 0
    return pd.read_parquet(paths[3]).sort_values("id", ignore_index=True)


def test_the_command_writes_the_rows_with_labels_and_says_what_fell_short(
    model, table, tmp_path, capsys
):
    written = run_command(model, table, tmp_path)
    assert {*table.columns, "label"} <= set(written.columns)
    assert written.label.value_counts().to_dict() == {"Large": 50, "Small": 40}
    assert capsys.readouterr().out.splitlines()[2].split() == ["2", "Small", "40", "50", "40", "10"]


@pytest.mark.connect
@pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")
def test_spark_takes_the_same_rows(spark, model, table, tmp_path):
    from spark_anchor import AnchorLDAModel

    copied = pd.concat([table, table[:300].assign(id=table.id[:300] + 5000)])
    local = run_command(model, copied, tmp_path)
    assert run_command(model, copied, tmp_path, "--engine", "spark").id.equals(local.id)
    frame = spark.read.parquet(str(tmp_path / "rows.parquet")).repartition(3)
    chosen = AnchorLDAModel(model).sample(frame, 900, seed=2, unit="tokens", keepCopies=True)
    expected = model.sample(copied, 900, seed=2, unit="tokens", keep_copies=True)
    assert chosen.columns == frame.columns
    assert sorted(row.id for row in chosen.collect()) == sorted(expected.id)
    chosen.unpersist()
