"""What a term is, and what is learned from the corpus."""

import csv
import json
import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_anchor import InputError, TopicModel, TopicWarning, fit_topics
from spark_anchor.cli.main import main
from spark_anchor.corpus.documents import as_documents
from spark_anchor.corpus.survey import Survey
from spark_anchor.report.terminal import topics_text
from spark_anchor.text.arrays import WordMap
from spark_anchor.text.languages import load_function_words
from spark_anchor.text.reader import Reader
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.tuning import words as tuning
from tests.text.prose import SUBJECTS, prose
from tests.text.test_languages import TEXTS, assert_same_lexicon, learn_reader, lexicon

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")
PROSE = prose()


def counts(text, tokenizer=None):
    bags = Reader(tokenizer or Tokenizer()).read_bags(pa.array([text], pa.large_string()))
    return dict(zip(bags.words.to_pylist(), bags.counts.toarray()[0].tolist(), strict=True))


@pytest.fixture(scope="module")
def model():
    return fit_topics(PROSE, k=3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C++, C# and (F#).", "c++ c# and f#"),
        ("R&D at AT&T; salt&pepper", "r&d at at&t salt pepper"),
        ("The U.S. or U.S, not S. Smith.Then", "the u.s. or not smith then"),
        ("IL-6 il-10 T-cell mid-1990s well-known", "il-6 il-10 t-cell mid 1990s well known"),
        ("health_care __init__ _word_", "health_care init word"),
        (".NET, ASP.NET, Node.js, the.network", ".net asp.net node.js the network"),
        ("commis-\nsion infor-\r\n  mation har\xad\nbour", "commission information harbour"),
        ("Anglo-\nSaxon pre- and post", "anglo saxon pre and post"),
        ("don´t don`t DON’T John's l’homme", "don't john homme"),
        ('col·lecció one·two צה"ל צה״ל', 'col·lecció one two צה"ל'),
        ("کتاب‌ها كتابها علی علي", "کتابها علی"),
        ("“Größe”—été™ naïve-x", "grösse été naïve"),
        ("see aGVsbG8gV29ybGQhIFRoaXMgaXM+Zm9v/YmFy== here", "see here"),
        (
            "begin\nM9F]O(&)A<B!B87H@ <75X(&9O;R!BAR(&)A\nM9F]O( &)A<B!B87H@<75 X(&9O;R!B\nend",
            "begin end",
        ),
        ("System.Web.Controls.GridView.RowDataBound", "system web controls gridview rowdatabound"),
        ("MSFT Q3 EPS $0.47 VS $0.44; FY REV $60B\n", "msft q3 eps vs fy rev 60b"),
    ],
)
def test_what_a_word_is(text, expected):
    assert set(counts(text)) == set(expected.split())


@given(
    st.lists(st.lists(st.sampled_from(["aa", "Bb", "bbs", "çc", "of", ",", "—", "-"]), max_size=12))
)
def test_terms_are_counted_as_a_plain_loop_counts_them(documents):
    phrases = "aa bb", "aa bb çc", "bb of aa", "çc çc"
    tokenizer = Tokenizer(stop_words=("of",), forms=WordMap({"bbs": "bb"}), phrases=phrases)
    texts = [" ".join(words) for words in documents]
    bags = Reader(tokenizer).read_bags(pa.array(texts, pa.large_string()))
    for text, row in zip(texts, bags.counts.toarray(), strict=True):
        longest_first = "|".join(sorted(phrases, key=len, reverse=True))
        found = re.findall(rf"{longest_first}|\w+", text.lower().replace("bbs", "bb"))
        assert Counter(dict(zip(bags.words.to_pylist(), row, strict=True))) == Counter(
            term for term in found if term != "of"
        )


@given(
    st.lists(
        st.binary(max_size=40) | st.text("aZ9 .-+#&_'\n\"é\xadM|", max_size=40).map(str.encode)
    )
)
def test_any_bytes_give_sound_terms_whatever_the_batch(texts):
    tokenizer = Tokenizer()
    together = Reader(tokenizer).read_bags(
        pa.array(texts, pa.large_binary()).view(pa.large_string())
    )
    words = together.words.to_pylist()
    assert all(word == word.strip() and "|" not in word and "\n" not in word for word in words)
    for text, row in zip(texts, together.counts, strict=True):
        alone = Reader(tokenizer).read_bags(
            pa.array([text], pa.large_binary()).view(pa.large_string())
        )
        assert set(alone.words.to_pylist()) == {words[n] for n in row.indices}


def test_phrases_forms_and_spellings_are_learned_and_stored(model, tmp_path):
    assert {"New York", "Bank of England", "NASA", "rocket"} <= set(model.vocabulary)
    assert not {"york", "York", "rockets", "nasa"} & set(model.vocabulary)
    assert sum(" " in term for term in model.vocabulary) == 3
    model.save(tmp_path / "model")
    tokenizer = TopicModel.load(tmp_path / "model").reader.tokenizer
    assert tokenizer == model.reader.tokenizer
    found = counts("ROCKETS and a rocket from new york, nasa. New. York", tokenizer)
    assert (found["rocket"], found["New York"], found["NASA"]) == (2, 1, 1)


