"""Tokeniser 1, and what holds for every version."""

import re
import sys
import unicodedata
from collections import Counter
from dataclasses import replace

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.formats.first_tokenizer import FirstOrthography
from spark_anchor.formats.tokenizer import read_tokenizer, write_tokenizer
from spark_anchor.text import markup, segmenters
from spark_anchor.text.folding import fold
from spark_anchor.text.orthography import Orthography
from spark_anchor.text.reader import Reader
from spark_anchor.text.tokenizer import Tokenizer

VERSIONS = pytest.mark.parametrize("rules", [FirstOrthography(), Orthography()], ids=["1", "2"])
# Pieces of valid and of broken UTF-8, with the symbols that take a chunk to the slow rules.
FRAGMENTS = [
    *(part.encode() for part in ("aa", "I", "é", "中", "😀", " ", "\n", "'", "-", ".", "&amp;")),
    *(b"\x80", b"\xc3", b"\xcc", b"\xe4\xb8", b"\xed\xa0\x80", b"\xf0\x9f", b"\xff", b"\0"),
]


def first_version(*languages, stop_words=()):
    return Tokenizer(
        orthography=FirstOrthography(),
        from_text=False,
        languages=languages,
        segmenters=tuple(code for code in segmenters.SEGMENTED if code in languages),
        stop_words=stop_words,
    )


def counted(documents, *languages):
    bags = Reader(first_version(*languages)).read_bags(documents)
    words = bags.words.to_pylist()
    return [
        {words[at]: count for at, count in zip(row.indices, row.data, strict=True)}
        for row in bags.counts
    ]


def words(text, *languages):
    return counted(pa.array([text]), *languages)[0]


def slow_twin(text):
    """The rules for text without markup, elision or Chinese, a character at a time."""

    def in_word(letter):
        return letter == "'" or re.fullmatch("L.|M.|Nd", unicodedata.category(letter))

    spaced = "".join(letter if in_word(letter) else " " for letter in text.replace("’", "'"))
    found = Counter()
    for run in re.sub("''+", " ", fold(spaced)).split():
        while run and (run[0] == "'" or unicodedata.category(run[0]).startswith("M")):
            run = run[1:]
        word = run.rstrip("'").removesuffix("'s")
        if 2 <= len(word) <= 64 and any(map(str.isalpha, word)):
            found[word] += 1
    return found


@given(
    st.lists(st.none() | st.text("abAB19 \n.,-_'’éÉe\u0301ßΣσЖभा٣—😀", max_size=90)),
    st.integers(0, 2),
)
def test_it_agrees_with_its_slow_twin(texts, skipped):
    sliced = pa.array(texts, pa.string())[skipped:]
    assert counted(sliced) == [slow_twin(text or "") for text in texts[skipped:]]


@given(st.lists(st.text(), max_size=4), st.sampled_from([(), ("tr",)]))
def test_no_string_breaks_it_and_composition_does_not_matter(texts, languages):
    found = counted(pa.array(texts, pa.string()), *languages)
    assert all(word == word.strip() and 0 < len(word) <= 64 for row in found for word in row)
    decomposed = [unicodedata.normalize("NFD", text) for text in texts]
    assert counted(pa.array(decomposed, pa.string()), *languages) == found


def test_more_distinct_words_than_the_first_hash_table_holds():
    many = [f"w{number:x}" + "long" * (number % 3) for number in range(200_000)]
    assert words(" ".join(many + many[:5])) == Counter(many + many[:5])


@VERSIONS
@given(
    st.lists(st.binary() | st.lists(st.sampled_from(FRAGMENTS)).map(b"".join), max_size=4),
    st.sampled_from([(), ("tr",)]),
)
def test_invalid_utf8_from_spark_gives_valid_words(rules, contents, languages):
    reader = Reader(Tokenizer(orthography=rules, languages=languages), ["sound"])
    texts = pa.array([content + b" sound" for content in contents], pa.binary()).view(pa.string())
    bags = reader.read_bags(texts)
    bags.words.validate(full=True)
    assert reader.count(texts).known.sum() == len(contents)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ΟΔΟΣ οδος", "οδος οδος"),
        ("ﬁne ＦＩＮＥ fi\xadne Apple™", "fine fine fine apple"),
        ("كِتَاب كتـــاب", "كتاب كتاب"),
        ("l'homme dell’arte John's o'clock", "homme arte john o'clock"),
        ("1984 b52 x " + "q" * 65, "b52"),
        ("see https://de.example.org/wiki/Köln?a=b&c=dd, www.example.com/page now", "see now"),
        ("ask first.last+tag@mail.example.co.uk or bit.ly/abc at Amazon.com", "ask or at amazon"),
        ('<p class="big one">caf&eacute;&nbsp;don&#39;t<br/>AT&amp;T</p>', "café don't at"),
        ("&lt;div id=main&gt;kept<!-- gone --><script>if (aa<bb) go()</script>", "kept"),
        ("WWW.EXAMPLE.NET \x1b[32mgreen", "green"),
        ("if xx <yy and zz> ww", "if xx yy and zz ww"),
    ],
)
def test_words(text, expected):
    assert words(text) == Counter(expected.split())
    among_others = counted(pa.array(["before"] * 3 + [text] + ["after"] * 3))
    assert among_others[2:5] == [{"before": 1}, words(text), {"after": 1}]


def test_turkish_has_two_letters_i():
    assert words("KIZ kız İZMİR İzmir'de", "tr") == {"kız": 2, "izmir": 2}


def test_token_lists_are_taken_as_given():
    assert counted(pa.array([["The", "a b", "The", None], None])) == [{"The": 2, "a b": 1}, {}]


def test_limits(monkeypatch):
    with pytest.raises(InputError, match="A token has 1,001 characters"):
        counted(pa.array([["a" * 1001]]))
    monkeypatch.setattr(markup, "DOCUMENT_BYTES", 10)
    with pytest.raises(InputError, match="A document has 11 bytes"):
        words("a" * 11)


def test_a_missing_segmenter_names_its_extra(monkeypatch):
    segmenters.load_segmenter.cache_clear()
    monkeypatch.setitem(sys.modules, "rjieba", None)
    with pytest.raises(InputError, match=r"pip install .\.\[chinese\]"):
        words("北京", "zh")
    assert words("Beijing 北京") == {"beijing": 1, "北": 1, "京": 1}


@VERSIONS
def test_the_stored_form_keeps_the_rules_and_notices_another_dictionary(rules):
    original = replace(first_version("zh", "en", stop_words=("的",)), orthography=rules)
    assert read_tokenizer(write_tokenizer(original)) == original
    with pytest.warns(TopicWarning, match="rjieba 0.0"):
        read_tokenizer(write_tokenizer(original) | {"segmenters": {"zh": "rjieba 0.0"}})
