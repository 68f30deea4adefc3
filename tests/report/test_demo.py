"""The demo, from its command to its page in a browser."""

import json
import re

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from spark_anchor import TopicModel
from spark_anchor.cli import demo

pytestmark = [pytest.mark.spark, pytest.mark.slow]


@pytest.fixture(scope="module")
def model(demo_run):
    return TopicModel.load(demo_run[0] / "model")


@pytest.fixture(scope="module")
def data(demo_run):
    page = (demo_run[0] / "report.html").read_text(encoding="utf-8")
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def topic_of(model, word):
    return model.topics_of_words(word)["topTopic"][0].as_py()


def listed(page):
    return page.eval_on_selector_all("tbody tr", "rows => rows.map(row => +row.dataset.topic)")


def test_the_demo_in_its_own_process_is_quiet_and_readable(demo_run):
    folder, done = demo_run
    assert "WARN" not in done.stderr and "American Presidency Project" in done.stderr
    assert "demo-output/report.html" in done.stderr
    topics = [set(re.split("[ ,]+", line.lower())) for line in done.stdout.splitlines()[1:]]
    assert len(topics) == demo.TOPICS
    assert any({"health", "care"} <= words for words in topics)
    assert any({"navy", "naval"} <= words for words in topics)
    assert len(pq.read_table(folder / "mixtures.parquet")) == len(demo.paragraphs())


def test_shares_by_year_are_those_of_compare(model, data):
    wanted = model.compare(demo.paragraphs(), over="year").query("topic == 3")
    shown = pd.Series(data["time"]["shares"][3], data["time"]["labels"]) / 1e6
    np.testing.assert_allclose(shown[wanted.period], wanted.prevalence, atol=2e-6)


@pytest.mark.parametrize(
    ("word", "first", "last"),
    [
        ("militia", 1812, 1815),
        ("mexico", 1846, 1848),
        ("enemy", 1941, 1945),
        ("soviet", 1947, 1989),
    ],
)
def test_topics_about_wars_peak_during_them(model, data, word, first, last):
    shares = pd.Series(data["time"]["shares"][topic_of(model, word)], data["time"]["labels"])
    war = shares[str(first) : str(last)]
    assert war.max() >= shares.quantile(0.95)  # one topic may cover several wars
    assert war.mean() > 3 * shares.median()


def test_selecting_sliding_sorting_and_searching(demo_run, opened, model):
    page, navy = opened(demo_run[0] / "report.html"), topic_of(model, "navy")
    assert sorted(listed(page)) == list(range(demo.TOPICS))
    page.click(f"tr[data-topic='{navy}']")
    assert page.inner_text("#topic h2") == model.topic_names[navy]
    own_words = page.locator("article .word[style*='hue-0']").all_inner_texts()
    assert {"navy", "naval"} & set(map(str.lower, own_words))
    page.hover("#trend")
    assert "documents" in page.inner_text("#pointed")

    seen = set()
    for weight in (0, 0.3, 1):
        page.fill("#relevance", str(weight))
        words = page.locator("#words bdi").all_inner_texts()
        assert words == model.top_words(14, rank="relevance", weight=weight)[navy]
        seen.add(tuple(words))
    assert len(seen) == 3

    page.click("th.coherence button")
    cells = page.locator("td.coherence").all_text_contents()
    scores = [float(text.replace("−", "-")) for text in cells]
    assert scores == sorted(scores, reverse=True)

    page.fill("#search", "Battleships")  # which is among no topic's first words
    assert navy in listed(page) and len(listed(page)) < 5
    assert page.text_content(f"tr[data-topic='{navy}'] mark").startswith("battleship")
    page.fill("#search", "zzzz")
    assert listed(page) == [] and "No topic" in page.inner_text("#found")

    page.fill("#search", "")
    page.click("role=tab[name='Map']")
    other = topic_of(model, "tariff")
    page.click(f"#map circle[data-id='{other}']")
    page.wait_for_selector(f"#topic h2:text-is('{model.topic_names[other]}')")
    page.mouse.move(200, 300)
    page.mouse.down()
    page.mouse.move(500, 600, steps=2)
    page.mouse.up()
    page.click("text=Show all")  # which only a zoom brings up
    page.click("role=tab[name='By group']")
    assert page.locator(".named bdi").first.inner_text() == "George Washington"
    page.click(".row:nth-child(3) canvas")
    page.wait_for_selector(".row:nth-child(3).selected")


def test_a_phone_and_a_keyboard_reach_everything(demo_run, opened, model):
    page = opened(demo_run[0] / "report.html", width=375, height=700)
    press, order = page.keyboard.press, listed(page)
    press("/")
    page.keyboard.type("navy")
    press("Enter")
    press("Enter")
    assert page.inner_text("#topic h2") == model.topic_names[topic_of(model, "navy")]
    assert not page.is_visible("#table")
    assert page.eval_on_selector("#topic", "topic => topic.scrollWidth") <= 375
    before = page.inner_text("#words")
    for _ in range(20):
        if page.evaluate("document.activeElement.id") != "relevance":
            press("Tab")
    press("Home")
    assert page.inner_text("#words") != before

    page.go_back()
    page.wait_for_selector("#table")
    for key in ("/", "Backspace", "Enter", "Home", "ArrowDown", "j"):
        press(key)
    assert page.get_attribute("tr.selected", "data-topic") == str(order[2])
    press("/")
    press("Shift+Tab")
    for title in ("Tree", "Map", "Over time", "By group", "Edits", "About"):
        press("ArrowRight")
        assert page.inner_text("[aria-selected=true]") == title
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.click("#paper summary")
    assert f"{model.summary['tokens']:,}" in page.inner_text(".about")
