"""The languages that have stop lists, and their detection from the most frequent words."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import resources

from spark_anchor.text.folding import fold
from spark_anchor.text.segmenters import HAN, HANGUL, KANA, THAI
from spark_anchor.tuning import words as tuning

_CODES = """
    af:afrikaans ar:arabic bg:bulgarian bn:bengali br:breton ca:catalan cs:czech da:danish
    de:german el:greek en:english eo:esperanto es:spanish et:estonian eu:basque fa:persian
    fi:finnish fr:french ga:irish gl:galician gu:gujarati ha:hausa he:hebrew hi:hindi hr:croatian
    hu:hungarian hy:armenian id:indonesian it:italian ja:japanese ko:korean ku:kurdish la:latin
    lt:lithuanian lv:latvian mr:marathi ms:malay nl:dutch no:norwegian pl:polish pt:portuguese
    ro:romanian ru:russian sk:slovak sl:slovenian so:somali st:sotho sv:swedish sw:swahili th:thai
    tl:tagalog tr:turkish uk:ukrainian ur:urdu vi:vietnamese yo:yoruba zh:chinese zu:zulu
"""
NAMES = dict(pair.split(":") for pair in _CODES.split())
_UNSPACED = "\u0e80-\u0eff\u1000-\u109f\u1780-\u17ff"  # Lao, Burmese, Khmer
# Common characters that Simplified Chinese writes in another way.
_TRADITIONAL = (
    "這們說為國經個來時對會學發產業與過還動開關長問題機實現體從後點電東車門見書華灣區濟導"
)
# Beyond the published lists: abbreviations, and light verbs whose forms would add up to a top word.
_MORE = {
    "en": "e.g. i.e. a.m. p.m. came come comes coming gave give given gives giving take taken takes"
    " taking took used uses using",
    "de": "z.b. d.h. u.a. geben gegeben lassen lässt ließ laut",
}


def find_language_code(name: str) -> str | None:
    """Return the ISO 639-1 code for a code such as de or pt-BR, or for an English name."""
    found = re.fullmatch(r"([a-z]{2})(?:[-_][a-z]{2,4})?", name.lower())
    if found and found[1] in NAMES:
        return found[1]
    codes = {english: code for code, english in NAMES.items()}
    return codes.get(name.lower())


@cache
def load_function_words(code: str) -> frozenset[str]:
    """Return a language's published stop list, less its words that can name a subject."""
    content = _load_content_words().get(code, set())
    kept = {word for word in load_common_words(code) if fold(word) not in content}
    return frozenset(kept.union(_MORE.get(code, "").split()))


@cache
def load_common_words(code: str) -> frozenset[str]:
    """Return a language's published stop list, both as it is written and folded.

    Text is folded before it meets the list, and tokens are not.
    """
    if code == "en":
        lines = _read_resource("english.txt").splitlines()
        written = {word for line in lines if not line.startswith("#") for word in line.split()}
    else:
        import stopwordsiso

        written = stopwordsiso.stopwords(code)
    return frozenset(written | {fold(word) for word in written})


def detect_languages(frequencies: Mapping[str, int], known: Sequence[str] = ()) -> tuple[str, ...]:
    """Return the languages that have a fair share of a corpus, from the df of its top words.

    Each must explain words that those before it do not, which keeps near relatives out. The
    `known` languages come first, whatever their share.
    """
    total = sum(frequencies.values())
    found = list(dict.fromkeys([*known, *_detect_scripts(frequencies)]))
    unexplained = {word: df for word, df in frequencies.items() if len(word) > 1}
    for code in known:
        for word in load_common_words(code):
            unexplained.pop(word, None)

    def weigh_evidence(code: str) -> int:
        """Sum the df of the list's words, so that no few of them can decide."""
        counts = sorted(unexplained[word] for word in load_common_words(code) & unexplained.keys())
        fewest = tuning.LATER_LANGUAGE_MATCHES if found else tuning.FIRST_LANGUAGE_MATCHES
        if len(counts) < fewest:
            return 0
        return sum(min(df, counts[-fewest]) for df in counts)

    candidates = ["en", *(code for code in NAMES if code not in ("zh", "ja", *found))]
    while True:
        best = max(candidates, key=weigh_evidence)
        least_share = tuning.LATER_LANGUAGE_SHARE if found else tuning.FIRST_LANGUAGE_SHARE
        if weigh_evidence(best) <= least_share * total:
            break
        found.append(best)
        for word in load_common_words(best):
            unexplained.pop(word, None)
    if found and "en" not in found and weigh_evidence("en") > tuning.LATER_ENGLISH_SHARE * total:
        found.append("en")
    return tuple(found)


def is_mostly_unspaced(frequencies: Mapping[str, int]) -> bool:
    """Say whether the text is in a script that needs a segmenter, and has none here."""
    total = sum(frequencies.values())
    return _count_in_script(frequencies, _UNSPACED) > tuning.UNSPACED_SHARE * total


def has_traditional(frequencies: Mapping[str, int]) -> bool:
    """Say whether Chinese text is in Traditional characters."""
    han = _count_in_script(frequencies, HAN)
    return _count_in_script(frequencies, _TRADITIONAL) > tuning.TRADITIONAL_SHARE * han


def _detect_scripts(frequencies: Mapping[str, int]) -> list[str]:
    """Return the languages that are known by their script."""
    least = tuning.SEGMENTER_SHARE * sum(frequencies.values())
    kana = _count_in_script(frequencies, KANA)
    han_or_kana = kana + _count_in_script(frequencies, HAN)
    found = []
    if han_or_kana > least:
        found.append("ja" if kana > tuning.KANA_IN_JAPANESE * han_or_kana else "zh")
    for code, script in (("ko", HANGUL), ("th", THAI)):
        if _count_in_script(frequencies, script) > least:
            found.append(code)
    return found


def _count_in_script(frequencies: Mapping[str, int], script: str) -> int:
    pattern = re.compile(f"[{script}]")
    return sum(df for word, df in frequencies.items() if pattern.match(word))


@cache
def _load_content_words() -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for code, *words in map(str.split, fold(_read_resource("content_words.txt")).splitlines()):
        found.setdefault(code, set()).update(words)
    return found


def _read_resource(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")
