"""Default names: phrases from the documents, how long they last, and the names of branches."""

import re
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_anchor import TopicModel, fit_topics
from spark_anchor.cli.main import main
from spark_anchor.text.arrays import as_strings
from spark_anchor.text.languages import load_common_words
from spark_anchor.text.repeats import mark_later_copies, sign_texts
from spark_anchor.text.scanner import scan_words
from spark_anchor.topics.phrasing import PhraseBook
from spark_anchor.tuning.naming import PHRASE_WORDS
from tests.planted import plant

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")

PHRASES = ["parcel is at the depot", "refund of my fee", "change my password", "battery is empty"]
WORDS = plant(size=200, documents=1).words


def write_tickets(phrases=PHRASES, each=150, seed=0):
    """Return tickets that open with their subject's phrase, or else hold its words apart."""
    rng = np.random.default_rng(seed)
    tickets = []
    for subject, phrase in enumerate(phrases):
        own = WORDS[40 * subject : 40 * subject + 40]
        for number in range(each):
            words = phrase.split()
            opening = phrase.capitalize() if number % 2 else f"{words[-1]}? {words[0]}"
            tickets.append(f"{opening}. {' '.join(rng.choice(own, 5, replace=False))}")
    return tickets


TICKETS = write_tickets()


@pytest.fixture(scope="module")
def model():
    return fit_topics(TICKETS, k=4)


def names_by_id(model):
    return dict(zip(model.topic_ids.tolist(), model.topic_names, strict=True))


def test_topics_are_named_by_their_phrases_and_keep_them_when_stored(model, tmp_path, capsys):
    assert sorted(model.topic_names) == sorted(PHRASES)
    model.save(tmp_path / "model")
    assert TopicModel.load(tmp_path / "model").topic_names == model.topic_names
    assert main(["topics", str(tmp_path / "model")]) == 0
    printed = capsys.readouterr().out
    assert all(phrase in printed for phrase in PHRASES)


@pytest.mark.spark
def test_spark_gives_the_same_names(model, spark):
    from spark_anchor import AnchorLDA

    frame = spark.createDataFrame([(text,) for text in TICKETS], ["text"]).repartition(3)
    described = AnchorLDA(k=4, inputCol="text").fit(frame).describeTopics()
    assert sorted(row["name"] for row in described.collect()) == sorted(model.topic_names)


def test_the_books_phrases_are_those_of_a_count_by_hand(model):
    heads = [head.columns for head in model.heads]
    book = PhraseBook(model.topics, model.reader, as_strings(TICKETS), heads, 3)
    found = {
        (topic, " ".join(phrase.words).lower()): set(phrase.documents.tolist())
        for topic in range(model.k)
        for phrase in book.list_phrases(topic)
    }
    counts = model.reader.count(as_strings(TICKETS)).known
    owners = model.topics.one_topic_scores.compute_posteriors(counts).argmax(axis=1)
    is_copy = mark_later_copies(sign_texts(scan_words(TICKETS, model.reader.tokenizer)))
    holders = defaultdict(set)
    for row in np.flatnonzero(~is_copy):
        terms = {word for term in model.heads[owners[row]].terms for word in term.lower().split()}
        links = load_common_words("en")
        for sentence in re.split(r"[.?] ", TICKETS[row].lower()):
            words = sentence.split()
            for start in range(len(words)):
                for end in range(start + 2, min(start + PHRASE_WORDS, len(words)) + 1):
                    run = words[start:end]
                    if {run[0], run[-1]} <= terms - links and set(run) <= terms | links:
                        holders[owners[row], " ".join(run)].add(row)
    assert len(found) > len(PHRASES)
    assert found == {key: rows for key, rows in holders.items() if len(rows) >= 3}


