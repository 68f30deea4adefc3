"""Choose the tokeniser that the options and the corpus's language call for, before it learns."""

import warnings
from collections.abc import Iterable, Mapping

import pyarrow as pa

from spark_anchor.errors import InputError, TopicWarning, suggestion
from spark_anchor.runtime.progress import log
from spark_anchor.settings.words import WordSettings
from spark_anchor.text.arrays import as_list, as_strings
from spark_anchor.text.folding import fold, fold_words
from spark_anchor.text.frequencies import take_most_frequent
from spark_anchor.text.languages import (
    NAMES,
    detect_languages,
    find_language_code,
    has_traditional,
    is_mostly_unspaced,
    load_function_words,
)
from spark_anchor.text.scanner import scan_words
from spark_anchor.text.segmenters import (
    EXTRAS,
    SEGMENTED,
    TRADITIONAL,
    convert_to_traditional,
    load_segmenter,
)
from spark_anchor.text.stop_words import StopLists, read_word_list
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.tuning import words as tuning

_QUOTED_ENGLISH = "the", "of", "and"  # English names and titles turn up in every language.


class TokenizerChoice:
    """`first` reads the corpus well enough to detect its language, and `settle` then follows."""

    def __init__(self, settings: WordSettings, is_text: bool):
        self._settings = settings
        self._is_text = is_text
        self._lists = StopLists.parse(settings.stop_words or ())
        # Tokens and counts are taken as given, unless a list is asked for. Files and words add to
        # the language's list, and a named list or none takes its place.
        has_language = is_text or settings.language is not None
        self._has_own_lists = self._lists.is_auto or (
            has_language and not self._lists.replace_the_usual
        )
        dropped = read_word_list("--drop-words", settings.drop_words)
        self._dropped = sorted({*self._lists.words, *dropped})
        self._kept = read_word_list("--keep-words", settings.keep_words)
        self._phrases = read_word_list("--phrases", settings.phrases[1:])
        if self._phrases and not is_text:
            raise InputError(
                "--phrases needs text, and these documents are tokens or counts, which are taken "
                "as given. Join the words of each phrase beforehand, or give the text."
            )
        self._detects = settings.language is None and (is_text or self._has_own_lists)
        named = [name for name in settings.language or () if name.lower() != "none"]
        languages = tuple(dict.fromkeys(map(_require_code, named)))
        self.first = self._build(languages, self._find_segmenters(languages, warns=False))

    def settle(self, frequencies: pa.Table) -> Tokenizer:
        """Return the tokeniser for a corpus in which `first` found these `word`s and their `df`."""
        if not (self._detects or self._is_text):
            return self.first
        top = take_most_frequent(frequencies, tuning.EVIDENCE_WORDS).to_pydict()
        evidence = dict(zip(top["word"], top["df"], strict=True))
        languages = self._detect(evidence) if self._detects else self.first.languages
        if self._is_text and is_mostly_unspaced(evidence):
            _warn(
                "This text is written without spaces, in a language that is not cut into words "
                "here, so whole phrases count as words. Give token lists instead."
            )
        scripts = languages
        if "zh" in languages and has_traditional(evidence):
            scripts = (*languages, TRADITIONAL)
        return self._build(languages, self._find_segmenters(scripts, warns=True))

    def _detect(self, evidence: Mapping[str, int]) -> tuple[str, ...]:
        languages = detect_languages(evidence)
        if languages:
            log.info(f"  Language: {', '.join(NAMES[code].title() for code in languages)}")
        elif evidence:
            log.info("  No language stands out, so English is assumed; --language names another")
        languages = languages or ("en",)
        for code in self._lists.languages:
            if code not in languages and code in (self._settings.stop_words or ()):
                _warn(
                    f"--stop-words {code!r} means the {NAMES[code].title()} list in place of the "
                    f"usual one, but the text is not {NAMES[code].title()}. To leave out the word "
                    f"{code!r}, use --drop-words."
                )
        return languages

    def _find_segmenters(self, scripts: tuple[str, ...], warns: bool) -> tuple[str, ...]:
        wanted = sorted((code for code in EXTRAS if code in scripts), key=TRADITIONAL.__eq__)
        return tuple(code for code in wanted if self._is_text and _is_installed(code, warns))

    def _build(self, languages: tuple[str, ...], segmenters: tuple[str, ...]) -> Tokenizer:
        stop_words, stop_lists = self._gather_stop_words(languages, segmenters)
        kept = _fold_all(self._kept, languages)
        dropped = _fold_all(self._dropped, languages)
        if both := set(kept) & set(dropped):
            raise InputError(f"{min(both)!r} is both to be kept and to be left out. Choose one.")
        literals = [word for word in self._kept if self._is_text and _is_literal(word, stop_words)]
        stop_words -= {fold(word) for word in self._kept if word not in literals}
        if not self._is_text:  # Tokens are not folded, so they must match as they were given too.
            stop_words.update(self._dropped, dropped)
            kept += self._kept
        wishes = {
            "forms": self._settings.lemmas,
            "phrases": self._settings.phrases[0] == "auto",
            "acronyms": True,
            "boilerplate": self._settings.drop_near_duplicates,
        }
        return Tokenizer(
            languages=languages,
            segmenters=segmenters,
            from_text=self._is_text,
            learns=tuple(name for name, wish in wishes.items() if wish and self._is_text),
            stop_words=tuple(sorted(stop_words)),
            stop_lists={code: sorted(words) for code, words in stop_lists.items()},
            drop_words=tuple(sorted(set(dropped))),
            keep_words=tuple(sorted(set(kept))),
            literals=tuple(literals),
            own_phrases=tuple(self._phrases),
        )

    def _gather_stop_words(
        self, languages: tuple[str, ...], segmenters: tuple[str, ...]
    ) -> tuple[set[str], dict[str, set[str]]]:
        """Return the stop words of every document, and those of documents in each language."""
        everywhere: set[str] = set()
        for code in self._lists.languages:
            everywhere |= load_stop_list(code, segmenters)
        if not (self._has_own_lists and languages):
            return everywhere, {}
        everywhere.update(_QUOTED_ENGLISH)
        by_language = {code: load_stop_list(code, segmenters) for code in languages}
        if len(languages) == 1 or not self._is_text:
            return everywhere.union(*by_language.values()), {}
        return everywhere, by_language


