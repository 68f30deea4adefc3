"""What the page promises of an edit is what the model gets."""

import json

import pytest

from spark_anchor import InputError
from tests.report.pages import FORMULA, SEA, WAR, listed, widths

slow = pytest.mark.slow


def open_form(page, path, topic):
    page.goto(f"{path.as_uri()}#topic-{topic}")
    if not page.is_visible("#name"):
        page.click("#pending")
    page.wait_for_selector("#name")


def download_edits(page, path, downloaded):
    page.goto(f"{path.as_uri()}#edits")
    return downloaded(page, "text=Download edits.json")


def write_edits(folder, *entries):
    path = folder / "edits.json"
    path.write_text(json.dumps({"format": "spark-anchor edits", "topics": entries}))
    return path


@slow
@widths
def test_two_tabs_keep_each_others_edits(opened, path, width, downloaded):
    first = opened(path, width)
    second = opened(path, width, beside=first)
    open_form(first, path, WAR)
    open_form(second, path, SEA)
    first.fill("#name", "Conflict")
    second.fill("#name", "Shipping")
    second.wait_for_selector("text=Edits (2)", state="attached")
    open_form(second, path, WAR)
    second.select_option("#fate", "4")
    first.wait_for_selector("#pending:has-text('merge into 4')")
    entries = json.loads(download_edits(first, path, downloaded).read_text())["topics"]
    found = {entry["topicId"]: (entry.get("name"), entry.get("mergeInto")) for entry in entries}
    assert found == {WAR: ("Conflict", 4), 4: (None, None), SEA: ("Shipping", None)}
    first.fill("#search", "shipping")
    assert listed(first) == [SEA]


@slow
@widths
def test_a_typed_name_survives_a_merge(opened, path, width, downloaded, planted_model):
    page = opened(path, width)
    open_form(page, path, WAR)
    page.fill("#name", "Conflict")
    page.select_option("#fate", str(FORMULA))  # which has a name in the model
    assert "name the merged topic “Conflict”" in page.inner_text("#pending")
    open_form(page, path, FORMULA)
    page.fill("#name", "Another")
    assert "two new names" in page.inner_text("#refusal")
    edited = planted_model.apply_edits(download_edits(page, path, downloaded))
    assert edited.topic_names[list(edited.topic_ids).index(FORMULA)] == "Conflict"


@slow
@widths
def test_a_merge_into_a_dropped_topic_is_refused_in_either_order(opened, path, width):
    page = opened(path, width)
    for topic, fate, is_refused in (20, "drop", 0), (21, "20", 1), (22, "23", 0), (23, "drop", 1):
        open_form(page, path, topic)
        page.select_option("#fate", fate)
        assert page.input_value("#fate") == ("keep" if is_refused else fate)
        assert ("dropped with it" in page.inner_text("#refusal")) == is_refused


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([{"topicId": 1, "mergeInto": 2}, {"topicId": 2, "drop": True}], "which is dropped"),
        (
            [{"topicId": 1, "mergeInto": 2, "name": "A"}, {"topicId": 2, "name": "B"}],
            "two new names, 'A' and 'B'",
        ),
    ],
)
def test_a_file_whose_edits_conflict_is_refused(planted_model, tmp_path, entries, message):
    with pytest.raises(InputError, match=message):
        planted_model.apply_edits(write_edits(tmp_path, *entries))
