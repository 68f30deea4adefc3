"""Name a branch of the tree for what its topics share.

The terms are chosen one by one. Each is the one that says the most about the topics that the name
does not yet speak for, so a branch whose topics share little gets a term for each of its parts.
"""

from collections.abc import Sequence

import numpy as np

from spark_anchor.topics.captions import Caption, Members
from spark_anchor.topics.heads import Head, are_akin
from spark_anchor.topics.model import Model
from spark_anchor.tuning import naming as tuning


def list_branches(groups: np.ndarray) -> list[np.ndarray]:
    """Return the numbers of each group's topics."""
    return np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1])


def identify_branch(model: Model, topics: np.ndarray) -> Members:
    """Return the key by which the caption of the branch of these topics is kept."""
    return tuple(sorted(model.topic_ids[topics].tolist()))


def caption_branches(model: Model, levels: Sequence[np.ndarray]) -> list[Caption]:
    """Return a caption for each group of the last level. The levels run from fine to broad.

    No branch is named as a topic or as a branch of a finer level, unless it has the same topics.
    """
    captions = dict(model.captions)
    taken_texts = {name.casefold() for name in model.topic_names}
    taken_terms = {frozenset(caption.terms) for caption in captions.values()}
    found: list[Caption] = []
    for groups in levels:
        found = []
        for topics in list_branches(groups):
            members = identify_branch(model, topics)
            caption = captions.get(members)
            if caption is None:
                heads = [model.heads[topic] for topic in topics]
                terms = _choose_shared_terms(heads, model.prevalence[topics], taken_terms)
                text = ", ".join(terms)
                if text.casefold() in taken_texts:
                    text += f" ({len(topics)} topics)"
                caption = captions[members] = Caption(text, tuple(terms))
                taken_terms.add(frozenset(terms))
                taken_texts.add(text.casefold())
            found.append(caption)
    return found


def _choose_shared_terms(
    heads: list[Head], sizes: np.ndarray, taken: set[frozenset[str]]
) -> list[str]:
    """Choose terms until the name is full, and differs from those that are taken."""
    # These have an entry for each term of each head.
    owners = np.repeat(np.arange(len(heads)), [len(head.terms) for head in heads])
    listed = [term for head in heads for term in head.terms]
    strengths = np.concatenate([np.sqrt(head.chances / head.chances[0]) for head in heads])
    columns = np.concatenate([head.columns for head in heads])
    # And these for each distinct term.
    _, firsts, places, holders = np.unique(
        columns, return_index=True, return_inverse=True, return_counts=True
    )
    shares = np.bincount(places, np.concatenate([head.shares for head in heads]))
    worth = shares**tuning.BRANCH_EXCLUSIVITY
    worth *= np.concatenate([head.legibility for head in heads])[firsts]
    worth[holders == 1] *= tuning.UNSHARED_PENALTY

    say = sizes + 1e-12  # of each topic in the next term
    terms: list[str] = []
    is_open = np.ones(len(firsts), bool)
    while is_open.any():
        gains = worth * np.bincount(places, say[owners] * strengths)
        best = np.where(is_open, gains, -1).argmax()
        is_open[best] = False
        term = listed[firsts[best]]
        is_too_long = len(", ".join([*terms, term])) > tuning.NAME_CHARACTERS
        is_full = len(terms) >= tuning.NAME_TERMS or is_too_long
        if terms and is_full and frozenset(terms) not in taken:
            break
        if not are_akin(term, terms):
            terms.append(term)
            has_term = places == best
            say[owners[has_term]] *= 1 - tuning.COVERED_SHARE * strengths[has_term]
    return terms
