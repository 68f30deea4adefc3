"""A report that has something for every tab, and ways to read its page."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from spark_anchor import TopicModel, report_topics

K, OWN, DOCUMENTS = 120, 6, 12_000
WAR, SEA, FORMULA, BURST, HOLIDAY, TAIL, BUSH = 3, 5, 7, 10, 11, 12, 14
PUNCTUATED = "rec.sport.hockey", "rec.sport.baseball", "rec.autos"  # the last three groups
HOCKEY = 15  # the topic of the first of those
VIEW = "#view > :not([hidden])"
widths = pytest.mark.parametrize("width", [1280, 390])


def make_model():
    """Each topic has words of its own, and one that it shares with its family of six."""
    words = [f"w{topic}x{n}" for topic in range(K) for n in range(OWN)]
    words[WAR * OWN : WAR * OWN + 2] = "World War", "war"
    words[SEA * OWN : SEA * OWN + 2] = "ship", "world"
    words[BUSH * OWN] = "George W. Bush"
    words[(BUSH + 2) * OWN : (BUSH + 2) * OWN + 3] = "George", "bush", "W"
    weights = np.hstack(
        [np.kron(np.eye(K), np.arange(OWN, 0, -1)), np.eye(K // 6).repeat(6, 0) * 9]
    )
    model = TopicModel.from_topics(weights, words + [f"family{n}" for n in range(K // 6)], 0.02)
    return model.rename_topics({FORMULA: '=1+1 "é"'})


def make_report(model):
    """BURST has a week of its own. HOLIDAY fills a thin week, and TAIL the partial last one."""
    random = np.random.default_rng(0)
    days = random.integers(7 * 12 + 5, size=DOCUMENTS)
    days[(days // 7 == 6) & (random.random(DOCUMENTS) < 0.8)] -= 7
    groups = random.integers(30, size=DOCUMENTS)
    topics = random.integers(K, size=DOCUMENTS)
    causes = {BURST: days // 7 == 3, HOLIDAY: days // 7 == 6, TAIL: days >= 84, SEA: groups == 0}
    causes[HOCKEY] = groups == 27
    for topic, rows in causes.items():
        topics[rows & (random.random(DOCUMENTS) < 0.3)] = topic
    tokens = 6 * model.topic_word[topics] + 3 * model.topic_word[(topics + K // 2) % K]
    names = np.array(["Grace Lane", *(f"Shop {n}" for n in range(1, 27)), *PUNCTUATED])
    earlier = model.topic_word[:-1].copy()
    earlier[20, 20 * OWN : 20 * OWN + 4] = 0
    earlier[0] = np.arange(earlier.shape[1]) == earlier.shape[1] - 9
    alpha = np.where(np.arange(K - 1) == 30, 0.01, 0.02)
    stability = {"stability": np.linspace(1, 0.5, K).tolist()}
    model.summary.update(stability, warnings=["Near-duplicate topics: 1 and 2. Try a smaller `k`."])
    return report_topics(
        model,
        sp.csr_matrix(random.poisson(tokens)),
        time_col=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
        time_unit="week",
        group_col=names[groups],
        earlier=TopicModel.from_topics(earlier, model.vocabulary, alpha),
    )


def listed(page):
    rows = "#view > :not([hidden]) [data-topic]"
    return page.eval_on_selector_all(rows, "rows => rows.map(row => +row.dataset.topic)")


def shown(page):
    """The number of the topic that can be seen, if there is one."""
    facts = page.locator("#topic h2 + .note")
    return int(facts.inner_text().split()[1]) if facts.is_visible() else None


def box(page, selector):
    return page.eval_on_selector(selector, "node => node.getBoundingClientRect().toJSON()")


def back(page):
    page.evaluate("new Promise(done => (onpopstate = () => setTimeout(done), history.back()))")
