"""Read the lists of words that options give: as languages, as files, or as the words themselves."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from spark_anchor.errors import InputError, suggestion
from spark_anchor.settings.words import Listed, Typed
from spark_anchor.storage.files import read_file
from spark_anchor.text.decoding import decode_file
from spark_anchor.text.languages import NAMES, find_language_code

_PATH = re.compile(r"(?i)^(?:\.{0,2}/|~/|[a-z]:\\|\w+://)\S|\.(?:txt|csv|tsv|lst|list)$")
_LOCALE = re.compile(r"(?i)[a-z]+(?:[-_](?:[a-z]{2}|han[st]|latn|cyrl|arab))?")
_SWITCHES = "auto", "none"
_MOST_FILES = 8  # A longer list is one of words.


@dataclass
class StopLists:
    """What the option `stop_words` holds."""

    words: set[str]
    languages: list[str] = field(default_factory=list)
    is_auto: bool = False
    is_none: bool = False

    @classmethod
    def parse(cls, sources: tuple[str, ...]) -> "StopLists":
        """Sort the option's items into languages, switches, files and words."""
        lists = cls(_find_plain_words(sources))
        sources = tuple(source for source in sources if source not in lists.words)
        names = [source for source in sources if source.lower() in _SWITCHES]
        names += [name for name in sources if _LOCALE.fullmatch(name) and find_language_code(name)]
        plain = []
        for source in sources:
            if source not in names:
                words = _read_stop_file(source, may_be_file=len(sources) <= _MOST_FILES)
                lists.words.update(words or ())
                if words is None:
                    plain.append(source)
        for name in names:
            # Among words, "it" and "none" are words, and only the first item can be more.
            if plain and (name != sources[0] or len(name) == 2):
                plain.append(name)
            elif code := find_language_code(name):
                lists.languages.append(code)
            else:
                lists.is_auto |= name.lower() == "auto"
                lists.is_none |= name.lower() == "none"
        lists.words.update(plain)
        return lists

    @property
    def replace_the_usual(self) -> bool:
        """Whether these take the place of the corpus's own language's list."""
        return self.is_none or bool(self.languages)


def read_word_list(option: str, items: Iterable[str]) -> list[str]:
    """Return the words or phrases of an option: with commas between, or one a line in files."""
    found = []
    for item in items:
        try:
            text = _read_without_comments(item) if _PATH.search(item) else item
        except OSError:
            raise InputError(f"{option} {item!r} is not a readable file. Check the path.") from None
        found += [" ".join(part.split()) for part in re.split("[,\n]", text)]
    return list(dict.fromkeys(filter(None, found)))


def _find_plain_words(sources: tuple[str, ...]) -> set[str]:
    """Return the items of a Python list that are words, whatever else they might name."""
    own = [source for source in sources if not isinstance(source, Typed | Listed)]
    words = [source for source in own if not _PATH.search(source)]
    if len(words) != 1:
        return set(words)
    # A model's settings hold ["auto"] or ["none"], and ["french", FILE] is the option given twice.
    is_switch = words[0].lower() in _SWITCHES
    is_language_beside_files = len(sources) > 1 and words[0].lower() in NAMES.values()
    return set() if is_switch or is_language_beside_files else set(words)


def _read_stop_file(source: str, may_be_file: bool) -> list[str] | None:
    """Return the words of the file that an item names, or None if the item is itself a word."""
    must_be_file = isinstance(source, Typed) or bool(_PATH.search(source))
    if not (must_be_file or (may_be_file and ":" not in source)):
        return None
    try:
        return re.findall(r"[^\s,]+", _read_without_comments(source))
    except OSError:
        if not must_be_file:
            return None
        hint = suggestion(source.lower(), NAMES.values())
        raise InputError(
            f"--stop-words {source!r} is not a known language or a readable file.{hint} Give a "
            "language, auto, none, or the path of a file with one word a line. For single words, "
            "use --drop-words."
        ) from None


def _read_without_comments(path: str) -> str:
    return re.sub(r"(?m)^#.*", "", decode_file(read_file(path), path))