def test_any_form_finds_a_term(model):
    asked = ["nasa", "new york", "new_york", "york", "Rockets", "orbited", "banks of england"]
    expected = ["NASA", *["New York"] * 3, "rocket", "orbit", "Bank of England"]
    assert model.topics_of_words(asked)["word"].to_pylist() == expected
    assert model.infer([["nasa", "rockets", "new york"]])["knownTokens"].to_pylist() == [3]


def test_seeds_take_any_form_and_quoted_phrases(tmp_path):
    (tmp_path / "seeds.txt").write_text('Money: "bank of england" loans')
    seeded = fit_topics(PROSE, k=3, seed_words=tmp_path / "seeds.txt")
    assert "Bank of England" in seeded.top_words(15)[seeded.topic_names.index("Money")]


def test_the_options_turn_learning_off_and_add_to_it():
    plain = learn_reader(PROSE, phrases=False, lemmas="off").vocabulary
    assert {"York", "rocket", "rockets"} <= set(plain) and not any(" " in word for word in plain)
    texts = [f"{text} Vitamin C for the IT desk, 9/11 and R. It is so." for text in PROSE[:3]]
    own = learn_reader(
        texts + PROSE, phrases=["none", "vitamin c"], keep_words="IT, 9/11,R", min_df=3
    )
    assert {"Vitamin C", "IT", "9/11", "R", "York"} <= set(own.vocabulary)
    assert counts("it, IT and It", own.tokenizer) == {"IT": 1}
    assert "desk" in learn_reader(texts + PROSE, keep_words=["desk"], min_df=10).vocabulary
    with pytest.raises(InputError, match="not several words"):
        learn_reader(PROSE, phrases=["phrases"])
    with pytest.raises(InputError, match="needs text"):
        learn_reader([["a", "b"]], phrases=["a b"])


def test_text_with_no_order_or_made_of_formulas_gives_no_phrases():
    bags = [" ".join(sorted(text.lower().replace(".", "").split())) for text in PROSE]
    formulas = [f"cat dog {a} tax law {b}" for a in SUBJECTS[0][:8] for b in SUBJECTS[1][:8]]
    for texts in (bags, formulas):
        assert not any(" " in word for word in learn_reader(texts, max_df=1.0).vocabulary)


def test_a_corpus_beyond_the_sample_is_read_as_inference_reads_it(monkeypatch):
    monkeypatch.setattr(tuning, "SAMPLE_BYTES", 3000)
    rare = [f"{word} comet {n}" for n in range(3) for word in ("asteroid", "asteroids")]
    forwards = lexicon(PROSE + rare, min_df=5)
    assert_same_lexicon(forwards, lexicon(rare + PROSE[::-1], min_df=5))
    found = forwards.reader
    assert counts("asteroids asteroid", found.tokenizer) == {"asteroid": 2}
    assert "asteroid" in found.vocabulary


def test_more_documents_add_terms_and_change_none(model):
    day = [f"{text} Lehman Brothers, Rockets, Rockets" for text in prose(30, seed=1)]
    sample = Survey.take(as_documents(day + PROSE).prepare_for_pass()).sample
    wider = sample.teach(model.reader.tokenizer, dict.fromkeys(model.vocabulary, 9))
    assert counts("lehman brothers rockets", wider) == {"Lehman Brothers": 1, "rocket": 1}
    assert wider.find_terms(model.vocabulary).to_pylist() == model.vocabulary


def test_a_given_vocabulary_is_counted_as_it_is_spelt():
    found = learn_reader(PROSE, ["rockets", "New York", "nasa"])
    assert counts("Rockets new york NASA", found.tokenizer) == dict.fromkeys(found.vocabulary, 1)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("ru", "россия война деньги город страна женщина"),
        ("es", "trabajo estado poder"),
        ("pt", "trabalho estado povo"),
        ("fr", "état force"),
        ("de", "mensch recht zeit"),
        ("ms", "bank ekonomi malaysia"),
    ],
)
def test_stop_lists_hold_no_subjects(code, words):
    assert load_function_words(code).isdisjoint(words.split())


def test_a_list_applies_only_to_documents_in_its_language():
    tokenizer = learn_reader([TEXTS["en"], TEXTS["de"]], language=["en", "de"]).tokenizer
    assert set(counts("The war was over, and they did not die", tokenizer)) == {"war", "die"}
    assert set(counts("Der Hund war nicht im Haus, aber die", tokenizer)) == {"Hund", "Haus"}


@pytest.mark.parametrize("language", [["en", "de"], "en"])
def test_a_topic_that_is_merely_a_language_is_warned_of(language):
    random = np.random.default_rng(0)
    nouns = "Regierung Stadt Kinder Wahl Schule Gesetz Woche Spiel Wasser Straße Arbeit Geld"
    words = f"{nouns} der die und nicht ist auch auf mit sich aber wenn noch".split()
    german = [" ".join(random.choice(words, 30)) for _ in range(100)]
    with pytest.warns(TopicWarning, match="merely the German documents"):
        fit_topics(PROSE + german, k=4, language=language)


