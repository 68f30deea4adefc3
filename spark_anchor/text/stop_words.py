"""Stop lists, and the tokeniser that the options and the corpus's language call for."""

import re
import warnings
from collections.abc import Callable, Mapping

from spark_anchor.errors import InputError, TopicWarning, suggestion
from spark_anchor.runtime.progress import log
from spark_anchor.settings.words import WordSettings
from spark_anchor.text.decoding import decoded
from spark_anchor.text.languages import (
    NAMES,
    detect_languages,
    function_words,
    is_mostly_unspaced,
    language_code,
)
from spark_anchor.text.segmenters import SEGMENTED, segmenter
from spark_anchor.text.tokenizer import Tokenizer, fold

_QUOTED = frozenset({"the", "of", "and"})  # English names and titles turn up in every language


class TokenizerChoice:
    """`first` reads the corpus. If the language is to be detected, `settled` then follows."""

    def __init__(
        self,
        settings: WordSettings,
        is_text: bool,
        read: Callable[[str], bytes],
        given: Tokenizer | None = None,
    ):
        if given:
            self.first, self.detects = given, False
            return
        sources = settings.stop_words or ()
        # Tokens and counts are taken as given, unless a list is asked for. Files add to the
        # language's list, and a named list or none takes its place.
        is_replaced = any(source.lower() == "none" or language_code(source) for source in sources)
        is_usual = (is_text or settings.language is not None) and not is_replaced
        self._by_language = "auto" in map(str.lower, sources) or is_usual
        self._given = {word for source in sources for word in _stop_list(source, read)}
        self._is_text = is_text
        self.detects = settings.language is None and (is_text or self._by_language)
        named = [name for name in settings.language or () if name.lower() != "none"]
        self.first = self._for_languages(tuple(dict.fromkeys(map(_required_code, named))))

    def settled(self, frequencies: Mapping[str, int]) -> Tokenizer:
        """`frequencies` are those of the most frequent words that `first` found."""
        languages = detect_languages(frequencies)
        if languages:
            log.info(f"  Language: {', '.join(NAMES[code].title() for code in languages)}")
        elif frequencies:
            log.info("  No language stands out, so English is assumed; --language names another")
        if self._is_text and is_mostly_unspaced(frequencies):
            warnings.warn(
                "This text is written without spaces, and only Chinese and Japanese are cut into "
                "words here, so whole phrases count as words. Give token lists instead.",
                TopicWarning,
                stacklevel=2,
            )
        return self._for_languages(languages or ("en",))

    def _for_languages(self, languages: tuple[str, ...]) -> Tokenizer:
        for code in SEGMENTED:
            if code in languages and self._is_text:
                segmenter(code)  # so that a missing one fails here, and not on an executor
        lists = (
            [*map(function_words, languages), _QUOTED] if self._by_language and languages else []
        )
        return Tokenizer(tuple(sorted(self._given.union(*lists))), languages)


def _required_code(name: str) -> str:
    if code := language_code(name):
        return code
    raise InputError(
        f"--language {name!r} is not known.{suggestion(name.lower(), NAMES.values())} Give auto, "
        f"none, or one of these by name or two-letter code: {', '.join(sorted(NAMES.values()))}."
    )


def _stop_list(source: str, read: Callable[[str], bytes]) -> frozenset[str]:
    if source.lower() in ("auto", "none"):
        return frozenset()
    if code := language_code(source):
        return function_words(code)
    try:
        text = decoded(read(source), f"--stop-words {source}")
    except OSError:
        raise InputError(
            f"--stop-words {source!r} is not a known language or a readable file."
            f"{suggestion(source.lower(), NAMES.values())} Give a language, auto, none, or the "
            "path of a file with one word a line."
        ) from None
    written = set(re.findall(r"[^\s,]+", re.sub(r"(?m)^#.*", "", text)))
    return frozenset(written | {fold(word) for word in written})
