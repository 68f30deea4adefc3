"""Words that carry meaning: separate senses, acronyms, codes, particles and negations."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from spark_anchor import TopicModel, fit_topics, merge_sketches, sketch_documents
from spark_anchor.formats.tokenizer import read_tokenizer, write_tokenizer
from spark_anchor.text.reader import Reader
from spark_anchor.text.senses import measure_separation
from spark_anchor.text.tokenizer import Tokenizer
from tests.formats.test_versions import tokens
from tests.text.prose import SUBJECTS, prose
from tests.text.test_languages import learn_reader
from tests.text.test_terms import counts

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")


def write(*patterns, count=20, seed=0):
    """Fill each {} of pattern n with a word of subject n % 3."""
    random = np.random.default_rng(seed)
    return [
        pattern.format(*random.choice(SUBJECTS[number % 3], 9, replace=False))
        for _ in range(count)
        for number, pattern in enumerate(patterns)
    ]


def learn_terms(texts, **options):
    return set(learn_reader(texts, max_df=1.0, **options).vocabulary)


TICKETS = write(
    "The {} isn't working, said the WHO, with a {}, {} and {}",
    "Our IT {} saw error 404, so top up the {}, {} or {}",
    "The {} is working, as is the {}. Who has it? A {}, or a {}",
    count=40,
)
SENSES = write("On {}, {}, futures, {}, {} and {}", "On {}, {}, the future, {}, {} and {}")


@pytest.fixture(scope="module")
def model():
    return fit_topics(TICKETS, k=3)


def test_forms_with_other_contexts_stay_apart_and_their_own_forms_follow():
    texts = write("On {}, {}, the building, {} and {}", "On {}, {}, we build, {} and {}")
    tokenizer = learn_reader([*texts, *SENSES, "buildings, builds"]).tokenizer
    found = counts("futures, future, buildings, building, builds", tokenizer)
    assert found == {"futures": 1, "future": 1, "building": 2, "build": 1}


def test_forms_with_the_same_contexts_stay_joined():
    texts = write("On {}, {}, futures, {} and {}") + write("On {}, {}, future, {} and {}", seed=1)
    assert len(learn_terms(texts) & {"future", "futures"}) == 1


def test_a_name_stays_apart_by_its_capital_unless_the_text_is_a_title():
    texts = write("On {}, Windows, {} and {}") + write("On {}, window, {} and {}", seed=1)
    assert learn_terms(texts) >= {"Windows", "window"}
    titles = [text.title() if "Windows" in text else text for text in texts]
    assert len(learn_terms(titles) & {"Windows", "window"}) == 1


def test_a_word_to_be_dropped_keeps_all_its_forms():
    assert not learn_terms(SENSES, drop_words="future") & {"future", "futures"}


def test_separation_is_that_of_a_plain_loop():
    random = np.random.default_rng(0)
    keys = random.integers(1, 12, 150).astype(np.int32)
    windows = np.arange(0, 150, 6)[:, None] + [0, 2, 6]
    keys[windows[:, 1]] = 0
    rates = random.random(12)
    contexts = [[key for key in keys[start:end] if key] for start, _, end in windows]
    sides = range(10), range(10, 25)

    def score(use):
        total = 0.0
        for key in contexts[use]:
            ours, theirs = (
                np.mean([contexts[other].count(key) for other in side if other != use])
                for side in sides
            )
            total += (ours - theirs) / (ours + theirs + rates[key] + 1 / 10)
        return total

    wins = mannwhitneyu(*([score(use) for use in side] for side in sides)).statistic
    found = measure_separation(
        keys, rates, windows, np.array([[0, 10]] * 2), np.array([[10, 15]] * 2)
    )
    assert found == pytest.approx([wins / 150] * 2)


def test_an_acronym_is_a_term_only_in_capitals_and_not_shouted(model):
    tokenizer = model.reader.tokenizer
    assert counts("Who told the WHO? IT did, and it was so", tokenizer).keys() == {
        "told",
        "WHO",
        "IT",
    }
    assert counts("WHO SOLD ROCKETS", tokenizer).keys().isdisjoint({"WHO", "who"})
    assert counts("help me, IT IS slow", tokenizer).keys() == {"help", "slow"}
    assert model.infer([["WHO", "who", "it"]])["knownTokens"].to_pylist() == [1]
    assert model.topics_of_words(["who"])["word"].to_pylist() == ["WHO"]


def test_shouting_and_emphasis_make_no_acronyms():
    plain = write("The {} is so big, and so is the {}", "We like it a lot, the {}", count=40)
    stressed = write("The {} is SO big, NOT the {}", "We like IT a lot, the VERY {}", count=8)
    shouted = write("WHO HAS A {}, WHO HAS THE {}", count=8)
    assert learn_reader(plain + stressed + shouted).tokenizer.acronyms == ()


def test_a_given_vocabulary_may_hold_an_acronym():
    assert counts("the WHO, who", learn_reader(TICKETS, ["WHO", "loan"]).tokenizer) == {"WHO": 1}


def test_codes_are_terms_only_where_a_word_binds_them():
    texts = write(
        "Of {} and hepatitis B, {} or hepatitis A, as a {} is",
        "Of Objective-C, {}, the 404 error and the Boeing 737, a {}",
        "Of George W. Bush, {}, version 3.1 and 20 miles, a {}",
    )
    texts += [f"{text} {number}" for number, text in enumerate(prose(90))]
    terms = learn_terms(texts)
    assert {term for term in terms if any(map(str.isdigit, term))} == {"404 error", "Boeing 737"}
    assert terms >= {"hepatitis B", "hepatitis A", "Objective-C", "George"}


def test_a_particle_joins_its_verb_and_a_preposition_does_not():
    texts = write(
        "To top up a {}, or log in, for {}", "We topped up the {}, interested in the {}", "A top {}"
    )
    tokenizer = learn_reader(texts + prose(90), max_df=1.0).tokenizer
    found = counts("Top-up, log in, interested in, top", tokenizer)
    assert set(tokenizer.find_keys(found).to_pylist()) == {"top up", "log in", "interest", "top"}


def test_every_wording_of_a_negation_is_one_term(model):
    tokenizer = model.reader.tokenizer
    for text in ("not working", "It doesn't seem to be working", "has never been working"):
        assert counts(text, tokenizer) == {"isn't working": 1}
    for text in ("is working", "No, working", "not only working"):
        assert counts(text, tokenizer) == {"working": 1}
    assert counts("not the rocket", tokenizer) == {"rocket": 1}
    assert model.topics_of_words(["doesn't work"])["word"].to_pylist() == ["isn't working"]
    assert len(set(model.infer(["not working", "working"])["topTopic"].to_pylist())) == 2


@pytest.mark.parametrize(
    ("language", "pattern", "term"),
    [
        ("de", "Die {} funktioniert nicht. Und die {}", "funktioniert nicht"),
        ("es", "La {} no funciona, y la {}", "no funciona"),
        ("fr", "La {} ne fonctionne pas, et la {}", "ne fonctionne"),
    ],
)
def test_negations_in_other_languages(language, pattern, term):
    assert term in learn_terms(write(pattern), language=language, lemmas="off")


def test_long_texts_and_phrases_none_give_no_negated_terms():
    long = [f"{text}. {' '.join(prose(5, seed))}" for seed, text in enumerate(TICKETS[:30])]
    assert "isn't working" not in learn_terms(long) | learn_terms(TICKETS, phrases="none")


WORDS = ["not", "isn't", "the", "but", "aa", "bb", "7", ","]


@given(st.lists(st.lists(st.sampled_from(WORDS), max_size=12)))
def test_negated_terms_are_counted_as_a_plain_loop_counts_them(documents):
    tokenizer = Tokenizer(
        stop_words=("not", "isn't", "the", "but"),
        negators=("not", "isn't"),
        clause_words=("but",),
        phrases=("not aa", "not aa bb", "bb 7"),
    )
    bags = Reader(tokenizer).read_bags(pa.array(map(" ".join, documents), pa.large_string()))
    for words, row in zip(documents, bags.counts.toarray(), strict=True):
        expected = Counter()
        rest = list(words)
        while rest:
            term = rest.pop(0)
            if term in tokenizer.negators:
                term = "not"
                for _ in range(3):
                    if rest[:1] == ["the"]:
                        rest.pop(0)
            while rest and f"{term} {rest[0]}" in tokenizer.phrases:
                term += f" {rest.pop(0)}"
            expected[term] += term in ("aa", "bb", *tokenizer.phrases)
        assert Counter(dict(zip(bags.words.to_pylist(), row, strict=True))) == expected


def test_what_is_rarer_than_the_vocabulary_is_not_stored_and_counts_as_its_word(tmp_path):
    rare = write("The WHO has no loan, PIN 4711, for a {} or a {}", count=8)
    model = fit_topics(prose(600) + rare, k=3, min_df=20)
    model.save(tmp_path / "model")
    stored = json.dumps(json.loads((tmp_path / "model/model.json").read_text())["tokenizer"])
    assert [text for text in ("WHO", "4711", "no loan", "not loan") if text in stored] == []
    assert counts("no loan", model.reader.tokenizer) == {"loan": 1}


def test_version_3_is_stored_and_version_2_has_none_of_it(model, tmp_path):
    model.save(tmp_path / "model")
    tokenizer = model.reader.tokenizer
    assert TopicModel.load(tmp_path / "model").reader.tokenizer == tokenizer
    stored = write_tokenizer(tokenizer)
    assert stored["version"] == 3
    added = dict.fromkeys(("acronyms", "negators", "clause_words"), ())
    terms = {name: value for name, value in stored["terms"].items() if name not in added}
    assert read_tokenizer(stored | {"version": 2, "terms": terms}) == replace(tokenizer, **added)


def test_updates_and_merges_keep_and_add_such_terms():
    terms = {"WHO", "IT", "error 404", "top up", "isn't working"}
    plain = fit_topics(prose(300), k=3)
    assert terms <= set(plain.update(TICKETS).vocabulary)
    day = sketch_documents(TICKETS + SENSES, dimensions=64)
    assert counts("the WHO", plain.update(sketch=day).reader.tokenizer) == {"WHO": 1}

    other = [text.replace("isn't working", "doesn't work") for text in TICKETS[:30]]
    small = sketch_documents([*other, *SENSES[:2]], dimensions=64)
    one, two, both = map(tokens, (day, small, merge_sketches([day, small])))
    two["isn't working"] = two["doesn't work"]
    assert all(both[term] == one[term] + two[term] for term in terms)
    assert min(both["futures"], both["future"]) >= 20
