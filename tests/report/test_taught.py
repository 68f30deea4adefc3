"""The page shows categories with their accuracy, junk flags, and each language's words."""

from dataclasses import replace

import pandas as pd
import pytest

from spark_anchor import fit_topics, report_topics
from spark_anchor.topics.junk import Junk
from tests.report.pages import VIEW, listed, widths
from tests.train.teaching.desk import SUBJECTS, encode, write

pytestmark = pytest.mark.slow

TEAMS = "<b>Cards</b>", "=Loans", "Fees"  # The fourth subject has no team.
FRAMES = "the {} of this is with {} and that", "der {} und die ist nicht mit {} das"
REASON = "Its words are <i>everyday</i> ones."


@pytest.fixture(scope="module")
def texts_and_tags():
    texts, wordings = write(range(8), 2400)
    framed = [
        FRAMES[wording % 2].format(*text.split(" ", 1))
        for text, wording in zip(texts, wordings, strict=True)
    ]
    tags = [(*TEAMS, None)[wording // 2] for wording in wordings[:240]]
    return framed, tags + [None] * (len(texts) - len(tags))


@pytest.fixture(scope="module")
def model(texts_and_tags):
    texts, tags = texts_and_tags
    model = fit_topics(texts, k=4, encoder=encode, categories=tags, language=["en", "de"])
    free = int(model.topic_ids[model.topic_categories.index(None)])
    return replace(model, topics=replace(model.topics, junk={free: Junk("filler", REASON)}))


@pytest.fixture(scope="module")
def path(model, texts_and_tags, tmp_path_factory):
    path = tmp_path_factory.mktemp("taught") / "report.html"
    report_topics(model, texts_and_tags[0]).save(path)
    return path


@widths
def test_categories_show_with_their_accuracy(opened, path, model, width, downloaded):
    scores = model.summary["categories"]
    page = opened(path, width, address="#categories")
    assert f"{scores['accuracy']:.1%} of {scores['tagged_rows']}" in page.inner_text("#accuracy")
    *names, last = page.locator("#categories h2 bdi").all_inner_texts()
    assert set(names) == set(TEAMS) and last == "(no category)"
    table = pd.read_csv(downloaded(page, f"{VIEW} >> text=Download CSV"), index_col="category")
    recalls = {score["category"]: score["recall"] for score in scores["by_category"]}
    assert table.recall["'=Loans"] == recalls["=Loans"]
    assert table.prevalence.sum() == pytest.approx(1, abs=0.01)
    page.click(f"#categories [data-topic='{model.topic_categories.index(TEAMS[0])}'] button")
    assert page.inner_text("#category").startswith(f"Category: {TEAMS[0]}. The model finds")


@widths
def test_junk_is_flagged_with_its_reason(opened, path, model, width):
    page = opened(path, width)
    assert page.locator("tbody .junk").all_inner_texts() == ["junk: filler"]
    page.fill("#search", "junk")
    assert listed(page) == [model.topic_categories.index(None)]
    page.click("tbody tr")
    assert page.inner_text("#junk").endswith(REASON)


@widths
def test_a_topic_can_be_read_in_each_language(opened, path, model, width):
    topic = model.topic_categories.index(TEAMS[0])
    page = opened(path, width, address=f"#topic-{topic}?words=1")
    for wording, name in enumerate(["English", "German"]):
        page.select_option("#language", label=name)
        words = page.locator("#words bdi").all_inner_texts()[:5]
        assert words == model.top_words(5, rank="probability", language=name)[topic]
        assert set(words) <= set(SUBJECTS.words(wording))
    page.reload()
    assert page.input_value("#language") == "de"
