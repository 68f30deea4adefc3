"""Choose a tokeniser and a vocabulary from document frequencies."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.seen_rows import SeenRows
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import log
from spark_anchor.settings.words import WordSettings
from spark_anchor.text.bags import Bags
from spark_anchor.text.common import telling
from spark_anchor.text.languages import EVIDENCE_WORDS
from spark_anchor.text.passages import FEWEST_HOLDERS
from spark_anchor.text.stop_words import TokenizerChoice
from spark_anchor.text.terms import (
    BEYOND_THE_SIZE,
    IN_BOILERPLATE,
    TOO_COMMON,
    among,
    listed,
    strings,
)
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.vocabulary import (
    COMMON_SHARE,
    DEFAULT_SIZE,
    frequency_limits,
    in_documents,
    most_frequent,
)

# Applies a function to each share of a table of (word, df), and joins the results.
Shares = Callable[[Callable[[pa.Table], pa.Table]], pa.Table]


@dataclass(frozen=True)
class Lexicon:
    """How a model reads documents."""

    tokenizer: Tokenizer
    words: list[str]
    is_fixed: bool = False  # the words were given, and not chosen by frequency
    used: dict[str, Any] = field(default_factory=dict)  # the filters' values
    fingerprint: str = ""  # of the texts that it was made for, however they are tokenised
    seen: SeenRows = field(default_factory=SeenRows)  # those rows, unless a tokeniser was given
    columns: tuple[np.ndarray, int] | None = None  # the words', of so many, if others are empty

    @cached_property
    def keys(self) -> list[str]:
        """The words as they are hashed, which is alike however a corpus spells them."""
        return listed(self.tokenizer.keys(strings(self.words)))

    def settings(self, asked: WordSettings) -> dict[str, Any]:
        """The values that were used, where the options left them open."""
        has_list = self.tokenizer.stop_words or self.tokenizer.languages
        values = {
            "language": self.tokenizer.languages or ("none",),
            "stop_words": ("auto" if has_list else "none",),
            **{"min_df": 1, "max_df": 1.0, "vocab_size": max(2, len(self.words))} | self.used,
        }
        return {name: value for name, value in values.items() if getattr(asked, name) is None}


def require_words(documents: int, words: int) -> None:
    if documents == 0:
        raise InputError("There are no documents. Check the input, and any filter on it.")
    if words == 0:
        raise InputError(
            f"None of the {documents:,} documents holds a word, once stop words are left out. "
            "Check that --text-col names the text, or pass --stop-words none."
        )


def filters_columns(settings: WordSettings) -> bool:
    """Counts are taken as they are, unless a filter is asked for."""
    asked = settings.stop_words, settings.min_df, settings.max_df, settings.vocab_size
    return any(value is not None for value in (*asked, settings.language)) or bool(
        settings.drop_words
    )


def kept_columns(
    choice: TokenizerChoice,
    words: list[str],
    frequencies: np.ndarray,
    documents: int,
    settings: WordSettings,
) -> tuple[Tokenizer, np.ndarray]:
    """Which columns of given counts pass the filters that were asked for."""
    table = pa.table({"word": words, "df": frequencies}).filter(frequencies > 0)
    tokenizer = settled(choice, table)
    only_asked = WordSettings(
        min_df=1 if settings.min_df is None else settings.min_df,
        max_df=1.0 if settings.max_df is None else settings.max_df,
        vocab_size=settings.vocab_size or max(2, len(frequencies)),
    )
    lexicon = chosen_lexicon(table, tokenizer, documents, only_asked)
    chosen = set(lexicon.words)
    return lexicon.tokenizer, np.array([word in chosen for word in words])


def settled(choice: TokenizerChoice, frequencies: pa.Table) -> Tokenizer:
    if not choice.detects:
        return choice.first
    top = most_frequent(frequencies, EVIDENCE_WORDS).to_pydict()
    return choice.settled(dict(zip(top["word"], top["df"], strict=True)))


def candidates(
    each: Shares, tokenizer: Tokenizer, documents: int, settings: WordSettings
) -> pa.Table:
    """The words that could be chosen, and the next in line, most frequent first."""
    count = 2 * max(DEFAULT_SIZE, settings.vocab_size or 0)
    high = documents if settings.max_df is None else in_documents(settings.max_df, documents)

    def best(table: pa.Table) -> pa.Table:
        table = table.filter(pc.invert(tokenizer.stops(table["word"])))
        is_kept, is_common = _is_kept(table, tokenizer), table["df"].to_numpy() > high
        groups = is_kept, is_common & ~is_kept, ~(is_common | is_kept)
        return pa.concat_tables(_leading(table.filter(group), count) for group in groups)

    found = best(each(best))
    return most_frequent(found, len(found))


def chosen_lexicon(
    frequencies: pa.Table,
    tokenizer: Tokenizer,
    documents: int,
    settings: WordSettings,
    sample: Callable[[], Bags] | None = None,
    usable: int | None = None,
) -> Lexicon:
    """Most frequent first. Its tokeniser records what is left out and why, unless that is rare.

    Of the `documents`, so many are `usable` by a fit, and set the default `min_df`.

    With a `sample` of the documents, the default `max_df` spares words that tell topics apart.
    """
    table = frequencies.filter(pc.invert(tokenizer.stops(frequencies["word"])))
    require_words(documents, len(table))
    table = most_frequent(table, len(table))
    words = table["word"].combine_chunks().cast(pa.large_string())
    df = np.minimum(table["df"].to_numpy(), documents)  # a sum over a word's forms may be more
    low, high = frequency_limits(df, documents, documents if usable is None else usable, settings)
    is_kept, size = _is_kept(table, tokenizer), settings.vocab_size or DEFAULT_SIZE
    is_common, is_rare = (df > high) & ~is_kept, (df < low) & ~is_kept
    if is_common.any() and sample and settings.max_df is None:
        has_quotations = bool(tokenizer.terms and tokenizer.terms.repeated_content)
        spared = telling(sample(), words.filter(is_common), has_quotations)
        is_common &= ~among(words, spared.to_pylist())
    if is_common.any():
        shown = ", ".join(words.filter(is_common)[:10].to_pylist())
        log.info(f"  Left out as too common: {shown}" + ", ..." * int(is_common.sum() > 10))
    passes = ~(is_common | is_rare | is_kept)
    is_extra = passes & (np.cumsum(passes) > size - is_kept.sum())
    causes = {
        f"{TOO_COMMON}: in more than {high:,} of {documents:,} documents (max_df)": is_common,
        f"{BEYOND_THE_SIZE} {size:,} most frequent words (vocab_size)": is_extra,
    }
    dropped = {
        cause: "\n".join(words.filter(mask)[:DEFAULT_SIZE].to_numpy(zero_copy_only=False))
        for cause, mask in causes.items()
        if mask.any()
    }
    if tokenizer.terms:
        # What a sketch left out beyond its own size may be rarer than `low`.
        earlier = (TOO_COMMON, IN_BOILERPLATE) if low <= FEWEST_HOLDERS else (TOO_COMMON,)
        tokenizer = tokenizer.with_terms(dropped=tokenizer.terms.keep_dropped(*earlier) | dropped)
    used = {
        "min_df": low if settings.min_df is None else settings.min_df,
        "max_df": settings.max_df or (COMMON_SHARE if high < documents else 1.0),
        "vocab_size": size,
    }
    chosen = words.filter(~(is_common | is_rare | is_extra)).to_numpy(zero_copy_only=False)
    return Lexicon(tokenizer, chosen.tolist(), used=used)


def _leading(table: pa.Table, count: int) -> pa.Table:
    return table if len(table) <= count else most_frequent(table, count)


def _is_kept(table: pa.Table, tokenizer: Tokenizer) -> np.ndarray:
    if not (tokenizer.terms and tokenizer.terms.keep_words):
        return np.zeros(len(table), bool)
    words, kept = table["word"].combine_chunks(), tokenizer.terms.keep_words
    return among(words, [*kept, *tokenizer.terms_of(kept).to_pylist()])