@pytest.mark.parametrize(
    ("phrase", "secret", "options"),
    [
        ("parcel 48151623 is at the depot", "48151623", {}),
        ("parcel for Quenby at the depot", "quenby", {"drop_words": ["Quenby"]}),
    ],
)
def test_a_name_has_no_number_and_no_word_that_was_left_out(phrase, secret, options):
    named = fit_topics(write_tickets([phrase, *PHRASES[1:]]), k=4, **options).topic_names
    assert any("parcel" in name.lower() for name in named)
    assert not any(secret in name.lower() for name in named)


def test_a_phrase_needs_enough_documents_that_are_no_copies():
    loose = [text for text in TICKETS if not text.startswith("Parcel")]
    rare = [text for text in TICKETS if text.startswith("Parcel")]

    def is_named(more, **options):
        names = fit_topics(loose + more, k=4, **options).topic_names
        return any(PHRASES[0] in name.lower() for name in names)

    assert is_named(rare[:8])
    assert not is_named(rare[:4])
    assert not is_named(rare[:8], min_df=9)
    copies = [f"{rare[0]}{'!' * marks}" for marks in range(30)]
    assert not is_named(copies, keep_duplicates=True)


EDITS = {
    "merge": lambda model: (model.merge_topics([0, 1]), [0, 1]),
    "drop": lambda model: (model.drop_topics([0]), [0]),
    "split": lambda model: (model.split_topic(0, TICKETS), [0]),
    "add": lambda model: (model.add_topic(WORDS[:2], TICKETS), []),
    "drop words": lambda model: (model.drop_words([WORDS[0]]), []),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_untouched_topic_keeps_its_name_through_an_edit(model, edit):
    edited, touched = EDITS[edit](model)
    kept = {own: name for own, name in names_by_id(model).items() if own not in touched}
    assert kept.items() <= names_by_id(edited).items()
    assert len(set(edited.topic_names)) == edited.k


IMPORTED = plant(k=30, size=300, documents=1, spread=0.5, anchor=0.01)


@settings(max_examples=20, deadline=None)
@given(st.lists(st.integers(0, 29), min_size=2, max_size=6, unique=True))
def test_names_that_were_not_stored_last_too_and_no_branch_has_a_name_from_below(numbers):
    model = TopicModel.from_topics(IMPORTED.topics, IMPORTED.words, 0.1)
    kept = {own: name for own, name in names_by_id(model).items() if own not in numbers}
    for edited in model.merge_topics(numbers), model.drop_topics(numbers):
        assert kept.items() <= names_by_id(edited).items()
        size = 3 * len(numbers)
        sizes = Counter(edited.tree.groups(size).tolist())
        names = edited.coarsen(size).topic_names
        assert len(set(names)) == size
        assert all(
            (name in edited.topic_names) == (sizes[at] == 1) for at, name in enumerate(names)
        )


def test_a_merged_topic_is_not_named_as_one_of_its_parts(model):
    assert model.merge_topics([0, 1]).topic_names[0] not in PHRASES


def test_a_dropped_word_leaves_the_names(model):
    names = model.drop_words(["depot"]).topic_names
    assert not any("depot" in name for name in names)
    assert set(names) & set(PHRASES) == set(PHRASES[1:])


def test_an_update_keeps_a_name_while_it_fits(model):
    assert names_by_id(model.update(write_tickets(seed=1))) == names_by_id(model)
    later = model
    for day in range(3):
        moved = write_tickets(["courier was at the door", *PHRASES[1:]], seed=2 + day)
        later = later.update(moved, remember=0.01)
    assert {"courier was at the door", *PHRASES[1:]} <= set(later.topic_names)


def test_a_branch_is_named_for_what_its_topics_share():
    words = ["fruit", "tool", "apple", "pear", "plum", "saw", "drill", "hammer", *WORDS[:6]]
    topics = np.zeros((6, len(words)))
    for topic in range(6):
        topics[topic, [topic // 3, 2 + topic, 8 + topic]] = 0.2, 0.5, 0.3
    model = TopicModel.from_topics(topics, words, 0.1)
    leading = [name.split(", ")[0] for name in model.coarsen(2).topic_names]
    assert sorted(leading) == ["fruit", "tool"]
