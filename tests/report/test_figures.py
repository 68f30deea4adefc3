"""The page's figures agree with each other, with their drawings, and with `compare`."""

import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from spark_anchor import TopicModel, report_topics
from tests.report.pages import BURST, FORMULA, HOLIDAY, TAIL, VIEW, K, box, listed, shown, widths

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:There are few clusters")]

BLOG_TOPICS = 12
PARTISAN = 0  # The sides differ in this topic alone. Each blog also has tastes of its own.
BLOG_MODEL = TopicModel.from_topics(
    np.eye(BLOG_TOPICS).repeat(3, axis=1), [f"word{a}{b}" for a in "abcdefghijkl" for b in "xyz"]
)


def read_numbers(text):
    return [float(found) for found in re.findall(r"-?[\d.]+", text.replace("−", "-"))]


@pytest.fixture(scope="module")
def blogs():
    random = np.random.default_rng(3)
    tastes = random.dirichlet(np.full(BLOG_TOPICS, 8), size=16)
    tastes[8:] *= 0.85
    tastes[8:, PARTISAN] += 0.15
    rows = [
        {
            "text": " ".join(random.choice(BLOG_MODEL.vocabulary, 30, p=taste.repeat(3) / 3)),
            "blog": f"blog {blog}",
            "side": "Left" if blog < 8 else "Right",
        }
        for blog, taste in enumerate(tastes)
        for _ in range(20 + blog)
    ]
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def compared(blogs):
    table = BLOG_MODEL.compare(blogs, by="side", cluster="blog")
    return table[table.group == "Right"].set_index("topic")


@pytest.fixture(scope="module")
def blog_path(blogs, tmp_path_factory):
    path = tmp_path_factory.mktemp("blogs") / "report.html"
    report_topics(BLOG_MODEL, blogs, group_col="side", cluster_col="blog").save(path)
    return path


@widths
def test_two_sides_differ_where_compare_says_so(opened, blog_path, compared, width):
    starred = set(compared.index[compared.q < 0.05])
    assert PARTISAN in starred and len(starred) < BLOG_TOPICS
    page = opened(blog_path, width)
    for side, sign in ("Left", -1), ("Right", 1):
        page.select_option("#cell", label=side)
        bold = "rows => rows.map(row => +row.dataset.topic)"
        assert set(page.eval_on_selector_all("tbody tr:has(b)", bold)) == starred
        assert f"differ clearly in {len(starred)} of {BLOG_TOPICS}" in page.inner_text("#ranking")
        for topic, row in compared.iterrows():
            found = read_numbers(page.inner_text(f"[data-topic='{topic}'] .difference"))
            ends = sorted([sign * row.differenceLow, sign * row.differenceHigh])
            np.testing.assert_allclose(found, 100 * np.r_[sign * row.difference, ends], atol=0.051)
    assert box(page, "td.difference")["right"] <= width
    for topic, verdict in (
        (PARTISAN, "Clearly higher"),
        (compared.q.idxmax(), "No clear difference"),
    ):
        page.goto(f"{blog_path.as_uri()}#topic-{topic}")
        assert page.inner_text("#differences .verdict") == verdict


@widths
def test_whiskers_reach_their_ends(opened, tmp_path, width):
    groups = np.repeat(list("ABCDEF"), [12, 600, 600, 600, 600, 600])  # A's interval is wide.
    topics = np.arange(len(groups)) % BLOG_TOPICS
    counts = np.random.default_rng(0).poisson(60 * BLOG_MODEL.topic_word[topics])
    path = tmp_path / "page.html"
    report_topics(BLOG_MODEL, sp.csr_matrix(counts), group_col=groups).save(path)
    page = opened(path, width, address="#topic-0")
    page.click("text=All groups")
    page.wait_for_selector("details[open] .whisker")
    for rows in "#groups li", "details[open] li":
        drawn = page.eval_on_selector_all(
            rows,
            """rows => rows.map(row => [
                row.lastChild.textContent,
                row.querySelector(".whisker").getBoundingClientRect().right
                    - row.querySelector(".range").getBoundingClientRect().left,
            ])""",
        )
        highs = np.array([read_numbers(text)[-1] for text, _ in drawn])
        lengths = np.array([length for _, length in drawn])
        np.testing.assert_allclose(lengths / lengths.max(), highs / highs.max(), atol=0.04)


