import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from spark_anchor import InputError, TopicModel, TopicWarning, report_topics
from spark_anchor.effects.dates import DateCensus
from spark_anchor.effects.shares import LinearShares
from spark_anchor.effects.timeline import plan_timeline
from spark_anchor.infer import counter
from spark_anchor.report import about
from spark_anchor.report.groups import MOST_GROUPS
from spark_anchor.report.layout import measure_overlaps, place_topics
from spark_anchor.report.passages import LENGTH, text_passage, word_spans
from spark_anchor.settings.fitting import DENSE_TOPICS
from spark_anchor.topics.probabilities import DenseProbabilities, SparseProbabilities
from tests.planted import plant

CORPUS = plant(documents=600)
MODEL = TopicModel.from_topics(CORPUS.topics, CORPUS.words)


@pytest.fixture(scope="module")
def table():
    texts = [*CORPUS.texts, None, "unheard of"]
    rows = np.arange(len(texts))
    return pd.DataFrame(
        {"id": rows + 1000, "text": texts, "year": 1990 + rows % 7, "shop": rows % 3 * 5}
    )


def test_the_tables_equal_their_definitions(table):
    report = report_topics(MODEL, table, time_col="year", group_col="shop")
    inferred = MODEL.infer(table.text).to_pandas()
    mixtures = pd.DataFrame(list(inferred.topicDistribution))[inferred.knownTokens > 0]
    np.testing.assert_allclose(report.topics.prevalence, mixtures.mean())
    np.testing.assert_allclose(report.correlations, mixtures.corr(), atol=1e-9)
    np.testing.assert_allclose(report.topics.npmi, MODEL.evaluate(table.text).topics["npmi"])
    for found, column in ((report.over_time, table.year), (report.by_group, table.shop)):
        assert list(found.iloc[::4, 0]) == [str(value) for value in sorted(set(column))]
        assert list(found.documents[::4]) == list(column.value_counts().sort_index())
        shares = pd.DataFrame(LinearShares(MODEL)(CORPUS.counts))
        means = shares.groupby(column).mean().stack()
        np.testing.assert_allclose(found.prevalence, means, atol=1e-6)
    typical = report.typical_documents
    assert set(typical.topic) == {0, 1, 2, 3} and typical.share.min() > 0.6
    for row in typical.itertuples():
        assert row.text == table.text[int(row.id) - 1000]
        assert row.share == mixtures[row.topic][int(row.id) - 1000]


def test_order_and_batches_change_nothing(table, monkeypatch):
    whole = report_topics(MODEL, table, group_col="shop")
    monkeypatch.setattr(counter, "batch_rows", lambda k: 37)
    fresh = TopicModel.from_topics(CORPUS.topics, CORPUS.words)  # A model keeps its batch size.
    pieces = report_topics(fresh, table[::-1], group_col="shop")
    pd.testing.assert_frame_equal(whole.typical_documents, pieces.typical_documents)
    pd.testing.assert_frame_equal(whole.by_group, pieces.by_group)


def test_tokens_and_counts_give_the_same_shares_and_readable_examples():
    reports = [report_topics(MODEL, form) for form in (CORPUS.texts, CORPUS.tokens, CORPUS.counts)]
    for report in reports[1:]:
        pd.testing.assert_frame_equal(report.topics, reports[0].topics)
    pd.testing.assert_frame_equal(reports[1].typical_documents, reports[2].typical_documents)
    first = reports[2].typical_documents.iloc[0]
    counts = CORPUS.counts[int(first.id)].toarray()[0]
    assert first.text.startswith(f"{CORPUS.words[counts.argmax()]}×{counts.max():.0f} ")
    tokens = [*CORPUS.words[4:9], "<unknown>", CORPUS.words[4]]
    assert report_topics(MODEL, [tokens]).typical_documents.text[0] == " ".join(tokens)


def test_typical_documents_are_neither_tiny_nor_near_copies():
    words = [f"w{a}{b}" for a in "abcdefgh" for b in "abcdefghijklmnopqrst"]
    model = TopicModel.from_topics([[9] * 3 + [1] * 137 + [0] * 20, [0] * 140 + [1] * 20], words)
    flood = [" ".join([*words[:30], word]) for word in words[30:140]]
    variants = [" ".join(words[start:30]) for start in range(1, 6)]
    others = [" ".join(words[start : start + 8]) for start in (40, 60, 80, 100)]
    tiny = [f"{words[130]} {words[131]} " * 500]
    texts = report_topics(model, flood + variants + others + tiny).typical_documents.text
    assert len(texts) == 5 and set(texts) - set(flood) == set(others)


