"""A model holds no text that is rarer than its vocabulary, and no phrase that is no term."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from spark_anchor import TopicModel, fit_topics, sketch_documents
from tests.text.prose import prose

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")
PROSE = prose(1200)
PRIVATE = "The rocket of Wojciechowicz has password Hunter2xyzzy and IBAN DE89370400440532013000"
SECRETS = "wojciech", "hunter2", "de8937"
MORE = [*prose(300, seed=1), PRIVATE]
MAKERS = {
    "fit": lambda: fit_topics([*PROSE, PRIVATE], k=3),
    "fit of a sketch": lambda: fit_topics(sketch=sketch_documents([*PROSE, PRIVATE]), k=3),
    "update": lambda: fit_prose().update(MORE),
    "update by a sketch": lambda: fit_prose().update(sketch=sketch_documents(MORE)),
    "added topic": lambda: fit_prose().add_topic("rocket", MORE),
}


@cache
def fit_prose():
    return fit_topics(PROSE, k=3)


def read_saved_text(model, folder):
    model.save(folder)
    return ((folder / "model.json").read_text() + str(model.vocabulary)).lower()


@pytest.mark.parametrize("maker", MAKERS)
def test_a_word_that_occurs_once_is_not_saved(maker, tmp_path):
    text = read_saved_text(MAKERS[maker](), tmp_path / "model")
    assert "rocket" in text
    assert [secret for secret in SECRETS if secret in text] == []


def test_a_rare_word_still_enters_once_it_has_come_often_enough():
    model = fit_prose()
    for day in range(1, 6):
        assert "zebra" not in model.vocabulary
        texts = prose(30, seed=day)
        model = model.update([*texts[1:], f"{texts[0]} zebra"])
    assert "zebra" in model.vocabulary


def test_a_model_of_format_2_sheds_its_rare_words_and_reads_as_before(tmp_path):
    stored = Path(__file__).parent / "format-2-rare"
    assert all(secret in (stored / "model/model.json").read_text().lower() for secret in SECRETS)
    text = read_saved_text(TopicModel.load(stored / "model"), tmp_path / "model")
    assert [secret for secret in SECRETS if secret in text] == []
    answers = json.loads((stored / "answers.json").read_text())
    found = TopicModel.load(tmp_path / "model").infer(answers["texts"]).to_pydict()
    assert found["knownTokens"] == answers["knownTokens"]
    assert found["unknownTokens"] == answers["unknownTokens"]
    for mixture, expected in zip(found["topicDistribution"], answers["mixtures"], strict=True):
        assert mixture == pytest.approx(expected, abs=1e-6)


def count_known(model, texts):
    return model.infer(texts)["knownTokens"].to_numpy()


def test_no_known_word_is_lost_to_a_phrase_that_is_no_term():
    texts = [f"{text} Zebra Loan" if row < 12 else text for row, text in enumerate(MORE)]
    model = fit_topics(PROSE, k=3, min_df=40)
    for later in (model.update(texts), model.add_topic("loan", texts)):
        assert (count_known(later, texts) >= count_known(model, texts)).all()


@pytest.mark.parametrize("phrase", ["Zebra Loan", "Moon Loan"])
def test_a_new_phrase_has_no_more_weight_than_its_uses(phrase):
    others = [text.replace("moon", "").replace("loan", "") for text in prose(40, seed=3)]
    day = [f"{text} {phrase}" for text in others[2::3][:5]] + others[15:]
    later = fit_prose().update(day)
    tokens = later.summary["tokens"] * later.prevalence @ later.topic_word
    assert tokens[np.array(later.vocabulary) == phrase].sum() < 8
    assert later.label(["moon loan rocket orbit"]).equals(later.label(["loan moon rocket orbit"]))


def test_empty_rows_do_not_raise_the_threshold():
    comments = [f"{text} topic{row // 3}x" for row, text in enumerate(PROSE[:60])]
    padded = comments + ["", None, " ", "ok"] * 500
    assert set(fit_topics(padded, k=3).vocabulary) >= set(fit_topics(comments, k=3).vocabulary)


def test_topics_from_elsewhere_match_words_with_symbols():
    model = TopicModel.from_topics([[5, 1, 0], [0, 1, 5]], ["c++", "code", "java"])
    assert count_known(model, ["C++ code", "c code"]).tolist() == [2, 1]
