"""Junk flags: which topics get one, and what labels and edits make of it."""

import numpy as np
import pytest

from spark_anchor import InputError, TopicModel, fit_topics
from spark_anchor.cli.main import main
from tests.planted import Subjects

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")

JUNK = {
    "filler": "good know want people think things really see way look need find work make time",
    "boilerplate": "login subscribe newsletter cookies privacy copyright menu reply comments share",
    "code": "function var const return null void int getElementById href div span printf max_len",
    "spam": "casino bonus slots viagra cheap poker jackpot payday betting roulette pills discount",
}
SUBJECTS = Subjects(length=60, filler=0)


def write(kind, random, length):
    words = JUNK[kind].split()
    chances = 1 / np.arange(2, len(words) + 2)
    return " ".join(random.choice(words, length, p=chances / chances.sum()))


@pytest.fixture(scope="module")
def texts():
    random = np.random.default_rng(0)
    texts = SUBJECTS.texts(range(4), 600)
    texts += [write(kind, random, 60) for kind in ("boilerplate", "code", "spam") * 100]
    return [f"{text} {write('filler', random, random.integers(80))}" for text in texts]


@pytest.fixture(scope="module")
def model(texts):
    return fit_topics(texts, k=8, max_df=1.0, stop_words="none", keep_duplicates=True)


def list_kinds(model):
    return [flag and flag.kind for flag in model.topic_junk]


def test_each_kind_is_flagged_with_its_words_and_no_subject_is(model):
    assert sorted(filter(None, list_kinds(model))) == sorted(JUNK)
    for flag, words in zip(model.topic_junk, model.top_words(1), strict=True):
        assert (flag is None) == words[0].startswith("zq")
        assert flag is None or (words[0] in JUNK[flag.kind] and words[0] in flag.reason)
    assert model.describe_topics()["junk"].to_pylist() == list_kinds(model)


def test_filler_is_no_label_but_stays_in_mixtures(model, texts):
    filler = list_kinds(model).index("filler")
    random = np.random.default_rng(1)
    chatty = [write("filler", random, 300), f"{texts[0]} {write('filler', random, 900)}"]
    assert model.infer(chatty)["topTopic"].to_pylist() == [filler, filler]
    assert model.label(chatty).label.isna()[0]
    labels = model.label([*chatty, *texts], min_confidence=0).topTopic
    assert filler not in set(labels) and labels[1] == SUBJECTS.topic(model, 0)
    with pytest.raises(InputError, match="is filler"):
        model.sample(texts, 10, {filler: 1})
    assert len(model.sample(texts, 70, keep_copies=True)) == 70


def test_flags_last_through_saving_and_edits(model, tmp_path):
    model.save(tmp_path / "model")
    assert TopicModel.load(tmp_path / "model").topic_junk == model.topic_junk
    kinds = list_kinds(model)
    spam, code, subject = kinds.index("spam"), kinds.index("code"), kinds.index(None)
    assert len(list(filter(None, list_kinds(model.merge_topics([spam, code]))))) == 3
    assert "spam" not in list_kinds(model.merge_topics([spam, subject]))
    assert {*list_kinds(model.drop_topics(["spam", "code"]))} == {None, "filler", "boilerplate"}


def test_edit_drops_all_junk_at_once(model, tmp_path, capsys):
    path = str(tmp_path / "model")
    model.save(path)
    assert main(["topics", path]) == 0
    assert "advertisements" in capsys.readouterr().out
    assert main(["edit", path, "--drop", "junk"]) == 0
    clean = TopicModel.load(path)
    assert list_kinds(clean) == [None] * 4
    with pytest.raises(InputError, match="No topic is flagged as spam"):
        clean.drop_topics("spam")
    with pytest.raises(InputError, match="boilerplate, language"):
        model.drop_topics("rubbish")


def test_a_template_is_flagged_in_words_of_no_list():
    random = np.random.default_rng(0)
    template = SUBJECTS.words(9)[:22]
    texts = Subjects(length=60, filler=0).texts(range(5), 500)
    texts += [" ".join(random.permutation(template)) for _ in range(100)]
    model = fit_topics(texts, k=6, keep_duplicates=True)
    flags = {topic: flag.kind for topic, flag in enumerate(model.topic_junk) if flag}
    assert flags == {SUBJECTS.topic(model, 9): "spam"}


def test_a_large_subject_is_not_taken_for_filler():
    model = fit_topics(SUBJECTS.texts([0] * 18 + [1, 2], 600), k=3, max_df=1.0)
    assert model.prevalence[0] > 0.5 and model.topic_junk == [None] * 3
