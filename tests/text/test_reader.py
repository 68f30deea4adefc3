"""The quick way to read a few texts, against the tokeniser's own."""

from functools import cache

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_anchor import InputError, fit_topics
from spark_anchor.text.few import FewTexts
from spark_anchor.text.few import are_few
from spark_anchor.text.tokenizer import Tokenizer
from tests.text.prose import prose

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
texts = st.lists(
    st.tuples(st.sampled_from(PARTS) | st.text(max_size=4), st.sampled_from([" ", " ", ", ", ""]))
).map(lambda pairs: "".join(map("".join, pairs)))


@cache
def model(kind="plain"):
    return fit_topics(TEXTS, k=3, **OPTIONS[kind])


@pytest.mark.parametrize("kind", [*OPTIONS, "first version", "first version, Turkish"])
def test_terms_are_the_tokenisers(kind):
    first = Tokenizer(("the", "don't"), ("tr",) * ("Turkish" in kind))
    tokenizer = model(kind)._tokenizer if kind in OPTIONS else first
    read = FewTexts(tokenizer)

    @settings(max_examples=150)
    @given(texts, st.sampled_from(["", f" {FOOTER}"]))
    def check(text, ending):
        bags = tokenizer(pa.array([text + ending], pa.large_string()))
        found = zip(bags.words.to_pylist(), bags.counts.toarray()[0], strict=True)
        assert +read(text + ending) == {term: count for term, count in found if count}

    check()


def test_a_few_texts_get_the_answers_of_a_batch_whatever_was_asked_before():
    few, edited = [*TEXTS[:5], "", "unheard"], model().drop_topics([2])
    assert are_few(few) and model()._tokenizer.terms.boilerplate
    for each in model(), edited:
        for options in {}, {"top_shares": 1}, {"alpha": 3}, {"inference": "assign"}, {}:
            assert each.infer(few, **options) == each.infer(pd.Series(few), **options)
    with pytest.raises(InputError, match="no option 'alfa'"):
        model().infer(few, alfa=1)
    assert model().infer(["half \ud83d rocket"])["knownTokens"].to_pylist() == [1]
