"""Near-copies and boilerplate."""

import numpy as np
import pytest

from spark_anchor import AnchorLDA, fit_topics
from spark_anchor.text.repeats import mark_later_copies, sign_texts
from spark_anchor.text.scanner import scan_words
from spark_anchor.text.tokenizer import Tokenizer
from tests.planted import assert_same_topics
from tests.text.prose import prose

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")
PROSE = prose()
LETTERS = "abcdefghijklmnopqrstuvwxyz"
POST = "Win a free cruise today: reply with your name, address and favourite island, and our agent"
COPIES = [f"{POST} will call you about cabin {a}{b}x" for a in LETTERS[:8] for b in LETTERS]
FOOTERS = [
    "This message is confidential and meant for the addressee. If you got it in error, delete it",
    "Sent from my phone, excuse typos",
]


def test_near_copies_count_about_once_and_all_get_mixtures():
    model = fit_topics(PROSE + COPIES, k=3, min_df=1)
    assert len(COPIES) - 8 <= model.summary["near_duplicate_documents"] < len(COPIES)
    assert "cruise" not in np.ravel(model.top_words(15))
    assert model.infer(COPIES)["knownTokens"].to_numpy().min() > 0
    kept = fit_topics(PROSE + COPIES, k=3, near_duplicates="keep", phrases=False, min_df=1)
    assert kept.summary["near_duplicate_documents"] == 0 and "cruise" in np.ravel(
        kept.top_words(15)
    )


@pytest.mark.parametrize("changed", [1, 4, 10, 40])
def test_signatures_agree_as_often_as_the_shared_pairs_predict(changed):
    random, texts, chances = np.random.default_rng(changed), [], []
    for _ in range(300):
        one = [f"w{n}" for n in random.integers(10**6, size=100)]
        two = [
            f"v{n}" if n in where else w
            for where in [random.choice(100, changed)]
            for n, w in enumerate(one)
        ]
        ours, theirs = (set(zip(["", *words], words, strict=False)) for words in (one, two))
        chances.append(1 - (1 - (len(ours & theirs) / len(ours | theirs)) ** 8) ** 8)
        texts += [" ".join(one), " ".join(two)]
    found = mark_later_copies(sign_texts(scan_words(texts, Tokenizer())))
    assert not found[::2].any()
    assert found[1::2].mean() == pytest.approx(np.mean(chances), abs=0.08)


@pytest.mark.parametrize("footer", FOOTERS)
def test_a_footer_is_left_out_of_the_fit_and_of_inference(footer):
    texts = [f"{text}\n{footer}" if n % 10 < 3 else text for n, text in enumerate(PROSE)]
    model = fit_topics(texts, k=3)
    assert_same_topics(model, fit_topics(PROSE, k=3))
    with_footer, without = model.infer([texts[0], PROSE[0]]).to_pylist()
    assert with_footer.pop("topicDistribution") == pytest.approx(without.pop("topicDistribution"))
    assert with_footer == without
    assert "repeated passage" in model.dropped_words[footer.split()[-2].strip(",")]


def test_texts_of_stock_sentences_keep_them():
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(PROSE[n % 3 : 30 : 3], 3)) for n in range(300)]
    model = fit_topics(texts, k=3)
    assert model.infer(texts)["knownTokens"].to_numpy().min() > 9


@pytest.mark.connect
def test_spark_leaves_out_the_same(spark):
    texts = [
        f"{text} {FOOTERS[0]}" if n % 10 < 3 else text for n, text in enumerate(PROSE)
    ] + COPIES
    frame = spark.createDataFrame([(text,) for text in texts[::-1]], "text string").repartition(3)
    model, expected = AnchorLDA(k=3).fit(frame), fit_topics(texts, k=3)
    assert_same_topics(model.topicModel, expected)
    assert model.topicModel.reader.tokenizer == expected.reader.tokenizer
    near = "near_duplicate_documents"
    assert model.topicModel.summary[near] == expected.summary[near] > 0
    named = model.nameTopics(lambda words, passages: f"{len(passages)} on {words[0]}", frame)
    assert named.topicModel.topic_names[0] == f"5 on {expected.top_words(1)[0][0]}"
