"""A repeated passage is kept if it says what its documents are about, and else left out."""

import numpy as np
import pytest

from spark_anchor import fit_topics
from tests.text.prose import prose

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")
PROSE = prose(990)
FAULT = (
    "Gateway timeout while contacting upstream ledger service please retry later or call support"
)
NOTICE = "The upstream ledger service is currently busy so your request was placed in a queue"
FOOTER = "This message is confidential and intended for its recipient, so delete each stray copy"
COMPLAINTS = "login portal morning urgent stuck frozen screen browser blocked spinning reload"


def write_tickets(count, layout, message):
    random = np.random.default_rng(0)
    sentences = (" ".join(random.choice(COMPLAINTS.split(), 5)) for _ in range(2 * count))
    return [layout.format(next(sentences), message, next(sentences)) for _ in range(count)]


def shows(model, word):
    return word in " ".join(np.ravel(model.top_words(15))).lower()


@pytest.fixture(scope="module")
def before():
    return fit_topics(prose(seed=1), k=3)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ('{}. It says "{}". {}', NOTICE),
        ("{}: {}", NOTICE),
        ("{} and {} so {}", NOTICE),
        ("{}\n{}", FAULT),
    ],
)
def test_an_outage_gets_a_topic_in_a_fit_and_in_an_update(before, layout, message):
    tickets = write_tickets(600, layout, message)
    assert shows(fit_topics(PROSE + tickets, k=4), "ledger")
    assert shows(before.update(PROSE[:300] + tickets), "ledger")
    few = fit_topics(PROSE + tickets[:12], k=3)
    assert "ledger" in " ".join(few.vocabulary)


@pytest.mark.parametrize("percent", [2, 30, 100])
@pytest.mark.parametrize("gap", [" ", "\n\n"])
def test_a_footer_gives_no_term_in_a_fit_or_in_an_update(before, percent, gap):
    texts = [text + (gap + FOOTER) * (row % 100 < percent) for row, text in enumerate(PROSE)]
    for model in (fit_topics(texts, k=3), before.update(texts)):
        assert "stray" not in " ".join(model.vocabulary)


def test_a_kept_word_is_counted_inside_a_footer():
    texts = [text + f"\n{FOOTER}" * (row % 10 < 3) for row, text in enumerate(PROSE)]
    vocabulary = fit_topics(texts, k=3, keep_words=["recipient"]).vocabulary
    assert "recipient" in vocabulary and "stray" not in vocabulary


def test_the_value_beside_a_template_is_kept():
    template = "Thank you for filling in the form of our help desk. The product that you chose is:"
    products = "Printer", "Laptop", "Payroll"
    texts = [f"{template} {products[row % 3]}. {text}" for row, text in enumerate(PROSE)]
    terms = " ".join(fit_topics(texts, k=3).vocabulary)
    assert all(product in terms for product in products) and "desk" not in terms
