"""A kernel chooses the texts that the patterns run on, and must miss none that they change."""

from random import Random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from spark_anchor.text.markup import NOT_PROSE, decode_html, remove_markup

PARTS = [
    *("word", "Köln", "中", "x", "7", " ", " ", "\n", ".", ":", "/", "@", "-", "=", '"', ";", "#"),
    *("<", ">", "</", "<b>", "<P id=1>", "<!--", "-->", "<!DOCTYPE", "<?xml", "?"),
    *("<script>", "</SCRIPT>", "<style>", "</style>", "&", "amp;", "&lt;", "&#46;", "&#x40;"),
    *(
        "http",
        "://",
        "mailto:",
        "www",
        "WwW.",
        "com",
        ".ORG",
        ".edu",
        ".gov",
        ".co",
        ".ly/",
        ".jp/",
    ),
    *("\x1b", "\x1b[32m"),
]


def slow_twin(texts):
    decoded = pa.array([decode_html(text or "").encode() for text in texts], pa.large_binary())
    return pc.replace_substring_regex(decoded, NOT_PROSE, " ").to_pylist()


@pytest.mark.parametrize("plain_between", [0, 9], ids=["most have markup", "few have"])
def test_it_agrees_with_applying_the_patterns_to_every_text(plain_between):
    random = Random(plain_between)
    texts = ["left out", None]
    for _ in range(5000):
        texts.append("".join(random.choices(PARTS, k=random.randrange(7))))
        texts += ["Plain. Text"] * plain_between
    found = remove_markup(pa.array(texts)[1:]).to_pylist()
    expected = slow_twin(texts[1:])
    assert [row for row in zip(texts[1:], found, expected, strict=True) if row[1] != row[2]] == []
    assert (
        sum(text.encode() != each for text, each in zip(texts[2:], found[1:], strict=True)) > 1000
    )