def test_a_report_has_a_bounded_size_and_counts_every_row():
    rows = 3000
    texts = [*(CORPUS.texts * 5)[1:], " ".join(CORPUS.texts) * 3]
    times = [None, "soon", *pd.date_range("1700", periods=rows - 2, freq="977h")]
    groups = [None, *(f"{n} " * 300 for n in range(rows - 1))]
    with pytest.warns(TopicWarning, match="2 of 3,000 .* 1 missing, 1 unreadable.*'soon'"):
        report = report_topics(MODEL, texts, time_col=times, group_col=groups)
    by_time, by_group = (found[found.topic == 0] for found in (report.over_time, report.by_group))
    assert by_time.documents.sum() == by_group.documents.sum() == rows
    assert list(by_time.period[-2:]) == ["(missing)", "(unreadable)"]
    assert list(by_group.group[MOST_GROUPS:]) == ["(other groups)", "(missing)"]
    assert len(report.to_html()) - len(report_topics(MODEL).to_html()) < 60_000


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2020-01-01", periods=2, tz="Asia/Tokyo"),
        pd.period_range("2020-01-01", periods=2),
        np.array(["2020-01-01", "2020-01-02"], "datetime64[D]"),
        pd.Categorical([20200101, 20200102]),
    ],
)
def test_dates_of_pandas_and_numpy(times):
    periods = report_topics(MODEL, CORPUS.texts[:2], time_col=times).over_time.period
    assert list(periods.unique()) == ["2020-01-01", "2020-01-02"]


def test_a_long_text_is_shown_where_it_is_about_the_topic():
    text = "Dear all. " * 200 + "The navy has ships. Ships sail for the navy. " + "Bye. " * 200
    passage = text_passage(text, ["navy", "ships"])
    assert passage.startswith("… The navy has") and passage.endswith(" …")
    assert "Ships sail for the navy" in passage and len(passage) <= LENGTH + 4


@pytest.mark.parametrize(
    ("text", "words", "written"),
    [
        ("Art, party; ART's start", ["art"], ["Art", "ART"]),
        ("Straße İstanbul ΟΔΟΣ don’t", ["strasse", "istanbul", "οδος", "don't"], None),
        ("भारत भारतीय", ["भारत"], ["भारत"]),
        ("北京是中国的首都iPhone", ["北京", "中国", "国", "iphone"], ["北京", "中国", "iPhone"]),
    ],
)
def test_words_are_found_as_they_are_written(text, words, written):
    found = [text[start:end] for start, end, _ in word_spans(text, words)]
    assert found == (written or text.split())


@given(st.text("aA ßİ½ﬁ.\u00ad\u0301中", max_size=900), st.lists(st.text("asi1f中", max_size=2)))
def test_spans_never_overlap_or_leave_a_passage(text, words):
    passage = text_passage(text, words)
    edges = [edge for *span, _ in word_spans(passage, set(words)) for edge in span]
    assert edges == sorted(edges) and max(edges, default=0) <= len(passage) <= LENGTH + 4


def test_the_map_keeps_families_of_topics_together():
    family = np.arange(24) // 6
    topics = np.hstack([np.eye(24), np.eye(4)[family]]) / 2
    places = place_topics(measure_overlaps(DenseProbabilities(topics)), np.eye(24))
    distances = np.linalg.norm(places[:, None] - places, axis=2) + 9 * np.eye(24)
    assert (family[distances.argmin(axis=1)] == family).all() and distances.min() > 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_col": "yaer"}, "'yaer'.*Did you mean 'year'"),
        ({"group_col": [1, 2]}, "each of the 602 documents"),
        ({"time_unit": "year"}, "`time_unit` needs `time_col`"),
        ({"text_col": "shop"}, "of type int64"),
        ({"documents": None, "group_col": "shop"}, "there is none"),
        ({"documents": None, "stability": True}, "there is none"),
        ({"baseline": 5}, "Add `group_col`"),
        ({"group_col": "shop", "baseline": 7}, "'7' has no documents"),
        ({"cluster_col": "shop"}, "Add `time_col`"),
        ({"documents": ["unheard of"]}, "no word that the model knows"),
    ],
)
def test_bad_requests(table, options, message):
    with pytest.raises(InputError, match=message):
        report_topics(MODEL, **{"documents": table} | options)


