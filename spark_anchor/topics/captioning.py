"""Choose the default names of topics: a phrase from their documents, or else a few terms."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_anchor.text.arrays import as_strings
from spark_anchor.text.reader import Reader
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.topics.captions import Caption, Captions, Members
from spark_anchor.topics.heads import Head, are_akin
from spark_anchor.topics.phrasing import Phrase, PhraseBook
from spark_anchor.topics.topics import Topics
from spark_anchor.tuning import naming as tuning
from spark_anchor.tuning.words import PHRASE_DOCUMENTS

Taken = set[frozenset[str]]  # the terms of each name that is in use


class _Offer(NamedTuple):
    """A phrase that could name a topic."""

    merit: float
    topic: int
    phrase: Phrase


def caption_topics(
    topics: Topics, reader: Reader, heads: list[Head], texts: pa.Array | None, least_documents: int
) -> dict[Members, Caption]:
    """Return the captions, with a new one for each topic that has none.

    Args:
        topics: The topics.
        reader: Their reader.
        heads: Their likeliest terms.
        texts: A sample of their documents in random order, if there is one.
        least_documents: The number of texts that must have a phrase, if that is more than usual.
    """
    captions = dict(topics.captions)
    unnamed = [topic for topic, own in enumerate(topics.ids.tolist()) if (own,) not in captions]
    if unnamed and texts is not None and _can_have_phrases(reader.tokenizer):
        texts = texts[: max(tuning.FEWEST_TEXTS, tuning.TEXTS_PER_TOPIC * topics.k)]
        columns = [head.columns[: tuning.PHRASE_TERMS] for head in heads]
        book = PhraseBook(topics, reader, texts, columns, max(PHRASE_DOCUMENTS, least_documents))
        captions |= _choose_phrases(topics, heads, book, unnamed, _list_taken(captions))
    legible = [head._replace(chances=head.chances * head.legibility) for head in heads]
    return complete_captions(replace(topics, captions=captions), reader, legible)


def complete_captions(topics: Topics, reader: Reader, heads: list[Head]) -> dict[Members, Caption]:
    """Return the captions, with a few terms for each topic that has none.

    A term names only the topic that has the most of it, while the others have more to offer.
    Models of formats 1 and 2 store no captions, so their names depend on this rule.
    """
    captions = dict(topics.captions)
    taken = _list_taken(captions)
    owners = _find_owners(heads)
    for topic, (own, head) in enumerate(zip(topics.ids.tolist(), heads, strict=True)):
        if (own,) in captions:
            continue
        if not reader.tokenizer.can_learn:  # Users' tables hold the labels that such models gave.
            terms = head.terms[: tuning.NAME_TERMS]
            captions[own,] = Caption(" ".join(terms), tuple(terms))
            continue
        terms = _choose_terms(_rank_terms(head, topic, owners), taken)
        suffix = f" ({topic})" if frozenset(terms) in taken else ""
        captions[own,] = Caption(", ".join(terms) + suffix, tuple(terms))
        taken.add(frozenset(terms))
    return captions


def find_outdated(topics: Topics, heads: list[Head]) -> list[int]:
    """Return the ids of the topics that have moved away from the terms of their captions."""
    return [
        own
        for own, head in zip(topics.ids.tolist(), heads, strict=True)
        if (own,) in topics.captions and not _is_fitting(topics.captions[own,], head)
    ]


def forget_captions(captions: Captions, ids: Iterable[int]) -> dict[Members, Caption]:
    """Return the captions without those of these topics, and of the branches that hold one."""
    gone = set(ids)
    return {members: caption for members, caption in captions.items() if gone.isdisjoint(members)}


def find_captions_with(captions: Captions, reader: Reader, columns: list[int]) -> set[Members]:
    """Return the topics and branches whose captions have one of these terms, in any form."""
    counts = reader.count(as_strings(caption.text for caption in captions.values())).known
    are_written = counts[:, columns].getnnz(axis=1) > 0
    terms = {reader.vocabulary[column] for column in columns}
    return {
        members
        for (members, caption), is_written in zip(captions.items(), are_written, strict=True)
        if is_written or (caption.author is None and not terms.isdisjoint(caption.terms))
    }


def _can_have_phrases(tokenizer: Tokenizer) -> bool:
    """A segmenter, as for Chinese, drops particles, so no run of its words is a phrase."""
    return tokenizer.can_learn and set(tokenizer.segmenters).isdisjoint(tokenizer.languages[:1])


def _is_fitting(caption: Caption, head: Head) -> bool:
    scores = _score_against_best(head)
    if not scores.keys() >= set(caption.terms):
        return False
    return sum(scores[term] for term in set(caption.terms)) >= tuning.LASTING_SCORE


def _list_taken(captions: Captions) -> Taken:
    return {frozenset(caption.terms) for caption in captions.values()}


def _choose_phrases(
    topics: Topics, heads: list[Head], book: PhraseBook, unnamed: list[int], taken: Taken
) -> dict[Members, Caption]:
    """Give each topic its best phrase that makes a name of its own, the best offers first."""
    is_short = topics.document_model.uses_one_topic
    demands = tuning.SHORT_TEXTS if is_short else tuning.LONG_TEXTS
    offers = []
    for topic in unnamed:
        offers += _make_offers(topic, heads[topic], book.list_phrases(topic), demands)
    captions: dict[Members, Caption] = {}
    # Rounding errors must not decide the order.
    offers.sort(key=lambda offer: (-round(offer.merit, 4), offer.topic, offer.phrase.words))
    for _, topic, phrase in offers:
        members = (int(topics.ids[topic]),)
        if members in captions:
            continue
        text = book.write(phrase)
        if text is None or len(text) > tuning.NAME_CHARACTERS:
            continue
        caption = _add_further_terms(Caption(text, tuple(phrase.terms)), heads[topic])
        if frozenset(caption.terms) not in taken:
            captions[members] = caption
            taken.add(frozenset(caption.terms))
    return captions


def _make_offers(
    topic: int, head: Head, phrases: list[Phrase], demands: tuning.Demands
) -> list[_Offer]:
    """Return those of a topic's phrases that speak for all of it."""
    scores = _score_against_best(head)
    chances = dict(zip(head.terms, head.chances / head.chances[0], strict=True))
    offers = []
    for phrase in phrases:
        own_scores = [scores[term] for term in phrase.terms]
        reach = max(phrase.share, min(chances[term] for term in phrase.terms))
        if (
            len(set(phrase.terms)) == len(phrase.terms)
            and sum(own_scores) >= tuning.LEAST_PHRASE_SCORE
            and max(own_scores) >= tuning.LEAST_LEADING_SCORE
            and min(own_scores) >= demands.term_score
            and phrase.share >= demands.share
            and phrase.wholeness >= tuning.LEAST_WHOLENESS
            and reach >= tuning.NARROWING_SHARE
        ):
            gain = sum(own_scores) - tuning.TERM_COST * len(phrase.terms)
            usage = phrase.share**tuning.USAGE_POWER
            merit = gain * usage * phrase.wholeness**tuning.WHOLENESS_POWER
            offers.append(_Offer(merit, topic, phrase))
    return offers


