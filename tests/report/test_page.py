"""Odd models and hostile text, in a browser."""

from dataclasses import replace

import pytest

from spark_anchor import TopicModel, report_topics

HOSTILE = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(2)>",
    "<a href='x.html'>a</a><b>b</b>",
    "<!--<script> $title ${data} &amp;",
    '" onmouseover="alert(3) %{x} \\',
]


def visit_every_view(page):
    for tab in page.get_by_role("tab").all():
        tab.click()
        yield tab.inner_text()


def test_markup_stays_text_wherever_it_comes_from(opened, tmp_path):
    words = [*HOSTILE, "sea", "ship", "port", "sail"]
    model = TopicModel.from_topics([[5] * 5 + [0] * 4, [0] * 5 + [1] * 4], words)
    model = model.rename_topics({1: HOSTILE[2]})
    topics = replace(model.topics, anchors=HOSTILE[:2])
    model = replace(model, topics=topics, summary={"warnings": HOSTILE})
    table = {
        "text": [f"sea ship port {markup} sail" for markup in HOSTILE],
        "id": HOSTILE[::-1],
        HOSTILE[1]: HOSTILE,
        "year": [2001, 2002, 2003, 2004, HOSTILE[0]],
    }
    with pytest.warns(match="unreadable|does not know"):
        report = report_topics(
            model, table, time_col="year", group_col=HOSTILE[1], title=HOSTILE[0]
        )
    report.save(tmp_path / "report.html")
    page = opened(tmp_path / "report.html")
    assert page.title() == page.inner_text("h1") == HOSTILE[0]
    assert page.inner_text("#topic h2") == HOSTILE[2]
    typical = report.typical_documents.iloc[0]
    assert page.inner_text("article .text") == typical.text and typical.text in table["text"]
    assert typical.id in page.inner_text("article .line")
    assert set(page.locator("#groups bdi").all_inner_texts()) == set(HOSTILE)
    page.click("tr[data-topic='0']")
    assert page.locator("#words bdi").all_inner_texts() == HOSTILE

    page.fill("#search", "<img")
    assert page.text_content("tbody mark") == HOSTILE[1]
    page.fill("#search", "")
    for view in visit_every_view(page):
        if view == "Map":
            assert HOSTILE[2][:15] in "".join(page.locator("#map text").all_text_contents())
        if view == "By group":
            (strip := page.locator(".matrix canvas").last).hover(position={"x": 5, "y": 5})
            assert any(markup in strip.get_attribute("title") for markup in HOSTILE)
        assert page.locator("main :is(img, a, b, script, [onmouseover])").count() == 0
    page.click("#technical summary")
    assert page.locator("#messages .note").all_inner_texts()[:5] == HOSTILE


def test_one_topic_with_no_documents_works_in_a_notebooks_frame(opened, tmp_path):
    report = report_topics(TopicModel.from_topics([[2, 1]], ["sea", "ship"]))
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{report._repr_html_()}", "utf-8")
    frame = opened(tmp_path / "notebook.html").frames[1]
    assert frame.locator("#words bdi").all_inner_texts() == ["sea", "ship"]
    assert list(visit_every_view(frame)) == ["Topics", "Map", "Edits", "About"]
