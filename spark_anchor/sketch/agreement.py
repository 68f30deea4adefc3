"""What must be alike in sketches that merge, and in a fit and its sketch."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from spark_anchor.errors import InputError
from spark_anchor.settings.base import flag
from spark_anchor.settings.fitting import SketchSettings
from spark_anchor.settings.words import WordSettings
from spark_anchor.storage.files import read_file
from spark_anchor.text.folding import fold, fold_words
from spark_anchor.text.languages import function_words, language_code
from spark_anchor.text.stop_words import StopLists, listed
from spark_anchor.text.terms import strings
from spark_anchor.text.tokenizer import Tokenizer

SHARED = "method", "projection", "dimensions", "density", "keep_duplicates", "seed"
LEARNING = "phrases", "lemmas", "near_duplicates"
READING = "language", "stop_words", "drop_words", "keep_words", *LEARNING
_OFF = "none", False, "keep"  # as tokeniser 1 has them
FILTERS = "min_df", "max_df", "vocab_size"


def given_only(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def inherited(
    options: Mapping[str, Any], made_with: Mapping[str, Any], tokenizer: Tokenizer, maker: str
) -> dict[str, Any]:
    """Complete `options` from the settings of a sketch or a model, and refuse any that differ."""
    options = given_only(options)
    asked = SketchSettings.picked_from(options)

    def refuse(name: str, value: Any) -> InputError:
        return InputError(
            f"{maker} was made with {described(name, value)}, which cannot be changed now. "
            f"Leave out {flag(name)}, or sketch the documents anew with it."
        )

    fixed = given_only({name: made_with.get(name) for name in SHARED})
    for name, value in fixed.items():
        if name in options and getattr(asked, name) not in (None, value):
            raise refuse(name, value)
    learning = {name: made_with.get(name, off) for name, off in zip(LEARNING, _OFF, strict=True)}
    before = WordSettings.picked_from(learning)
    for name in learning.keys() & options.keys():
        if getattr(asked, name) != getattr(before, name):
            raise refuse(name, "on" if (value := learning[name]) is True else value or "off")
    if asked.language:
        codes = {language_code(name) or name.lower() for name in asked.language} - {"none"}
        if codes != set(tokenizer.languages):
            raise refuse("language", tokenizer.languages or "none")
    earlier = made_with.get("stop_words") or ("auto",)
    asks_for_none = StopLists(asked.stop_words or (), read_file).is_none
    if asks_for_none and tokenizer.stop_words and not _has_none(earlier):
        raise refuse("stop_words", earlier)
    return {name: made_with.get(name) for name in READING} | learning | options | fixed


def with_stop_words(tokenizer: Tokenizer, options: Mapping[str, Any]) -> Tokenizer:
    """Add the lists and the words that `options` name, and note the words to keep."""
    asked = WordSettings.picked_from(options)
    lists = StopLists(asked.stop_words or (), read_file)
    more = {word for code in lists.languages for word in function_words(code)}
    words = [*lists.words, *listed("--drop-words", asked.drop_words, read_file)]
    if terms := tokenizer.terms:
        kept = listed("--keep-words", asked.keep_words, read_file)
        dropped, kept = (
            fold_words(strings(w), tokenizer.languages).to_pylist() for w in (words, kept)
        )
        tokenizer = tokenizer.with_terms(
            drop_words=tuple(sorted({*terms.drop_words, *dropped})),
            keep_words=tuple(sorted({*terms.keep_words, *kept})),
        )
    if not (terms and terms.from_text):
        more.update(words, map(fold, words))
    return replace(tokenizer, stop_words=tuple(sorted(more.union(tokenizer.stop_words))))


def described(name: str, value: Any) -> str:
    """An option as it would be typed."""
    if isinstance(value, bool):
        return flag(name) if value else f"no {flag(name)}"
    return f"{flag(name)} {','.join(value) if isinstance(value, tuple | list) else value}"


def _has_none(sources: tuple[str, ...]) -> bool:
    return "none" in map(str.lower, sources)
