"""Options that decide which words a model knows."""

import os
from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Any

from spark_anchor.settings.base import Settings, auto_or, number, option, strings, whole


def count_or_share(value: object) -> int | float:
    """An int is a number of documents, and a float up to 1.0 is a share of them."""
    read = number(value)
    if isinstance(read, float) and 0 <= read <= 1:
        return read
    if read >= 1 and read % 1 == 0:
        return int(read)
    raise ValueError("a number of documents, such as 5, or a share from 0.0 to 1.0")


def languages(value: object) -> tuple[str, ...] | None:
    names = tuple(name.strip() for text in strings(value) for name in text.split(","))
    return None if names in ((), ("auto",)) else names


class Typed(str):
    """A value that was typed after a flag, or given alone: no item of a Python list."""


class Listed(str):
    """An item of a list in a config file or a saved pipeline: a language, a file or a word."""


def stop_sources(value: object) -> tuple[str, ...]:
    """Each item keeps its class, since a plain string in a list is a word and no language."""
    if isinstance(value, str | os.PathLike):
        return (Typed(os.fspath(value)),)
    items: list[Any] = list(value) if isinstance(value, Iterable) else [None]
    sources: list[str] = []
    for item, text in zip(items, strings(items), strict=True):
        if isinstance(item, os.PathLike):
            sources.append(Typed(text))
        elif isinstance(item, Typed | Listed):
            sources.append(item)
        else:
            sources.append(text)
    return tuple(sorted(sources) if isinstance(value, Set) else sources)


_YES = {"true", "yes", "on", "auto"}
_NO = {"false", "no", "off", "none"}


def on_or_off(value: object) -> bool:
    if str(value).lower() not in _YES | _NO:
        raise ValueError("on or off")
    return str(value).lower() in _YES


def phrase_sources(value: object) -> tuple[str, ...]:
    """Whether to learn phrases, as "auto" or "none", and then the user's own."""
    items = strings(str(value) if isinstance(value, bool) else value)
    own = [item for item in items if item.lower() not in _YES | _NO]
    return ("none" if _NO & set(map(str.lower, items)) else "auto", *own)


def once_or_keep(value: Any) -> str:
    if str(value).lower() not in {"once", "drop", "keep", *_YES, *_NO}:
        raise ValueError("once or keep")
    return "keep" if str(value).lower() in {"keep", *_NO} else "once"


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
        stop_sources,
        "LANG|FILE|none",
        "more words to leave out, from a file or a Python list; a language or none replaces the "
        "usual list (default: that of the text's language, and none for tokens and counts)",
        repeat=True,
    )
    drop_words: tuple[str, ...] = option(
        (),
        strings,
        "WORDS|FILE.txt",
        "words or phrases to leave out in all their forms, with commas between (default: none)",
        repeat=True,
    )
    keep_words: tuple[str, ...] = option(
        (),
        strings,
        "WORDS|FILE.txt",
        "words to keep as they are, whatever their symbols, the stop list and the filters say, "
        "with commas between (default: none)",
        repeat=True,
    )
    phrases: tuple[str, ...] = option(
        ("auto",),
        phrase_sources,
        "none|PHRASES|FILE.txt",
        "phrases of your own, with commas between; none learns no others (default: learned from "
        "text)",
        repeat=True,
    )
    lemmas: bool = option(
        True, on_or_off, "on|off", "count a word's forms in text as one term (default: on)"
    )
    near_duplicates: str = option(
        "once",
        once_or_keep,
        "once|keep",
        "count near-copies of a text once and leave out repeated footers, or keep both",
    )
    min_df: int | float | None = option(
        None,
        auto_or(count_or_share),
        "N",
        "keep words in at least this many documents, or this share if written with a point "
        "(default: 5, or 3 with an encoder, or fewer in a small corpus)",
    )
    max_df: int | float | None = option(
        None,
        auto_or(count_or_share),
        "N",
        "keep words in at most this many documents, or this share if written with a point "
        "(default: 0.4, except for words that tell topics apart)",
    )
    vocab_size: int | None = option(
        None,
        auto_or(whole(2)),
        "N",
        "keep at most this many words, those in the most documents (default: 100,000)",
    )

    @property
    def are_words_encoded(self) -> bool:
        """Whether an encoder will tell what the words mean."""
        return False

    @property
    def drop_near_duplicates(self) -> bool:
        return self.near_duplicates == "once"