def test_each_left_out_word_has_its_cause():
    texts = [f"{text} regards" for text in PROSE] + ["zebra rocket"]
    model = fit_topics(texts, k=3, drop_words=["loans"], stop_words=["orbit", "it"])
    causes = {"the": "stop word", "loan": "request", "orbit": "request", "zebra": "too rare"}
    for word, cause in (causes | {"regards": "too common"}).items():
        with pytest.raises(InputError, match=cause):
            model.topics_of_words([word])
    assert "max_df" in model.dropped_words["regards"] and "zebra" not in model.dropped_words
    assert not model.dropped_words.keys() & set(model.vocabulary)


def test_a_common_word_stays_if_it_tells_topics_apart():
    texts = ["obama. " * (n % 3 > 0) + f"{text} regards" for n, text in enumerate(PROSE)]
    for documents in (texts, [text.lower().replace(".", "").split() for text in texts]):
        assert {"obama", "regards"} & set(
            learn_reader(documents, stop_words="auto").vocabulary
        ) == {"obama"}
    assert "obama" not in learn_reader(texts, max_df=0.4).vocabulary


def test_stop_words_tells_languages_files_and_words_apart(tmp_path, monkeypatch):
    with pytest.warns(TopicWarning, match="not Italian"):
        assert "and" in learn_reader(PROSE, stop_words="it", max_df=1.0).vocabulary
    monkeypatch.chdir(tmp_path)
    (tmp_path / "en_stop").write_text("rocket")
    assert {"rocket", "orbit"} & set(learn_reader(PROSE, stop_words="en_stop").vocabulary) == {
        "orbit"
    }
    for wrong in ("germen", ["missing.txt"], "de_stop"):
        with pytest.raises(InputError, match="not a known language"):
            learn_reader(PROSE, stop_words=wrong)


@pytest.mark.parametrize("words", [["it"], ("de", "en"), {"french"}, ["none", "rocket"], ["data"]])
def test_a_python_list_of_stop_words_is_words(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").write_text("orbit")
    texts = [f"{text} {' '.join(words)}" for text in PROSE]
    found = set(learn_reader(texts, stop_words=words, max_df=1.0, phrases="none").vocabulary)
    assert found & {"and", "orbit", *words} == {"orbit"}


@pytest.mark.parametrize("flags", [["--stop-words", "it"], ["--config", "job.toml"]])
def test_a_flag_or_a_config_file_names_a_language(flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.toml").write_text('stop_words = ["it"]')
    (tmp_path / "in.txt").write_text("\n".join(PROSE))
    assert main(["fit", "in.txt", "-k", "3", "--output", "model", *flags]) == 0
    assert TopicModel.load("model").dropped_words["della"] == "a stop word"


def test_the_settings_hold_what_was_used_and_can_be_replayed(model):
    settings = json.loads(json.dumps(model.settings))
    unused = ["encoder", "seed_words", "encoder_rows"]
    assert [name for name, value in settings.items() if value is None] == unused
    assert (settings["language"], settings["min_df"]) == (["en"], 4)
    assert fit_topics(PROSE, **settings).vocabulary == model.vocabulary


def test_names_are_short_distinct_and_can_come_from_a_function(model):
    many = fit_topics(PROSE, k=12)
    assert len(set(many.topic_names)) == 12
    for name, words in zip(many.topic_names, many.top_words(30), strict=True):
        first, *further = name.split(", ")
        is_phrase = sum(first.lower() in text.lower() for text in PROSE) >= 5
        assert len(name) < 60 and (first in words or is_phrase) and set(further) <= set(words)
    asked = []
    named = model.name_topics(lambda *given: asked.append(given) or f"Topic {len(asked)}", PROSE)
    assert named.topic_names == ["Topic 1", "Topic 2", "Topic 3"] != model.topic_names
    for words, passages in asked:
        assert passages and all(any(word in text for word in words) for text in passages)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "臺灣經濟發展依靠半導體產業，這個對我們",
            {"臺灣", "經濟", "發展", "依靠", "半導體", "產業"},
        ),
        ("정부는 경제를 살리고 정부가 경제의 성장을", {"정부", "경제", "살리다", "성장"}),
        ("รัฐบาลและสำนักงานของโรงเรียน", {"รัฐบาล", "สำนักงาน", "โรงเรียน"}),
    ],
)
def test_segmenters(text, expected):
    assert set(learn_reader([text]).vocabulary) == expected


def test_printed_terms_can_be_told_apart(model):
    table, cells = (topics_text(model, form) for form in ("table", "csv"))
    assert ", Bank of England" in table or "Bank of England, " in table
    terms = [row["terms"].split() for row in csv.DictReader(cells.splitlines())]
    assert terms == [[term.replace(" ", "_") for term in top] for top in model.top_words()]
