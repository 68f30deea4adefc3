"""The tokeniser that the options and the corpus's language call for, before it has learned."""

import re
import warnings
from collections.abc import Callable, Iterable, Mapping

from spark_anchor.errors import InputError, TopicWarning, suggestion
from spark_anchor.runtime.progress import log
from spark_anchor.settings.words import Listed, Typed, WordSettings
from spark_anchor.text.decoding import decoded
from spark_anchor.text.folding import fold, fold_words
from spark_anchor.text.languages import (
    NAMES,
    detect_languages,
    function_words,
    has_traditional,
    is_mostly_unspaced,
    language_code,
)
from spark_anchor.text.segmenters import EXTRAS, SEGMENTED, TRADITIONAL, in_traditional, segmenter
from spark_anchor.text.terms import Terms, strings
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.words import is_word, read_words

Read = Callable[[str], bytes]

_QUOTED = frozenset({"the", "of", "and"})  # English names and titles turn up in every language
_PATH = re.compile(r"(?i)^(?:\.{0,2}/|~/|[a-z]:\\|\w+://)\S|\.(?:txt|csv|tsv|lst|list)$")
_LOCALE = re.compile(r"(?i)[a-z]+(?:[-_](?:[a-z]{2}|han[st]|latn|cyrl|arab))?")
_SWITCHES = "auto", "none"
_MOST_FILES = 8  # a longer list is one of words


class StopLists:
    """What `stop_words` holds: languages, none, auto, files, and in Python also words."""

    def __init__(self, sources: tuple[str, ...], read: Read):
        self.languages: list[str] = []
        self.words = _plain_words(sources)
        self.is_auto = self.is_none = False
        sources = tuple(source for source in sources if source not in self.words)
        names = [source for source in sources if source.lower() in _SWITCHES]
        codes = {name: language_code(name) for name in sources if _LOCALE.fullmatch(name)}
        names += [name for name, code in codes.items() if code]
        plain = []
        for source in (source for source in sources if source not in names):
            is_path = isinstance(source, Typed) or bool(_PATH.search(source))
            try:
                if is_path or (len(sources) <= _MOST_FILES and ":" not in source):
                    self.words.update(re.findall(r"[^\s,]+", _text(source, read)))
                    continue
            except OSError:
                if is_path:
                    hint = suggestion(source.lower(), NAMES.values())
                    raise InputError(
                        f"--stop-words {source!r} is not a known language or a readable "
                        f"file.{hint} Give a language, auto, none, or the path of a file with one "
                        "word a line. For single words, use --drop-words."
                    ) from None
            plain.append(source)
        for name in names:
            # Among words, "it" and "none" are words, and only the first item can be more.
            if plain and (name != sources[0] or len(name) == 2):
                plain.append(name)
            elif code := codes.get(name):
                self.languages.append(code)
            else:
                self.is_auto |= name.lower() == "auto"
                self.is_none |= name.lower() == "none"
        self.words.update(plain)

    @property
    def replace_the_usual(self) -> bool:
        return self.is_none or bool(self.languages)


def _plain_words(sources: tuple[str, ...]) -> set[str]:
    """Return the items of a Python list that are words, whatever else they might name."""
    own = [source for source in sources if not isinstance(source, Typed | Listed)]
    words = [source for source in own if not _PATH.search(source)]
    if len(words) != 1:
        return set(words)
    # A model's settings hold ["auto"] or ["none"], and ["french", FILE] is the option given twice.
    is_switch = words[0].lower() in _SWITCHES
    is_language_beside_files = len(sources) > 1 and words[0].lower() in NAMES.values()
    return set() if is_switch or is_language_beside_files else set(words)


