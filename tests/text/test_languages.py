import pytest

from spark_anchor.corpus import frequencies
from spark_anchor.corpus.counting import count_documents
from spark_anchor.corpus.counts import Part
from spark_anchor.corpus.documents import Documents, as_documents
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.settings.fitting import SketchSettings
from spark_anchor.spark.dataset import SparkDataset
from spark_anchor.text.languages import NAMES, load_function_words

TEXTS = {
    "en": "The dog sleeps in the garden, and it does not come when we call from the house.",
    "de": "Der Hund schläft im Garten, und er kommt nicht, wenn wir ihn aus dem Haus rufen.",
    "fr": "Le chien dort dans le jardin, et il ne vient pas quand nous l'appelons de la maison.",
    "es": "El perro duerme en el jardín, y no viene cuando lo llamamos desde la casa con ellos.",
    "pt": "O cão dorme no jardim, e ele não vem quando nós o chamamos da casa com eles.",
    "ru": "Собака спит в саду, и она не приходит, когда мы зовём её из дома, но это ничего.",
    "zh": "我们的小狗在花园里睡觉，因为今天的天气非常暖和。",
    "ja": "私たちの犬は庭で寝ています。今日は天気がとても良いからです。",
}
SUBJECTS = ["garden", "Garten", "jardin", "jardín", "jardim", "саду", "小狗", "天気"]


def count(documents, vocabulary=None, **options):
    settings = SketchSettings(keep_duplicates=True, **options)
    with count_documents(as_documents(documents, vocabulary), settings) as (found, corpus):
        return found, corpus.collect(Part(0, 1))


def lexicon(documents, vocabulary=None, **options):
    return count(documents, vocabulary, **options)[0]


def learn_reader(documents, vocabulary=None, **options):
    return lexicon(documents, vocabulary, **options).reader


def assert_same_lexicon(one, other):
    assert vars(one) | {"reader": None} == vars(other) | {"reader": None}
    assert one.reader.tokenizer == other.reader.tokenizer
    assert one.reader.vocabulary == other.reader.vocabulary


@pytest.mark.parametrize(("code", "subject"), list(zip(TEXTS, SUBJECTS, strict=True)))
def test_the_language_is_detected_and_its_function_words_go(code, subject):
    found = learn_reader([TEXTS[code]] * 3)
    assert found.tokenizer.languages == (code,)
    assert subject in found.vocabulary and not load_function_words(code) & set(found.vocabulary)
    named = lexicon([TEXTS[code]] * 3, language=NAMES[code].title())
    assert_same_lexicon(named, lexicon([TEXTS[code]] * 3))


def test_a_second_language_counts_only_if_many_of_its_words_occur():
    english = [f"{TEXTS['en']} {n}" for n in range(100)]
    assert learn_reader([*english, "Die Hard, das Boot und der Film"]).tokenizer.languages == (
        "en",
    )
    german = " ".join(sorted(load_function_words("de"))[::12])
    assert learn_reader(english + [f"{german} {n}" for n in range(5)]).tokenizer.languages == (
        "en",
        "de",
    )


def test_every_language_has_a_list():
    assert all(map(load_function_words, NAMES))


def test_stop_words_can_be_replaced_or_added_to(tmp_path):
    (tmp_path / "mine.txt").write_text("# pets\nHund, Katze\n", encoding="utf-16")
    mine, texts = str(tmp_path / "mine.txt"), [TEXTS["de"]]
    assert {"und", "Hund"} & set(learn_reader(texts, stop_words=["none", mine]).vocabulary) == {
        "und"
    }
    assert not {"und", "Hund"} & set(learn_reader(texts, stop_words=mine).vocabulary)
    assert {"und", "Hund"} <= set(learn_reader(texts, stop_words="none").vocabulary)
    with pytest.raises(InputError, match="Did you mean 'german'"):
        learn_reader(texts, language="germen")


def test_tokens_keep_their_function_words_unless_asked():
    tokens = [TEXTS["de"].split()]
    assert "und" in learn_reader(tokens).vocabulary
    assert "und" not in learn_reader(tokens, stop_words="auto").vocabulary


def test_a_given_vocabulary_is_counted_as_inference_will_count_it():
    _, counts = count([TEXTS["en"] * 2], ["the", "dog"])
    assert counts.toarray().tolist() == [[0, 2]]


def test_a_script_with_no_segmenter_is_warned_of():
    with pytest.warns(TopicWarning, match="token lists"):
        learn_reader(["ໝານອນຢູ່ໃນສວນ"])


def test_spark_agrees_whatever_the_order(spark, monkeypatch):
    monkeypatch.setattr(frequencies, "DRIVER_ROWS", 0)  # as for a corpus of millions of words
    texts = [TEXTS["zh"], TEXTS["zh"][:12], "花园里有很多漂亮的花 roses", None] * 2
    frame = spark.createDataFrame([(text,) for text in reversed(texts)], "text string")
    found, counts = count(Documents(SparkDataset(frame.repartition(3)), "text"))
    expected, local_counts = count(texts)
    assert_same_lexicon(found, expected)
    assert counts.nnz and (counts != local_counts).nnz == 0
