"""What must be alike in sketches that merge, and in a fit and its sketch."""

from collections.abc import Mapping
from typing import Any

from spark_anchor.errors import InputError
from spark_anchor.settings.base import flag
from spark_anchor.settings.fitting import SketchSettings
from spark_anchor.settings.words import WordSettings
from spark_anchor.storage.files import read_file
from spark_anchor.text.languages import language_code
from spark_anchor.text.stop_words import TokenizerChoice
from spark_anchor.text.tokenizer import Tokenizer

SHARED = "method", "projection", "dimensions", "density", "keep_duplicates", "seed"
READING = "language", "stop_words"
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
    if asked.language:
        codes = {language_code(name) or name.lower() for name in asked.language} - {"none"}
        if codes != set(tokenizer.languages):
            raise refuse("language", tokenizer.languages or "none")
    earlier = made_with.get("stop_words") or ("auto",)
    if _has_none(asked.stop_words or ()) and tokenizer.stop_words and not _has_none(earlier):
        raise refuse("stop_words", earlier)
    return {name: made_with.get(name) for name in READING} | options | fixed


def with_stop_words(tokenizer: Tokenizer, options: Mapping[str, Any]) -> Tokenizer:
    """Add the lists that `options` name."""
    sources = WordSettings.picked_from(options).stop_words or ()
    more = TokenizerChoice(WordSettings(stop_words=sources), False, read_file).first.stop_words
    return Tokenizer(tuple(sorted({*tokenizer.stop_words, *more})), tokenizer.languages)


def described(name: str, value: Any) -> str:
    """An option as it would be typed."""
    if isinstance(value, bool):
        return flag(name) if value else f"no {flag(name)}"
    return f"{flag(name)} {','.join(value) if isinstance(value, tuple | list) else value}"


def _has_none(sources: tuple[str, ...]) -> bool:
    return "none" in map(str.lower, sources)