class TokenizerChoice:
    """`first` reads the corpus. If the language is to be detected, `settled` then follows."""

    def __init__(
        self, settings: WordSettings, is_text: bool, read: Read, given: Tokenizer | None = None
    ):
        self.is_given = given is not None
        if given:
            self.first, self.detects = given, False
            return
        self._settings, self._is_text = settings, is_text
        self._lists = lists = StopLists(settings.stop_words or (), read)
        # Tokens and counts are taken as given, unless a list is asked for. Files and words add to
        # the language's list, and a named list or none takes its place.
        is_usual = (is_text or settings.language is not None) and not lists.replace_the_usual
        self._by_language = lists.is_auto or is_usual
        self._dropped = sorted({*lists.words, *listed("--drop-words", settings.drop_words, read)})
        self._kept = listed("--keep-words", settings.keep_words, read)
        self._phrases = listed("--phrases", settings.phrases[1:], read)
        if self._phrases and not is_text:
            raise InputError(
                "--phrases needs text, and these documents are tokens or counts, which are taken "
                "as given. Join the words of each phrase beforehand, or give the text."
            )
        self.detects = settings.language is None and (is_text or self._by_language)
        named = [name for name in settings.language or () if name.lower() != "none"]
        self.first = self._for_languages(tuple(dict.fromkeys(map(_required_code, named))))

    def settled(self, frequencies: Mapping[str, int]) -> Tokenizer:
        """`frequencies` are those of the most frequent words that `first` found."""
        languages = detect_languages(frequencies) if self.detects else self.first.languages
        if self.detects and languages:
            log.info(f"  Language: {', '.join(NAMES[code].title() for code in languages)}")
        elif self.detects and frequencies:
            log.info("  No language stands out, so English is assumed; --language names another")
        if self._is_text and is_mostly_unspaced(frequencies):
            _warn(
                "This text is written without spaces, in a language that is not cut into words "
                "here, so whole phrases count as words. Give token lists instead."
            )
        languages = languages or ("en",) * self.detects
        for code in self._lists.languages:
            if self.detects and code not in languages and code in (self._settings.stop_words or ()):
                _warn(
                    f"--stop-words {code!r} means the {NAMES[code].title()} list in place of the "
                    f"usual one, but the text is not {NAMES[code].title()}. To leave out the word "
                    f"{code!r}, use --drop-words."
                )
        is_traditional = "zh" in languages and has_traditional(frequencies)
        return self._for_languages(languages, is_traditional, warns=True)

    def _for_languages(
        self, languages: tuple[str, ...], is_traditional: bool = False, warns: bool = False
    ) -> Tokenizer:
        settings, folded = self._settings, lambda words: _folded(words, languages)
        wanted = [code for code in EXTRAS if code in languages] + [TRADITIONAL] * is_traditional
        segmenters = tuple(code for code in wanted if self._is_text and _is_there(code, warns))
        lists = {code: _stop_list(code, segmenters) for code in languages if self._by_language}
        everywhere = set(_QUOTED if lists else ())
        everywhere.update(*(_stop_list(code, segmenters) for code in self._lists.languages))
        if len(lists) == 1 or not self._is_text:
            everywhere.update(*lists.values())
            lists = {}
        kept, dropped = folded(self._kept), folded(self._dropped)
        if both := set(kept) & set(dropped):
            raise InputError(f"{min(both)!r} is both to be kept and to be left out. Choose one.")
        literals = [w for w in self._kept if self._is_text and _is_literal(w, everywhere)]
        everywhere -= {fold(word) for word in self._kept if word not in literals}
        if not self._is_text:
            everywhere.update(self._dropped, dropped)
            kept += self._kept
        wishes = {
            "forms": settings.lemmas,
            "phrases": settings.phrases[0] == "auto",
            "boilerplate": settings.drop_near_duplicates,
        }
        terms = Terms(
            from_text=self._is_text,
            learns=tuple(name for name, wish in wishes.items() if wish and self._is_text),
            segmenters=segmenters,
            stop_lists={code: sorted(words) for code, words in lists.items()},
            keep_words=tuple(sorted(set(kept))),
            drop_words=tuple(sorted(set(dropped))),
            literals=tuple(literals),
            own_phrases=tuple(self._phrases),
        )
        return Tokenizer(tuple(sorted(everywhere)), languages, terms)


def listed(option: str, items: Iterable[str], read: Read) -> list[str]:
    """Words or phrases with commas between, or files that have one a line."""
    found = []
    for item in items:
        try:
            text = _text(item, read) if _PATH.search(item) else item
        except OSError:
            raise InputError(f"{option} {item!r} is not a readable file. Check the path.") from None
        found += [" ".join(part.split()) for part in re.split("[,\n]", text)]
    return list(dict.fromkeys(filter(None, found)))


def _text(path: str, read: Read) -> str:
    return re.sub(r"(?m)^#.*", "", decoded(read(path), path))


def _folded(words: Iterable[str], languages: tuple[str, ...]) -> list[str]:
    return fold_words(strings(words), languages).to_pylist()


def _stop_list(code: str, segmenters: tuple[str, ...]) -> set[str]:
    words = set(function_words(code))
    if code == "zh" and TRADITIONAL in segmenters:
        words.update(in_traditional(words))
    return words.union(_folded(words, ()))


def _is_literal(word: str, stop_words: set[str]) -> bool:
    """Whether the rules would cut it up or drop it, or only capitals tell it from a stop word."""
    if word.isalpha() and word.isupper() and (len(word) == 1 or word.lower() in stop_words):
        return True
    found = read_words(strings([word]))
    return found.spellings.take(found.tokens).to_pylist() != [word] or not (
        word.isalnum() or is_word(found.folded).any()
    )


def _is_there(code: str, warns: bool) -> bool:
    """A missing segmenter is found here, and not on an executor."""
    try:
        segmenter(code)
    except InputError:
        if code in SEGMENTED:
            raise
        if warns:
            name = "Traditional Chinese" if code == TRADITIONAL else NAMES[code].title()
            _warn(
                f"{name} text is cut into words badly without its segmenter. Run "
                f"`pip install '.[{EXTRAS[code][0]}]'` in a clone, for driver and executors."
            )
        return False
    return True


def _warn(message: str) -> None:
    warnings.warn(message, TopicWarning, stacklevel=3)


def _required_code(name: str) -> str:
    if code := language_code(name):
        return code
    raise InputError(
        f"--language {name!r} is not known.{suggestion(name.lower(), NAMES.values())} Give auto, "
        f"none, or one of these by name or two-letter code: {', '.join(sorted(NAMES.values()))}."
    )