def _add_further_terms(caption: Caption, head: Head) -> Caption:
    """Follow a phrase with any strong terms that it lacks, as in "public key, encryption"."""
    scores = _score_against_best(head)
    covered = head.chances[[term in caption.terms for term in head.terms]].sum()
    least_score = tuning.FURTHER_TERM_SCORE * min(covered / tuning.AMPLE_PROBABILITY, 1)
    parts = [caption.text]
    for term in sorted(scores, key=scores.__getitem__, reverse=True):
        if scores[term] < least_score or len(parts) == tuning.NAME_TERMS:
            break
        fits = len(", ".join([*parts, term])) <= tuning.NAME_CHARACTERS
        if fits and not are_akin(term, [*parts, *caption.terms]):
            parts.append(term)
    return Caption(", ".join(parts), (*caption.terms, *parts[1:]))


def _score_against_best(head: Head) -> dict[str, float]:
    scores = head.scores * head.legibility
    return dict(zip(head.terms, (scores / max(scores.max(), 1e-300)).tolist(), strict=True))


def _find_owners(heads: list[Head]) -> dict[str, int]:
    """Return the topic that has the most of each term, among those that could be named by it."""
    claims = [
        (share, topic, term)
        for topic, head in enumerate(heads)
        for term, share in zip(head.terms[: tuning.LOOSE_TERMS], head.shares, strict=False)
    ]
    return {term: topic for _, topic, term in sorted(claims)}


def _rank_terms(head: Head, topic: int, owners: dict[str, int]) -> list[str]:
    terms = head.terms[: tuning.LOOSE_TERMS]
    scores = head.scores[: len(terms)].astype(float)
    scores[[len(term.split()) > 1 for term in terms]] *= tuning.PHRASE_BONUS
    scores[[owners[term] != topic for term in terms]] *= tuning.BORROWED_PENALTY
    return [terms[place] for place in np.argsort(-scores, kind="stable")]


def _choose_terms(ranked: list[str], taken: Taken) -> list[str]:
    """Take the best terms that differ in their stems, and more if another topic has those."""
    terms: list[str] = []
    for term in ranked:
        is_too_long = len(", ".join([*terms, term])) > tuning.NAME_CHARACTERS
        is_full = len(terms) >= tuning.NAME_TERMS or is_too_long
        if terms and is_full and frozenset(terms) not in taken:
            break
        if not are_akin(term, terms, tuning.LOOSE_STEM_LETTERS):
            terms.append(term)
    return terms
