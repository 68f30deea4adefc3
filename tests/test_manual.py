"""The manual's links, commands and reference hold. production/test_examples.py runs them."""

import pydoc
import re
from operator import attrgetter

import pytest

import spark_anchor
from scripts.generate import GENERATED
from spark_anchor.cli.main import build_parsers
from tests.manual import PAGES, commands, examples, page_name


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text()))
    assert linked == {page.name for page in PAGES[1:]}


def test_every_command_parses():
    parsers = build_parsers()[1]
    found = [each for page in PAGES for _, text in examples(page) for each in commands(text)]
    assert len(found) > 20
    for name, *arguments in found:
        assert parsers[name].parse_known_intermixed_args(arguments)[1] == [], arguments


@pytest.mark.parametrize("path", GENERATED, ids=page_name)
def test_generated_files_are_up_to_date(path):
    assert path.read_text() == GENERATED[path](), "run `make generated`"


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("fit_topics", "min_df=None"),
        ("TopicModel.infer", "inference='mean'"),
        ("AnchorLDA", "minDF=None"),
        ("AnchorLDAModel.udf", "maxTopics=None"),
    ],
)
def test_help_shows_each_keyword_with_its_meaning(name, shown):
    text = pydoc.plain(pydoc.render_doc(attrgetter(name)(spark_anchor)))
    assert shown in text
    assert re.search(rf"{shown.partition('=')[0]}( : default .*)?\n[ |]+[\w[]", text)