def test_saving_replaces_only_a_report(tmp_path):
    report, page, other = report_topics(MODEL), tmp_path / "a.html", tmp_path / "mine.html"
    other.write_text("<p>mine")
    report.save(page)
    report.save(page, overwrite=True)
    with pytest.raises(InputError, match="already exists"):
        report.save(page)
    with pytest.raises(InputError, match="not a spark-anchor report"):
        report.save(other, overwrite=True)


@pytest.mark.parametrize("cluster", [None, "author"])
def test_intervals_are_those_of_compare(table, cluster):
    table = table[:600].assign(author=np.arange(600) // 10)
    report = report_topics(MODEL, table, time_col="year", group_col="shop", cluster_col=cluster)
    for by, asked in ("time", {"over": "year"}), ("group", {"by": "shop"}):
        wanted = MODEL.compare(table, cluster=cluster, **asked)
        found = report.intervals[report.intervals.by == by].sort_values("topic", kind="stable")
        assert list(found.label) == list(wanted.group)
        for name in "prevalence", "low", "high":
            np.testing.assert_allclose(found[name], wanted[name], atol=1e-6)
    assert ("clustered by “author”" in report.methods) == bool(cluster)


@pytest.mark.parametrize(
    ("first", "last", "unit", "partial"),
    [
        ("2008-01-01", "2008-12-31", "week", [0, 52]),
        ("2007-12-31", "2008-12-28", "week", []),
        ("2008-01-02", "2008-12-20", "month", [11]),
        ("2001-01", "2008-12", "year", []),
        ("2001-07", "2008-12", "year", [0]),
        ("2001", "2008", "year", []),
    ],
)
def test_periods_that_the_dates_cover_in_part(first, last, unit, partial):
    census = DateCensus()
    census.add(pa.array([first, last]), None)
    assert list(plan_timeline(census, "time", None, unit).partial) == partial


def test_stability_is_measured_on_request_and_told_in_words():
    report = report_topics(MODEL, CORPUS.texts, stability=True)
    assert "4 of 4 topics come back" in report.to_html() and "80% resamples" in report.methods
    assert "Stability was not measured" in report_topics(MODEL).to_html()


def test_every_warning_that_is_explained_is_one_that_the_source_gives():
    files = [path for path in Path(about.__file__).parents[1].rglob("*.py") if path.stem != "about"]
    source = re.sub(r'"\s*\n\s*f?"', "", "".join(path.read_text("utf-8") for path in files))
    assert [sign for sign in about.MEANINGS if sign not in source] == []


@pytest.mark.parametrize("baseline", [None, 10])
def test_differences_are_those_of_compare(table, baseline):
    table = table[:600].assign(author=np.arange(600) // 10, shop=table.shop + 5)
    options = {"group_col": "shop", "cluster_col": "author", "baseline": baseline}
    found = report_topics(MODEL, table, **options).differences.sort_values("topic", kind="stable")
    wanted = MODEL.compare(table, by="shop", cluster="author", baseline=baseline)
    assert list(found.group) == list(wanted.group)
    for name in "difference", "differenceLow", "differenceHigh", "q":
        np.testing.assert_allclose(found[name], wanted[name], atol=1e-6)


@pytest.mark.slow
def test_many_topics_need_no_dense_table_of_their_words(monkeypatch):
    k = DENSE_TOPICS + 44
    weights = np.eye(k).repeat(4, axis=1)
    model = TopicModel.from_topics(weights, [f"w{word}" for word in range(4 * k)], 0.001)
    model = replace(model, topics=model.topics.to_sparse())
    pairs = np.arange(2 * k) % k
    counts = sp.csr_matrix(3 * weights[pairs] + weights[pairs ^ 1])
    mixtures = pd.DataFrame(list(model.infer(counts).to_pandas().topicDistribution))
    densify = SparseProbabilities.to_array

    def refuse_many(self):
        assert self.shape[0] <= DENSE_TOPICS  # A level of few topics is dense, and small.
        return densify(self)

    monkeypatch.setattr(SparseProbabilities, "to_array", refuse_many)
    report = report_topics(model, counts)
    np.testing.assert_allclose(report.correlations, mixtures.corr(), atol=0.01)
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', report.to_html())[1])
    topic = data["topics"][6]
    coloured = [piece for piece in topic["examples"][0]["text"] if isinstance(piece, list)]
    assert coloured == [[f"w{word}", word // 4] for word in range(24, 32)]
    assert topic["partners"][0][0] == 7
