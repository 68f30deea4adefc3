"""Flag the topics that look like junk, by their words alone.

Filler, a language and a template show in the shape of any corpus's topics. Boilerplate, code and
most spam are told by lists of English words, in junk_words.txt.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from importlib.resources import files

import numpy as np

from spark_anchor.text.folding import fold
from spark_anchor.text.languages import NAMES, load_common_words
from spark_anchor.text.lemmas import is_known
from spark_anchor.text.reader import Reader
from spark_anchor.topics.heads import Head, list_heads
from spark_anchor.topics.junk import FILLER, Junk
from spark_anchor.topics.one_topic import measure_substance
from spark_anchor.topics.ranking import find_likeliest_words
from spark_anchor.topics.topics import Topics
from spark_anchor.tuning import answers as tuning

_IDENTIFIER = re.compile(r"[a-z]{2,}[A-Z][a-z]{2,}\w*|[A-Za-z]\w*_\w+|\d+(?:px|em|rem)")
_LANGUAGE_TERMS = 15
_MOST_JUDGED = 500  # A topic that holds a whole language is among so many of the largest.
_SHOWN = 4  # words in a reason
_REASONS = {
    FILLER: "Its words are everyday ones that suit any subject",
    "boilerplate": "Its words are those of menus, buttons, dates and legal notices",
    "code": "Its words are those of source code or markup",
    "spam": "Its words are those of advertisements that are made in bulk",
}


def flag_junk(topics: Topics, reader: Reader, numbers: Collection[int]) -> Topics:
    """Return the topics with these judged anew. One that the user named or owns is no junk."""
    if len(numbers) == 0:
        return topics
    heads = [head.take_first(tuning.JUNK_TERMS) for head in list_heads(topics, reader.vocabulary)]
    substance = measure_substance(topics.counts)
    usual_plateau = float(np.median([_measure_plateau(head) for head in heads]))
    languages = find_language_topics(topics, reader)
    foreign = {topic: code for code, own in languages.items() for topic in own}
    has_mixtures = not topics.document_model.uses_one_topic

    def judge(topic: int) -> Junk | None:
        if topics.names[topic] or topics.categories[topic]:
            return None
        head = heads[topic]
        if code := foreign.get(topic):
            examples = ", ".join(head.terms[:_SHOWN])
            return Junk(
                "language", f"Its words have only {NAMES[code].title()} in common: {examples}."
            )
        return (
            _judge_filler(head, substance[topic], has_mixtures)
            or _match_list(head, "code", tuning.LISTED_SHARE)
            or _match_list(head, "spam", tuning.LISTED_SHARE)
            # A short text has no room for a page's furniture, so such words are its subject.
            or (_match_list(head, "boilerplate", tuning.LISTED_SHARE) if has_mixtures else None)
            or _judge_template(head, usual_plateau)
        )

    flags = dict(topics.junk) | {int(topics.ids[topic]): judge(topic) for topic in numbers}
    junk = {own: flag for own, flag in flags.items() if flag}
    return replace(topics, junk=junk)


def find_language_topics(topics: Topics, reader: Reader) -> dict[str, list[int]]:
    """Return, by its code, the topics that merely gather the documents of a lesser language."""
    tokenizer = reader.tokenizer
    vectors = topics.vectors
    if not (tokenizer.from_text and tokenizer.languages) or (vectors and vectors.languages):
        return {}
    found: dict[str, list[int]] = {}
    for topic, words in enumerate(find_likeliest_words(topics, _LANGUAGE_TERMS)[:_MOST_JUDGED]):
        terms = [reader.vocabulary[word] for word in words]
        if code := _find_foreign_language(terms, tokenizer.languages):
            found.setdefault(code, []).append(topic)
    most = tuning.MOST_TOPICS_OF_A_LANGUAGE
    return {code: own for code, own in found.items() if len(own) <= most}


def _find_foreign_language(words: list[str], languages: tuple[str, ...]) -> str | None:
    """Return the language of a third of the words as stop words, or of half as ordinary ones."""
    first, *others = languages
    folded = set(map(fold, words)) - load_common_words(first)
    hits = {code: 3 * len(folded & load_common_words(code)) for code in NAMES}
    if others:
        foreign = [word for word in words if not is_known(word, first)]
        hits |= {code: 2 * sum(is_known(word, code) for word in foreign) for code in others}
    code = max(hits, key=hits.__getitem__)
    return code if code != first and hits[code] > _LANGUAGE_TERMS else None


def _judge_filler(head: Head, substance: float, has_mixtures: bool) -> Junk | None:
    is_faint = has_mixtures and substance < tuning.FILLER_SUBSTANCE
    flag = _match_list(head, FILLER, tuning.EVERYDAY_SHARE if is_faint else tuning.CHATTER_SHARE)
    if flag is None and has_mixtures and substance < tuning.PLAIN_FILLER_SUBSTANCE:
        examples = ", ".join(head.terms[:_SHOWN])
        return Junk(FILLER, f"Its words are common in the other topics too: {examples}.")
    return flag


def _judge_template(head: Head, usual_plateau: float) -> Junk | None:
    """A subject's words fall off steeply. A template has each of its own once in every document."""
    if _measure_plateau(head) < max(tuning.TEMPLATE_PLATEAU, tuning.TEMPLATE_LEAD * usual_plateau):
        return None
    examples = ", ".join(head.terms[:_SHOWN])
    return Junk("spam", f"Its documents repeat one set of words, as from a template: {examples}.")


def _measure_plateau(head: Head) -> float:
    """Return the probability that the terms would have if all were as rare as the last."""
    return float(head.chances[-1]) * len(head.chances)


def _match_list(head: Head, kind: str, least_share: float) -> Junk | None:
    """Return a flag if the words of that kind have so much of the terms' probability."""
    is_listed = np.array([_is_listed(term, kind) for term in head.terms])
    share = head.chances[is_listed].sum() / max(head.chances.sum(), 1e-30)
    if share < least_share or is_listed.sum() < tuning.FEWEST_LISTED_TERMS:
        return None
    examples = [term for term, listed in zip(head.terms, is_listed, strict=True) if listed]
    return Junk(kind, f"{_REASONS[kind]}: {', '.join(examples[:_SHOWN])}.")


def _is_listed(term: str, kind: str) -> bool:
    listed = _load_junk_words()[kind]
    folded = fold(term)
    if folded in listed or (kind == "code" and _IDENTIFIER.fullmatch(term)):
        return True
    return " " in folded and listed.issuperset(folded.split())


@cache
def _load_junk_words() -> dict[str, frozenset[str]]:
    """Return the words of each kind. A section starts with [kind], and _ joins a phrase's words."""
    text = files("spark_anchor.topics").joinpath("junk_words.txt").read_text("utf-8")
    _, *parts = re.split(r"(?m)^\[(\w+)\]$", text)
    return {
        kind: frozenset(word.replace("_", " ") for word in words.split())
        for kind, words in zip(parts[::2], parts[1::2], strict=True)
    }
