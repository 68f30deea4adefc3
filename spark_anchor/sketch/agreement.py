"""What must be alike in sketches that merge, and in a fit and its sketch."""

from dataclasses import replace

from spark_anchor.errors import InputError
from spark_anchor.settings.base import Options, flag
from spark_anchor.settings.fitting import SketchSettings
from spark_anchor.settings.words import WordSettings
from spark_anchor.text.arrays import as_list
from spark_anchor.text.folding import fold
from spark_anchor.text.languages import find_language_code, load_function_words
from spark_anchor.text.stop_words import StopLists, read_word_list
from spark_anchor.text.tokenizer import Tokenizer

SHARED = "method", "projection", "dimensions", "density", "keep_duplicates", "seed"
# The options of learning, each with its value where none is recorded.
LEARNING = {"phrases": "none", "lemmas": False, "near_duplicates": "keep"}
READING = "language", "stop_words", "drop_words", "keep_words", *LEARNING
FILTERS = "min_df", "max_df", "vocab_size"


def keep_given(options: Options) -> Options:
    """Return the options that have a value."""
    return {name: value for name, value in options.items() if value is not None}


def inherit_options(
    options: Options, made_with: Options, tokenizer: Tokenizer, maker: str
) -> Options:
    """Complete `options` from the settings of a sketch or a model, and refuse any that differ.

    An error calls that sketch or model `maker`.
    """
    options = keep_given(options)
    asked = SketchSettings.picked_from(options)

    def refuse(name: str, value: object) -> InputError:
        return InputError(
            f"{maker} was made with {describe_option(name, value)}, which cannot be changed now. "
            f"Leave out {flag(name)}, or sketch the documents anew with it."
        )

    fixed = keep_given({name: made_with.get(name) for name in SHARED})
    for name, value in fixed.items():
        if name in options and getattr(asked, name) not in (None, value):
            raise refuse(name, value)
    learning = {name: made_with.get(name, off) for name, off in LEARNING.items()}
    before = WordSettings.picked_from(learning)
    for name in learning.keys() & options.keys():
        if getattr(asked, name) != getattr(before, name):
            raise refuse(name, "on" if learning[name] is True else learning[name] or "off")
    if asked.language:
        codes = {find_language_code(name) or name.lower() for name in asked.language} - {"none"}
        if codes != set(tokenizer.languages):
            raise refuse("language", tokenizer.languages or "none")
    earlier_lists = made_with.get("stop_words") or ("auto",)
    had_none = "none" in map(str.lower, earlier_lists)
    if StopLists.parse(asked.stop_words or ()).is_none and tokenizer.stop_words and not had_none:
        raise refuse("stop_words", earlier_lists)
    return {name: made_with.get(name) for name in READING} | learning | options | fixed


def add_stop_words(tokenizer: Tokenizer, options: Options) -> Tokenizer:
    """Add the lists and the words that `options` leave out, and note the words that they keep."""
    asked = WordSettings.picked_from(options)
    lists = StopLists.parse(asked.stop_words or ())
    dropped = [*lists.words, *read_word_list("--drop-words", asked.drop_words)]
    kept = read_word_list("--keep-words", asked.keep_words)
    stop_words = set(tokenizer.stop_words).union(*map(load_function_words, lists.languages))
    if not tokenizer.from_text:  # Tokens are not folded, so they must match as they were given too.
        stop_words.update(dropped, map(fold, dropped))
    return replace(
        tokenizer,
        stop_words=tuple(sorted(stop_words)),
        drop_words=tuple(sorted({*tokenizer.drop_words, *as_list(tokenizer.fold(dropped))})),
        keep_words=tuple(sorted({*tokenizer.keep_words, *as_list(tokenizer.fold(kept))})),
    )


def describe_option(name: str, value: object) -> str:
    """Return an option as it would be typed."""
    if isinstance(value, bool):
        return flag(name) if value else f"no {flag(name)}"
    return f"{flag(name)} {','.join(value) if isinstance(value, tuple | list) else value}"
