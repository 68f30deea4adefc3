"""One page, read as its users do: on a laptop and a phone, in Chromium and Firefox."""

import pandas as pd
import pytest

from spark_anchor import InputError, TopicModel
from spark_anchor.cli.main import main
from tests.report.pages import (
    BURST,
    FORMULA,
    HOLIDAY,
    SEA,
    TAIL,
    WAR,
    K,
    back,
    box,
    listed,
    shown,
    widths,
)

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True),
]


@widths
def test_search_takes_phrases_forms_numbers_and_groups(opened, path, width):
    page = opened(path, width, address="#topics")
    wanted = {"world war": WAR, "wars": WAR, "the ships": SEA, "topic 7": 7, "grace lane": SEA}
    for typed, topic in wanted.items():
        page.fill("#search", typed)
        assert listed(page)[0] == topic and len(listed(page)) < 4, typed
    page.fill("#search", "topic 700")
    assert listed(page) == [] and "No topic" in page.inner_text("#found")


@widths
def test_an_address_opens_its_topic_and_back_retraces_the_steps(opened, path, width):
    page = opened(path, width, address="#topic-5")
    assert shown(page) == 5
    page.reload()
    assert shown(page) == 5
    page.goto(f"{path.as_uri()}#topic-999")
    assert "There is no topic 999" in page.inner_text("#notice")
    page.click("role=tab[name='Over time']")
    page.click(f".row[data-topic='{(first := listed(page)[1])}'] button")
    page.click("#partners button")
    assert shown(page) == (first + K // 2) % K and page.inner_text("#notice") == ""
    back(page)
    assert shown(page) == first
    back(page)
    assert page.is_visible(".matrix") and shown(page) != first
    back(page)
    assert page.is_visible("#changes")


@widths
def test_keys_open_what_is_selected_and_keep_it_in_sight(opened, path, width):
    page = opened(path, width, 600)
    for title, heading in ("Topics", "thead"), ("Over time", ".heading"):
        page.click(f"role=tab[name='{title}']")
        view = "#view > :not([hidden])"
        for key in "j", "End", "ArrowUp", "Home", "k", "j", "j":
            page.keyboard.press(key)
            row, scroller = box(page, f"{view} .selected"), box(page, f"{view} .scroller")
            assert box(page, f"{view} {heading}")["bottom"] - 1 <= row["top"]
            assert row["bottom"] <= scroller["bottom"] + 1
        page.keyboard.press("Enter")
        assert shown(page) == listed(page)[1]
        page.keyboard.press("Escape")


def test_a_swipe_scrolls_the_heat_map_and_a_tap_opens_a_topic(opened, path, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("Only Chromium can be sent a swipe.")
    page = opened(path, 390, 700, "#groups", has_touch=True, is_mobile=True)
    session = page.context.new_cdp_session(page)
    for kind, y in ("Start", 650), ("Move", 600), ("Move", 520), ("Move", 450), ("End", None):
        points = [{"x": 300, "y": y}] if y else []
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    page.wait_for_selector(".matrix")
    assert box(page, ".row")["top"] < box(page, ".heading")["bottom"] - 100 and shown(page) is None
    page.reload()
    page.tap(".row canvas >> nth=1", position={"x": 20, "y": 10})
    assert shown(page) is not None


@widths
def test_the_map_fits_and_names_linked_topics_during_a_search(opened, path, width):
    page = opened(path, width, 700, "#map")
    page.fill("#search", "ship")
    page.keyboard.press("Enter")
    labels = page.locator("#map text").all_text_contents()
    numbers = [int(label.split()[0]) for label in labels]
    assert {SEA, SEA + K // 2} <= set(numbers) and len(set(numbers)) == len(numbers)
    page.fill("#search", "")
    boxes = page.eval_on_selector_all(
        "#map :is(circle, text)", "nodes => nodes.map(n => n.getBoundingClientRect().toJSON())"
    )
    edges, frame = pd.DataFrame(boxes), box(page, "#map")
    assert len(edges) > K and frame["right"] <= width and frame["bottom"] <= 700
    assert edges.left.min() >= 0 and edges.right.max() <= frame["right"] + 2
    assert edges.top.min() >= frame["top"] - 2 and edges.bottom.max() <= frame["bottom"] + 2
    page.click("[aria-label^='Zoom in']")
    assert page.locator("#map circle").count() < K
    page.click(f"#map circle[data-id='{SEA}']")
    assert shown(page) == SEA


def test_coherence_can_be_seen_and_sorted_at_any_width(opened, path):
    page = opened(path, address="#topics")
    for width in 390, 900, 1000:
        page.set_viewport_size({"width": width, "height": 700})
        page.click("th.coherence button")
        cells = page.locator("td.coherence").all_inner_texts()
        scores = [float(text.replace("−", "-")) for text in cells]
        assert scores == sorted(scores, reverse=width != 900) and len(set(scores)) > 1
        assert box(page, "td.coherence")["right"] <= box(page, "#overview")["right"]
        assert box(page, "td.name")["width"] > 100


@widths
def test_peaks_are_real_and_figures_have_keys_and_intervals(opened, path, width):
    page = opened(path, width, address=f"#time/topic-{BURST}")
    assert "Highest in the week of 2024-01-22" in page.inner_text("#peak")
    assert page.get_attribute("#trend .band:not(.thin)", "d")
    assert "stability 0.96" in page.inner_text("#topic")
    assert box(page, "#partners")["bottom"] < box(page, "#words")["top"] < 400
    for topic in HOLIDAY, TAIL:
        page.goto(f"{path.as_uri()}#time/topic-{topic}")
        assert page.inner_text("#peak").endswith("but uncertain: that week is thin or partial")
    page.goto(f"{path.as_uri()}#time/topic-{WAR}")
    assert page.inner_text("#peak") == "No clear peak"
    page.keyboard.press("Escape")
    assert "over 4×" in page.inner_text(".key")
    assert page.evaluate("[signed(-0.001), points(-1e-5), percent(-0.01)]") == ["0.00", "0", "0%"]


@widths
def test_a_group_or_a_period_ranks_its_topics(opened, path, width):
    page = opened(path, width, address=f"#topic-{SEA}")
    page.click("#groups button")
    assert listed(page)[0] == SEA and "–" in page.inner_text("td.estimate .note")
    page.select_option("#cell", label="2024-01-22")
    assert listed(page)[0] == BURST and page.inner_text("td.excess b").startswith("+")
    back(page)
    assert listed(page)[0] == SEA


@widths
def test_the_tree_opens_from_broad_topics_down(opened, path, width, planted_model):
    page, (broadest, *_) = opened(path, width, address="#tree"), planted_model.tree.levels
    assert page.locator(".branch").count() == broadest
    page.fill("#search", "ship")
    assert listed(page) == [SEA]
    page.click(f".branch[data-topic='{SEA}']")
    top = planted_model.coarsen(broadest).topic_names[planted_model.tree.groups(broadest)[SEA]]
    page.click(f"#topic .link:text-is('{top}')")
    assert SEA in listed(page) and len(listed(page)) > 1
    page.keyboard.press("ArrowLeft")
    assert page.locator(".branch").count() == broadest
    page.keyboard.press("Enter")
    assert SEA in listed(page)


@widths
def test_the_changes_and_about(opened, path, width):
    page = opened(path, width)
    found = {
        kind: page.eval_on_selector_all(f"#{kind} li", "all => all.map(li => li.dataset.topic)")
        for kind in ("new", "rising", "drifted", "gone")
    }
    assert sorted(found.pop("new")) == ["0", str(K - 1)]
    assert found == {"rising": ["30"], "drifted": ["20"], "gone": [None]}
    page.click("text=1 warning")
    page.click("#paper summary")
    page.click("#technical summary")
    about = page.inner_text(".about")
    assert "Read them as one" in about and "smaller -k" in about and "`" not in about
    assert "48 of 120 topics come back" in about and "posterior means" in about


@widths
def test_printing_gives_the_whole_topic(opened, path, width, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("Only Chromium can be made to lay out for paper.")
    page = opened(path, width, 500, f"#topics/topic-{SEA}")
    page.emulate_media(media="print")
    assert shown(page) == SEA and not page.is_visible("#table")
    assert 500 < box(page, "article:last-child")["bottom"] <= box(page, "body")["bottom"]


@widths
def test_edits_marked_on_the_page_reach_the_model(
    opened, path, width, planted_model, downloaded, tmp_path
):
    page = opened(path, width, address=f"#topic-{WAR}")
    page.click("#pending")
    page.locator("#name").press_sequentially("jk/War")  # none of which is a key of the page here
    for topic, fate in (4, str(WAR)), (9, "4"), (20, "drop"), (21, "drop"):
        page.goto(f"{path.as_uri()}#topic-{topic}")
        page.select_option("#fate", fate)
    page.goto(f"{path.as_uri()}#edits")
    page.reload()
    page.click("[data-topic='21'] >> text=Undo")
    edits = downloaded(page, "text=Download edits.json")
    planted_model.save(tmp_path / "model")
    assert main(["edit", str(tmp_path / "model"), "--edits", str(edits), "--quiet"]) == 0
    edited = TopicModel.load(tmp_path / "model")
    assert set(range(K)) - set(edited.topic_ids) == {4, 9, 20}
    assert edited.topic_names[WAR] == "jk/War" and edited.edits[0]["topic_ids"] == [WAR, 4, 9]
    with pytest.raises(InputError, match="applied already"):
        edited.apply_edits(edits)


def test_tables_download_with_text_kept_as_text(opened, path, downloaded):
    page, button = opened(path, address="#topics"), "#view > :not([hidden]) >> text=Download CSV"
    topics = pd.read_csv(downloaded(page, button), index_col="topic")
    assert len(topics) == K and topics.name[FORMULA] == '\'=1+1 "é"'
    page.click("role=tab[name='By group']")
    groups = pd.read_csv(downloaded(page, button)).set_index(["topic", "label"])
    row = groups.loc[SEA, "Grace Lane"]
    assert len(groups) == 30 * K and 0.1 < row.low < row.prevalence < row.high < 0.3


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_axe_finds_nothing_serious(opened, path, width, scheme):
    from axe_playwright_python.sync_playwright import Axe

    page, found = opened(path, width, 700, f"#topic-{SEA}", color_scheme=scheme), []

    def check(part):
        for fault in Axe().run(page, part).response["violations"]:
            if fault["impact"] in ("serious", "critical"):
                found.append((fault["id"], [node["html"] for node in fault["nodes"][:2]]))

    page.click("#pending")
    check(None)
    page.keyboard.press("Escape")
    page.fill("#search", "family0")  # fewer rows of the same kind
    for tab in page.get_by_role("tab").all():
        tab.click()
        check("#overview")
    assert found == []
