"""A reader remembers spellings, and its counts must not depend on what it has met."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from random import Random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from spark_anchor import InputError, fit_topics
from spark_anchor.text.reader import Reader
from tests.text.prose import SUBJECTS, prose
from tests.text.test_tokenizer import first_version

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")
FOOTER = "Sent from my little portable telephone"
TEXTS = [f"{text} {FOOTER}" if at % 2 else text for at, text in enumerate(prose())]
OPTIONS = {
    "plain": {},
    "two languages": {
        "language": ["en", "de"],
        "drop_words": "rocket,New York",
        "keep_words": "it",
    },
    "turkish": {"language": "tr"},
    "literals": {"keep_words": "IT,A/B"},
}
PARTS = [
    *" ".join(TEXTS[:6]).split(),
    *"US U.S. IT A/B don't John’s C++ İzmir'de KIZ der und die Straße 42 x 中文 a@b.com".split(),  # noqa: SIM905
    *("Bank of England", "space-station", "New York", FOOTER, "<b>", "caf&eacute;", "WWW.x.de"),
    *("infor-\nmation", "z" * 70, "“", "—"),
]
KINDS = pytest.mark.parametrize("kind", [*OPTIONS, "first version", "first version, Turkish"])


def draw_texts(count, seed=0):
    """Known words among awkward ones, and some characters from anywhere below the surrogates."""
    random = Random(seed)

    def draw_part():
        if random.random() < 0.8:
            return random.choice(PARTS)
        return "".join(chr(random.randrange(random.choice([128, 0x600, 0xD800]))) for _ in range(3))

    def draw_text():
        gaps = random.choices([" ", " ", ", ", ""], k=random.randrange(20))
        return "".join(draw_part() + gap for gap in gaps) + random.choice(["", f" {FOOTER}"])

    return [*(draw_text() for _ in range(count)), None, ""]


@cache
def model(kind="plain"):
    return fit_topics(TEXTS, k=3, **OPTIONS[kind])


def make_reader(kind):
    """Return a reader that has met nothing yet."""
    if kind in OPTIONS:
        return Reader(model(kind).reader.tokenizer, model(kind).vocabulary)
    tokenizer = first_version(*["tr"] * ("Turkish" in kind), stop_words=("the", "don't"))
    return Reader(tokenizer, [*SUBJECTS[0], "nasa", "john", "izmir", "kız", "strasse", "中"])


def count(reader, texts):
    """Return a row for each text: its counts, and then its length."""
    counts = reader.count(pa.array(texts, pa.large_string()))
    assert counts.known.has_sorted_indices
    return np.column_stack([counts.known.toarray(), counts.lengths])


def list_terms(reader, texts):
    bags = reader.read_bags(pa.array(texts, pa.large_string()))
    words = bags.words.to_pylist()
    return [
        dict(zip(map(words.__getitem__, row.indices), row.data, strict=True)) for row in bags.counts
    ]


@KINDS
def test_count_agrees_with_the_bags(kind):
    texts, reader = draw_texts(300), make_reader(kind)
    expected = [
        [*(terms.get(term, 0) for term in reader.vocabulary), sum(terms.values())]
        for terms in list_terms(make_reader(kind), texts)
    ]
    found = count(reader, texts)
    assert found.tolist() == expected
    assert 0 < found[:, :-1].sum() < found[:, -1].sum()


@KINDS
def test_batches_and_their_order_change_nothing(kind):
    texts, reader = draw_texts(100, seed=1), make_reader(kind)
    counts, terms = count(make_reader(kind), texts), list_terms(make_reader(kind), texts)
    for row in np.random.default_rng(0).permutation(len(texts)):
        assert count(reader, [texts[row]]).tolist() == [counts[row].tolist()], texts[row]
        assert list_terms(reader, [texts[row]]) == [terms[row]]
    assert len(count(reader, [])) == 0
    count(reader, draw_texts(100, seed=2))
    for each in reader, pickle.loads(pickle.dumps(reader)):
        np.testing.assert_array_equal(count(each, texts[::-1]), counts[::-1])
        assert list_terms(each, texts) == terms


@KINDS
def test_threads_may_share_a_reader(kind):
    batches = [draw_texts(10, seed) for seed in range(24)]
    expected = count(make_reader(kind), [text for batch in batches for text in batch])
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(partial(count, make_reader(kind)), batches))
    np.testing.assert_array_equal(np.vstack(found), expected)


@pytest.mark.parametrize("kind", ["plain", "first version"])
def test_nothing_is_lost_as_the_table_of_spellings_grows(kind):
    texts, reader = draw_texts(30, seed=3), make_reader(kind)
    expected = list_terms(make_reader(kind), texts)
    for size in (10, 1000, 60_000):  # The last outgrows the table in the middle of a text.
        novel = [f"w{size}x{number}" for number in range(size)]
        found = list_terms(reader, [*texts[:15], " ".join(novel), *texts[15:]])
        assert found.pop(15) == dict.fromkeys(novel, 1)
        assert found == expected
    np.testing.assert_array_equal(count(reader, texts), count(make_reader(kind), texts))


def test_a_few_texts_get_the_answers_of_a_batch_whatever_was_asked_before():
    few, edited = [*TEXTS[:5], "", "unheard"], model().drop_topics([2])
    assert model().reader.tokenizer.boilerplate
    for each in model(), edited:
        for options in {}, {"top_shares": 1}, {"alpha": 3}, {"inference": "assign"}, {}:
            assert each.infer(few, **options) == each.infer(pd.Series(few), **options)
    with pytest.raises(InputError, match="no option 'alfa'"):
        model().infer(few, alfa=1)
    assert model().infer(["half \ud83d rocket"])["knownTokens"].to_pylist() == [1]
