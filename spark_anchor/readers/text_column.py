"""Choose the column of text from a sample of rows, by its name, its length and its variety."""

import re
from typing import NamedTuple

from spark_anchor.errors import InputError
from spark_anchor.readers.header import TEXT_NAMES
from spark_anchor.text.segmenters import HAN, KANA

WORD = re.compile(rf"[{HAN}{KANA}]{{1,2}}|(?<!\S)\W?[^\W\d_]{{2}}[^\s/@\d{HAN}{KANA}]*")
_CODE = re.compile(r"https?://\S+|[\d\W]+|(?=[!-~]*[\d/@_])[!-~]+")
_CLEAR_LEAD = 2  # a column with this many times the words of any other is the text
_LONGEST_NAME = 3.5  # the mean number of words in a column of people, places or labels
_STOCK_SHARE = 0.25  # of words that are new, below which a column is made of stock phrases
_TEXT_WORDS = {
    *TEXT_NAMES,
    *("comments", "reviews", "remark", "remarks", "feedback", "note", "notes", "narrative"),
    *("messages", "conversation", "conversations", "dialog", "dialogue", "transcript"),
    *("paragraphs", "sentences", "complaint", "verbatim"),
}
_LABEL_WORDS = {"name", "username", "user", "author", "sender", "reviewer", "customer"}
_REPLY_WORDS = {"reply", "replies", "response"}


class _Column(NamedTuple):
    name: str
    words: float  # in a row. A repeated value counts once.
    new_words: float  # those that no earlier row had after the same two words
    is_label: bool  # it holds names of people or things

    @property
    def is_reply(self) -> bool:
        return not _REPLY_WORDS.isdisjoint(_split_name(self.name))

    @property
    def is_named_as_text(self) -> bool:
        return _split_name(self.name)[-1] in _TEXT_WORDS and not self.is_reply


def choose_text_column(samples: dict[str, list[str | None]]) -> str:
    """Return the name of the column that holds the documents, or ask if there is doubt."""
    unfit = {name: why for name, texts in samples.items() if (why := _why_no_text(texts))}
    fit = [name for name in samples if name not in unfit]
    if not fit:
        found = "; ".join(f"{name!r} {why}" for name, why in list(unfit.items())[:10])
        raise InputError(f"No column seems to hold the text: {found}. Name one with --text-col.")
    if named := [name for name in fit if name.lower() == "text" or len(fit) == 1]:
        return named[0]
    columns = [_measure(name, samples[name]) for name in fit]
    columns.sort(key=lambda column: column.words, reverse=True)
    rivals = _find_rivals(columns)
    if chosen := _settle(rivals):
        return chosen.name
    candidates = ", ".join(f"{one.name!r} ({one.words:.0f} words a row)" for one in rivals)
    raise InputError(
        f"Cannot tell which column holds the text: {candidates}. Name it with --text-col; repeat "
        "that option to join columns."
    )


def _find_rivals(columns: list[_Column]) -> list[_Column]:
    """Return the longest column, which comes first, and those that may be the text instead."""
    longest = columns[0]
    if not longest.words:
        return columns
    rivals = []
    for column in columns:
        is_as_long = column.words * _CLEAR_LEAD > longest.words
        is_more_varied = column.new_words > longest.new_words and not column.is_label
        is_better_named = column.is_named_as_text and (longest.is_label or longest.is_reply)
        is_free_beside_names = longest.is_label and column.words and not column.is_label
        if is_as_long or is_more_varied or is_better_named or is_free_beside_names:
            rivals.append(column)
    return rivals


def _settle(rivals: list[_Column]) -> _Column | None:
    """Return the only rival, or the only one that is named as text, unless it is far duller."""
    if len(rivals) == 1:
        return rivals[0]
    named = [column for column in rivals if column.name.lower() in TEXT_NAMES]
    named = named or [column for column in rivals if column.is_named_as_text]
    if len(named) != 1:
        return None
    (chosen,) = named
    is_stock = chosen.new_words < _STOCK_SHARE * chosen.words
    for other in rivals:
        is_richer = other.new_words > _CLEAR_LEAD * chosen.new_words and not other.is_label
        if is_richer and (is_stock or other.words > _CLEAR_LEAD * chosen.words):
            return None
    return chosen


def _measure(name: str, texts: list[str | None]) -> _Column:
    values = [WORD.findall(text) for text in dict.fromkeys(texts) if text]
    seen: set[tuple[str, str, str]] = set()
    new_words = 0
    for words in values:
        runs = list(zip(["", "", *words], ["", *words], words, strict=False))
        new_words += sum(run not in seen for run in runs)
        seen.update(runs)
    words = [word for value in values for word in value]
    is_short = len(words) <= _LONGEST_NAME * len(values)
    are_capitalised = len(words) > len(values) and sum(map(str.istitle, words)) > 0.9 * len(words)
    is_label = is_short and (are_capitalised or _split_name(name)[-1] in _LABEL_WORDS)
    return _Column(name, len(words) / len(texts), new_words / len(texts), is_label)


def _split_name(name: str) -> list[str]:
    """Split a name such as replyContent, reply_content or Reply Content into lower-case words."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]


def _why_no_text(texts: list[str | None]) -> str | None:
    present = [text.strip() for text in texts if text and text.strip()]
    if len(present) > 2 and len(set(present)) == 1:
        return "is the same in every row"
    if present and sum(bool(_CODE.fullmatch(text)) for text in present) > 0.9 * len(present):
        return "holds URLs, ids or numbers"
    return None
