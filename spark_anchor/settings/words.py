"""Options that decide which words a model knows."""

from dataclasses import dataclass
from typing import Any

from spark_anchor.settings.base import Settings, auto_or, number, option, strings, whole


def count_or_share(value: Any) -> int | float:
    """An int is a number of documents, and a float up to 1.0 is a share of them."""
    read = number(value)
    if isinstance(read, float) and 0 <= read <= 1:
        return read
    if read >= 1 and read % 1 == 0:
        return int(read)
    raise ValueError("a number of documents, such as 5, or a share from 0.0 to 1.0")


def languages(value: Any) -> tuple[str, ...] | None:
    names = tuple(name.strip() for text in strings(value) for name in text.split(","))
    return None if names in ((), ("auto",)) else names


@dataclass(frozen=True, kw_only=True)
class WordSettings(Settings):
    language: tuple[str, ...] | None = option(
        None,
        auto_or(languages),
        "LANG",
        "language of the text, such as de or german, or none; repeat it for several "
        "(default: detected)",
        repeat=True,
    )
    stop_words: tuple[str, ...] | None = option(
        None,
        strings,
        "LANG|FILE|none",
        "more words to leave out, from a file; a language or none replaces the usual list "
        "(default: that of the text's language, and none for tokens and counts)",
        repeat=True,
    )
    min_df: int | float | None = option(
        None,
        auto_or(count_or_share),
        "N",
        "keep words in at least this many documents, or this share if written with a point "
        "(default: 5, or fewer in a small corpus)",
    )
    max_df: int | float | None = option(
        None,
        auto_or(count_or_share),
        "N",
        "keep words in at most this many documents, or this share if written with a point "
        "(default: 0.4, unless that would drop over a tenth of the words)",
    )
    vocab_size: int | None = option(
        None,
        auto_or(whole(2)),
        "N",
        "keep at most this many words, those in the most documents (default: 100,000)",
    )
