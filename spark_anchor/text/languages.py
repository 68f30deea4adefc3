"""The languages that have stop lists, and their detection from the most frequent words."""

import re
from collections.abc import Mapping
from functools import cache
from importlib import resources

from spark_anchor.text.folding import fold
from spark_anchor.text.segmenters import HAN, HANGUL, KANA, THAI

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
EVIDENCE_WORDS = 5_000
# Shares of the summed document frequencies. A language's own stop words have 10 to 50%. A second
# language may have far less, so it must show in many words: a few match any list by chance.
_FIRST_SHARE, _FIRST_MATCHES = 0.04, 3
_LATER_SHARE, _LATER_MATCHES = 0.008, 20
_LATER_ENGLISH_SHARE = 0.002  # lower, as that list has no nouns to match by chance, or to lose
_SEGMENTER_SHARE = 0.05
_KANA_IN_JAPANESE = 0.1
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


def language_code(name: str) -> str | None:
    """The ISO 639-1 code for a code such as de or pt-BR, or for an English name."""
    found = re.fullmatch(r"([a-z]{2})(?:[-_][a-z]{2,4})?", name.lower())
    codes = {english: code for code, english in NAMES.items()}
    return found[1] if found and found[1] in NAMES else codes.get(name.lower())


@cache
def function_words(code: str) -> frozenset[str]:
    """The published list, less its words that can name a subject."""
    content = _content_words().get(code, set())
    kept = {word for word in common_words(code) if fold(word) not in content}
    return frozenset(kept.union(_MORE.get(code, "").split()))


@cache
def _content_words() -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    text = resources.files(__package__).joinpath("content_words.txt").read_text("utf-8")
    for code, *words in map(str.split, fold(text).splitlines()):
        found.setdefault(code, set()).update(words)
    return found


@cache
def common_words(code: str) -> frozenset[str]:
    """As they are written, and folded: text is folded before it meets them, and tokens are not."""
    if code == "en":
        lines = resources.files(__package__).joinpath("english.txt").read_text("utf-8").splitlines()
        written = {word for line in lines if not line.startswith("#") for word in line.split()}
    else:
        import stopwordsiso

        written = stopwordsiso.stopwords(code)
    return frozenset(written | {fold(word) for word in written})


def detect_languages(frequencies: Mapping[str, int]) -> tuple[str, ...]:
    """The languages with a fair share of a corpus, from the df of its EVIDENCE_WORDS top words.

    Each must explain words that those before it do not, which keeps near relatives out.
    """
    total = sum(frequencies.values())
    han, kana = (_in_script(frequencies, script) for script in (HAN, KANA))
    found = []
    if han + kana > _SEGMENTER_SHARE * total:
        found.append("ja" if kana > _KANA_IN_JAPANESE * (han + kana) else "zh")
    for code, script in (("ko", HANGUL), ("th", THAI)):
        if _in_script(frequencies, script) > _SEGMENTER_SHARE * total:
            found.append(code)
    left = {word: df for word, df in frequencies.items() if len(word) > 1}

    def evidence(code: str) -> int:
        counts = sorted(left[word] for word in common_words(code) & left.keys())
        matches = _LATER_MATCHES if found else _FIRST_MATCHES
        return sum(min(df, counts[-matches]) for df in counts) if len(counts) >= matches else 0

    candidates = ["en", *(code for code in NAMES if code not in ("zh", "ja", *found))]
    while evidence(best := max(candidates, key=evidence)) > total * (
        _LATER_SHARE if found else _FIRST_SHARE
    ):
        found.append(best)
        left = {word: df for word, df in left.items() if word not in common_words(best)}
    if found and "en" not in found and evidence("en") > _LATER_ENGLISH_SHARE * total:
        found.append("en")
    return tuple(found)


def is_mostly_unspaced(frequencies: Mapping[str, int]) -> bool:
    """Whether the text is in a script that needs a segmenter, and has none here."""
    return _in_script(frequencies, _UNSPACED) > sum(frequencies.values()) / 4


def has_traditional(frequencies: Mapping[str, int]) -> bool:
    return _in_script(frequencies, _TRADITIONAL) > 0.005 * _in_script(frequencies, HAN)


def _in_script(frequencies: Mapping[str, int], script: str) -> int:
    pattern = re.compile(f"[{script}]")
    return sum(df for word, df in frequencies.items() if pattern.match(word))
