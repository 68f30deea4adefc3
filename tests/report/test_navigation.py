"""Searches, links, Back, the tree and the map lead where the reader expects."""

import pytest

from tests.report.pages import (
    BUSH,
    HOCKEY,
    SEA,
    VIEW,
    WAR,
    back,
    box,
    listed,
    shown,
    widths,
)

pytestmark = pytest.mark.slow


def get_scroll(page):
    return page.eval_on_selector(f"{VIEW} .scroller", "list => list.scrollTop")


def is_within(inner, outer):
    across = outer["left"] - 1 <= inner["left"] and inner["right"] <= outer["right"] + 1
    return across and outer["top"] - 1 <= inner["top"] and inner["bottom"] <= outer["bottom"] + 1


def zoom_in(page, times):
    for _ in range(times):
        page.click("[aria-label^='Zoom in']")


@widths
def test_punctuation_changes_no_search(opened, path, width):
    page = opened(path, width, address="#topics")
    wanted = {"George W Bush": BUSH, "george w. bush!": BUSH, "war?": WAR, "rec.sport": HOCKEY}
    for typed, topic in wanted.items():
        page.fill("#search", typed)
        assert listed(page)[:1] == [topic], typed
    assert set(page.locator("#found button").all_inner_texts()) == {
        "rec.sport.hockey",
        "rec.sport.baseball",
    }


@widths
def test_a_search_for_a_group_shows_that_groups_figures(opened, path, width):
    page = opened(path, width, address="#topics")
    page.select_option("#cell", label="rec.sport.hockey")
    figure = page.inner_text(f"[data-topic='{HOCKEY}'] .estimate")
    page.select_option("#cell", label="Shop 3")
    page.fill("#search", "rec.sport.hockey")
    assert page.inner_text(f"[data-topic='{HOCKEY}'] .estimate") == figure
    assert page.inner_text("#cell option:checked") == "rec.sport.hockey"
    page.fill("#search", "")
    assert page.inner_text("#cell option:checked") == "Shop 3"


@widths
@pytest.mark.parametrize("view", ["topics", "tree", "time"])
def test_back_returns_to_the_place_in_the_list(opened, path, width, view):
    page = opened(path, width, 500, f"#{view}")
    page.fill("#search", "w")
    page.click(f"{VIEW} [data-topic]", position={"x": 60, "y": 10})  # an earlier choice, at the top
    page.keyboard.press("Escape")
    page.eval_on_selector(f"{VIEW} .scroller", "list => list.scrollTop = 200")
    rows = listed(page)
    frame = box(page, f"{VIEW} .scroller")
    assert get_scroll(page) == 200
    last_in_sight = page.evaluate(
        """bottom => [...document.querySelectorAll("#view [data-topic]")]
            .findLast(row => row.getBoundingClientRect().bottom < bottom).dataset.topic""",
        frame["bottom"],
    )
    page.click(f"{VIEW} [data-topic='{last_in_sight}']", position={"x": 60, "y": 10})
    back(page)
    assert get_scroll(page) == 200 and listed(page)[:10] == rows[:10]


@widths
def test_a_zoomed_map_pans_and_follows_a_search(opened, path, width):
    page = opened(path, width, 700, "#map")
    zoom_in(page, 3)
    frame = box(page, "#map")
    before = box(page, "#map circle.own")
    x, y = before["x"] + before["width"] / 2, before["y"] + before["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y - 40, steps=3)
    page.mouse.up()
    after = box(page, "#map circle.own")
    assert (after["x"] - before["x"], after["y"] - before["y"]) == pytest.approx((60, -40), abs=1.5)
    assert "topic-" not in page.url  # A drag is no click.
    for typed, topics in ("ship", [SEA]), ("family9", range(54, 60)):
        page.fill("#search", typed)
        for topic in topics:
            circle = f"#map circle[data-id='{topic}']"
            assert page.locator(circle).count() and is_within(box(page, circle), frame)


def test_a_finger_pans_a_zoomed_map(opened, path):
    page = opened(path, 390, 700, "#map", has_touch=True, is_mobile=True)
    zoom_in(page, 2)
    before = box(page, "#map circle.own")
    session = page.context.new_cdp_session(page)
    for kind, x in ("Start", 100), ("Move", 130), ("Move", 150), ("Move", 170), ("End", None):
        points = [{"x": x, "y": 500}] if x else []
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    assert box(page, "#map circle.own")["x"] - before["x"] == pytest.approx(70, abs=1.5)


@widths
def test_a_link_keeps_the_slider_the_group_and_the_view(opened, path, width):
    sender = opened(path, width, address="#map")
    zoom_in(sender, 2)
    circles = sender.locator("#map circle").count()
    sender.click("role=tab[name='Topics']")
    sender.select_option("#cell", label="rec.sport.hockey")
    sender.click("th.name button")
    sender.fill("#search", "family2")
    sender.click(f"tr[data-topic='{HOCKEY}']")
    sender.fill("#relevance", "0.2")
    reader = opened(path, width, address="#" + sender.url.split("#")[1])
    assert shown(reader) == HOCKEY and reader.input_value("#relevance") == "0.2"
    assert reader.inner_text("#words") == sender.inner_text("#words")
    assert listed(reader) == listed(sender)
    reader.keyboard.press("Escape")
    assert reader.inner_text("#cell option:checked") == "rec.sport.hockey"
    assert reader.input_value("#search") == "family2"
    assert reader.is_visible("th.name[aria-sort=ascending]")
    reader.click("role=tab[name='Map']")
    assert reader.is_visible("text=Show all") and circles < 120


def test_a_damaged_link_opens_the_usual_page(opened, path):
    page = opened(path, address="#map?in=group:%zz&words=x&map=9_a&open=7.7&sort=-&language=xx")
    assert page.input_value("#relevance") == "0.6" and not page.is_visible("text=Show all")


@widths
def test_part_of_shows_its_branch_before_a_topic_is_chosen(opened, path, width):
    page = opened(path, 1280, 400, "#tree")
    page.set_viewport_size({"width": width, "height": 400})
    link = page.locator("#topic .note:has-text('Part of') button").last
    name = link.text_content()
    link.dispatch_event("click")  # On a phone the panel is hidden until a topic is chosen.
    assert page.inner_text(":focus bdi") == name
    assert page.get_attribute(":focus", "aria-expanded") == "true"
    assert is_within(box(page, ":focus + ul > li"), box(page, "#tree"))


@widths
def test_a_branch_at_the_fold_opens_into_sight(opened, path, width):
    page = opened(path, width, 400, "#tree")
    last = page.locator(".branch[aria-expanded]").last
    last.evaluate("branch => branch.scrollIntoView({block: 'end'})")
    last.click()
    for part in ":focus", ":focus + ul > li":
        assert is_within(box(page, part), box(page, "#tree"))
