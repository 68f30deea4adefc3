"""Word boundaries for languages that are written without spaces, or that join their particles."""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib import metadata
from typing import NamedTuple

from spark_anchor.errors import InputError

# Character classes, valid in Python and in RE2.
HAN = "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
KANA = "\u3041-\u3096\u3099\u309a\u309d\u309e\u30a1-\u30fa\u30fc-\u30fe"
HANGUL = "\uac00-\ud7a3"
THAI = "\u0e01-\u0e3a\u0e40-\u0e4e"
BREAK = "|"  # between words that cannot be part of one phrase
_RUN = re.compile(f"[{HAN}{KANA}]+")
_KANA = re.compile(f"[{KANA}]")
_RUNS = {"ko": re.compile(f"[{HANGUL}]+"), "th": re.compile(f"[{THAI}]+")}
_LONGEST_RUN = 2_000  # MeCab's lattice fails on very long inputs

TRADITIONAL = "zh-Hant"
SEGMENTED = "zh", "ja"  # These cannot be read at all without their segmenters.


class Extra(NamedTuple):
    """What a segmenter needs."""

    name: str  # of this package's extra
    dictionary: str  # the package that holds the segmenter's dictionary


EXTRAS = {
    "zh": Extra("chinese", "rjieba"),
    "ja": Extra("japanese", "unidic-lite"),
    TRADITIONAL: Extra("chinese", "opencc"),
    "ko": Extra("korean", "kiwipiepy-model"),
    "th": Extra("thai", "pythainlp"),
}


def cut_into_words(text: str, segmenters: tuple[str, ...]) -> str:
    """Put breaks around the words of every script that has a segmenter.

    They are breaks and not spaces because a segmenter drops particles, so it gives no phrases.
    """
    gap = f" {BREAK} "
    for code in _RUNS.keys() & segmenters:
        text = _RUNS[code].sub(partial(_cut_run, load_segmenter(code), gap), text)
    return segment_runs(text, segmenters, gap)


def _cut_run(cut: Callable[[str], list[str]], gap: str, run: re.Match[str]) -> str:
    return gap.join(["", *cut(run[0]), ""])


def segment_runs(text: str, languages: tuple[str, ...], gap: str = " ") -> str:
    """Put gaps around Chinese and Japanese words. With no segmenter, each character is one."""
    cutters = {
        language: load_segmenter(language) for language in SEGMENTED if language in languages
    }
    if TRADITIONAL in languages:
        cutters["zh"] = load_segmenter(TRADITIONAL)

    def add_spaces(found: re.Match[str]) -> str:
        run = found[0]
        if not cutters:
            return gap.join(["", *run, ""])
        is_japanese = "zh" not in cutters or ("ja" in cutters and _KANA.search(run))
        cut = cutters["ja" if is_japanese else "zh"]
        pieces = (run[start : start + _LONGEST_RUN] for start in range(0, len(run), _LONGEST_RUN))
        return gap.join(["", *(word for piece in pieces for word in cut(piece)), ""])

    return _RUN.sub(add_spaces, text)


@cache
def load_segmenter(language: str) -> Callable[[str], list[str]]:
    """Return the function that cuts a run of a language's characters into words."""
    makers = {
        "zh": _load_chinese,
        "ja": _load_japanese,
        TRADITIONAL: _load_traditional,
        "ko": _load_korean,
        "th": _load_thai,
    }
    try:
        return makers[language]()
    except ImportError:
        extra = EXTRAS[language].name
        raise InputError(
            f"{extra.title()} text needs a word segmenter. Run `pip install '.[{extra}]'` in a "
            "clone, for the driver and the executors. To fit without one, give token lists, or "
            "name the corpus's other language with --language."
        ) from None


def find_dictionary_version(language: str) -> str:
    """Return the package that holds a segmenter's dictionary and its version, or else ""."""
    package = EXTRAS[language].dictionary
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return ""


def _load_chinese() -> Callable[[str], list[str]]:
    import rjieba

    # Words of one character are nearly all function words or pieces of names, apart from nouns.
    return lambda run: [word for word, tag in rjieba.tag(run) if len(word) > 1 or tag == "n"]


def _load_japanese() -> Callable[[str], list[str]]:
    import fugashi
    import unidic_lite

    folder = unidic_lite.DICDIR
    tagger = fugashi.Tagger(f'-d "{folder}" -r "{folder}/mecabrc"')
    content = {"名詞", "動詞", "形容詞", "形状詞"}  # nouns, verbs and the two kinds of adjective
    light = {"非自立可能", "助動詞語幹", "数詞"}  # auxiliary uses, and numerals

    def cut(run: str) -> list[str]:
        words = [
            node.feature.orthBase or node.surface  # the dictionary form, as it was spelt
            for node in tagger(run)
            if node.feature.pos1 in content and node.feature.pos2 not in light
        ]
        return [word for word in words if len(word) > 1 or not _KANA.match(word)]

    return cut


def _load_traditional() -> Callable[[str], list[str]]:
    """The dictionary is in Simplified characters, so that form is cut, and the cuts are copied."""
    import opencc
    import rjieba

    simplify = opencc.OpenCC("t2s").convert

    def cut(run: str) -> list[str]:
        simple = simplify(run)
        words = []
        at = 0
        for word, tag in rjieba.tag(simple if len(simple) == len(run) else run):
            if len(word) > 1 or tag == "n":
                words.append(run[at : at + len(word)])
            at += len(word)
        return words

    return cut


def convert_to_traditional(words: Iterable[str]) -> list[str]:
    """Return Simplified Chinese words in Traditional characters."""
    import opencc

    return opencc.OpenCC("s2t").convert("\n".join(words)).split("\n")


def _load_korean() -> Callable[[str], list[str]]:
    from kiwipiepy import Kiwi

    kiwi = Kiwi(num_workers=1, load_typo_dict=False, load_multi_dict=False)
    endings = {"NNG": "", "NNP": "", "XR": "", "VV": "다", "VA": "다"}  # nouns, roots and verbs

    def cut(run: str) -> list[str]:
        parts = ((token.form, token.tag.partition("-")[0]) for token in kiwi.tokenize(run))
        return [form + endings[tag] for form, tag in parts if tag in endings]

    return cut


def _load_thai() -> Callable[[str], list[str]]:
    from pythainlp.tokenize.newmm import segment

    return lambda run: segment(run.replace("\u0e4d\u0e32", "\u0e33"))  # NFKC takes sara am apart