@widths
def test_a_partial_week_is_drawn_at_its_height_and_called_uncertain(opened, path, width):
    page = opened(path, width, address=f"#topic-{TAIL}")
    sentence = page.inner_text("#peak")
    assert "the week of 2024-03-25" in sentence and "uncertain" in sentence
    ticks = page.eval_on_selector_all(
        "#trend text.share",
        "ticks => ticks.map(tick => [tick.getAttribute('y') - 4, parseFloat(tick.textContent)])",
    )
    last_height = float(page.get_attribute("#trend .curve.thin", "d").split("V")[-1].split("H")[0])
    drawn = np.polyval(np.polyfit(*zip(*ticks, strict=True), 1), last_height)
    assert drawn > 20 and drawn == pytest.approx(read_numbers(sentence)[-1], abs=0.6)


@widths
def test_the_heat_map_is_coloured_only_where_the_panel_names_a_peak(opened, path, width):
    page = opened(path, width, 3200, "#time")
    rows = page.eval_on_selector_all(
        ".row",
        """rows => rows.map(row => {
            const strip = row.querySelector("canvas");
            const pixels = strip.getContext("2d").getImageData(0, 0, strip.width, 1).data;
            const colours = [...new Set(new Uint32Array(pixels.buffer))];
            return [+row.dataset.topic, colours, strip.getAttribute("aria-label")];
        })""",
    )
    colours = {topic: set(own) for topic, own, _ in rows}
    peaks = {topic: peak for topic, _, peak in rows}
    coloured = {topic for topic in range(K) if len(colours[topic]) > 1}
    assert coloured == {topic for topic in range(K) if peaks[topic] != "No clear peak"}
    assert {BURST, HOLIDAY, TAIL} <= coloured and len(coloured) < K / 3
    assert colours[TAIL] == colours[HOLIDAY] != colours[BURST]
    page.click(f".row[data-topic='{TAIL}'] button")
    assert page.inner_text("#peak") == peaks[TAIL]


@widths
def test_downloads_hold_the_pages_figures_and_typed_names(
    opened, blog_path, compared, downloaded, width
):
    page = opened(blog_path, width, address="#topic-2")
    page.click("#pending")
    page.fill("#name", "=Taxes, “old”")
    page.goto(f"{blog_path.as_uri()}#topics")
    for tab in "Topics", "Tree", "By group":
        page.click(f"role=tab[name='{tab}']")
        table = pd.read_csv(downloaded(page, f"{VIEW} >> text=Download CSV"), index_col="topic")
        assert set(table.name[[2]]) == {"'=Taxes, “old”"}
    assert table[["prevalence", "low", "high"]].min(axis=None) >= 0
    columns = ["prevalence", "low", "high", "difference", "differenceLow", "differenceHigh", "q"]
    right = table[table.label == "Right"].sort_index()
    np.testing.assert_allclose(right[columns], compared[columns], atol=2e-6)


@widths
def test_changes_opens_on_the_new_story_with_one_share(opened, path, width):
    page = opened(path, width)
    story = listed(page)[0]
    share = page.inner_text("#new .number")
    assert page.get_attribute("#new .selected", "data-topic") == str(story)
    assert shown(page) == (story if width > 900 else None)
    page.click("#new button")
    assert f"{share} prevalence" in page.inner_text("#topic h2 + .note")
    page.goto(f"{path.as_uri()}#topic-30")
    assert "%" not in page.inner_text("#topic > .note:has-text('Rising')")


@widths
def test_about_has_plain_words(opened, path, blog_path, width):
    for each in path, blog_path:
        page = opened(each, width, address=f"#about/topic-{FORMULA}")
        panel = page.inner_text("#topic")
        page.keyboard.press("Escape")
        about = page.inner_text(".about")
        assert re.findall(r"\s--?[a-z][a-z-]*|λ|[Ss]urest|Dirichlet", about + panel) == []
        assert "is called clear" in about and "toward Distinctive" in about


@widths
def test_a_period_of_a_few_documents_is_marked_above_the_scale(opened, tmp_path, width):
    years = np.r_[np.arange(600) % 3, 3] + 2001
    topics = np.r_[np.arange(600) // 3 % BLOG_TOPICS, 0]
    counts = np.random.default_rng(0).poisson(20 * BLOG_MODEL.topic_word[topics])
    report_topics(BLOG_MODEL, sp.csr_matrix(counts), time_col=years).save(tmp_path / "page.html")
    page = opened(tmp_path / "page.html", width, address="#topic-0")
    assert page.inner_text("#peak") == "No clear peak" and page.locator(".beyond").count() == 1
    assert "above the scale" in page.inner_text("#pointed")