def _fold_all(words: Iterable[str], languages: tuple[str, ...] = ()) -> list[str]:
    return as_list(fold_words(as_strings(words), languages))


def load_stop_list(code: str, segmenters: tuple[str, ...]) -> set[str]:
    """Return a language's function words, both as they are written and folded."""
    words = set(load_function_words(code))
    if code == "zh" and TRADITIONAL in segmenters:
        words.update(convert_to_traditional(words))
    return words.union(_fold_all(words))


def _is_literal(word: str, stop_words: set[str]) -> bool:
    """Say whether the rules would cut a word up or drop it, or take it for a stop word."""
    if word.isalpha() and word.isupper() and (len(word) == 1 or word.lower() in stop_words):
        return True
    read = scan_words([word], Tokenizer())
    is_whole = as_list(read.spellings.written.take(read.tokens)) == [word]
    return not (is_whole and (word.isalnum() or read.spellings.is_word.any()))


def _is_installed(code: str, warns: bool) -> bool:
    """Load a segmenter, so that a missing one is found here and not on an executor."""
    try:
        load_segmenter(code)
    except InputError:
        if code in SEGMENTED:
            raise
        if warns:
            name = "Traditional Chinese" if code == TRADITIONAL else NAMES[code].title()
            _warn(
                f"{name} text is cut into words badly without its segmenter. Run "
                f"`pip install '.[{EXTRAS[code].name}]'` in a clone, for driver and executors."
            )
        return False
    return True


def _require_code(name: str) -> str:
    if code := find_language_code(name):
        return code
    raise InputError(
        f"--language {name!r} is not known.{suggestion(name.lower(), NAMES.values())} Give auto, "
        f"none, or one of these by name or two-letter code: {', '.join(sorted(NAMES.values()))}."
    )


def _warn(message: str) -> None:
    warnings.warn(message, TopicWarning, stacklevel=3)
