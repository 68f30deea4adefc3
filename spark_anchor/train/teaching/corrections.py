"""Teach categories to a model that exists, from tagged rows alone.

A row that the model sorts wrongly adds its words to the right category's nearest topic, again and
again, until it is sorted rightly (Su and others, 2008). Each word keeps its total, so a rare word
moves far and a common one hardly at all.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import log, stage
from spark_anchor.topics.anchors import refresh_anchors
from spark_anchor.topics.categories import choose_categories, group_by_category, list_categories
from spark_anchor.topics.meaning import damp_counts
from spark_anchor.topics.model import AnyModel
from spark_anchor.topics.tables import make_selection
from spark_anchor.topics.topics import Topics
from spark_anchor.train.teaching.gathering import Quota, Supplied, gather_rows, share_out_tags
from spark_anchor.train.teaching.sample import Sample, number_tags
from spark_anchor.train.teaching.tags import warn_of_small_categories
from spark_anchor.train.teaching.validation import Predictions, cross_validate
from spark_anchor.tuning import teaching as tuning


def apply_corrections(model: AnyModel, documents: Documents, supplied: Supplied) -> AnyModel:
    """Return the model that has learned these documents' tags. Its summary says how well."""
    known = list_categories(model.topics.categories)
    with stage("correct", "Learning the categories"):
        sample = _gather_tagged(model, documents, supplied, known)
        names = sorted({*known, *sample.rows["category"].to_pylist()})
        tags = number_tags(sample, names)
        evidence = damp_counts(sample.counts)
        topics = correct_topics(model.topics, evidence, tags, names)
        summary = dict(model.summary)
        if not known:

            def learn(shown: np.ndarray, held: np.ndarray) -> Predictions:
                is_shown = shown >= 0
                trial = correct_topics(model.topics, evidence[is_shown], shown[is_shown], names)
                return _predict(trial, evidence[held], names)

            calibration, scorecard = cross_validate(learn, tags, names)
            topics = replace(topics, calibration=calibration)
            summary["categories"] = scorecard.summarize()

    before, after = (
        int(np.count_nonzero(_predict(each, evidence, names).categories == tags))
        for each in (model.topics, topics)
    )
    log.info(f"  Of {len(tags):,} tagged rows, {before:,} had their category, and {after:,} now do")
    added = set(supplied.tags.name_categories(known).values()).difference(known)
    rows = {name: sample.rows["category"].to_pylist().count(name) for name in sorted(added)}
    summary["warnings"] = [*summary["warnings"], *warn_of_small_categories(rows)]
    summary["new_topic_ids"] = [*summary["new_topic_ids"], *topics.ids[model.k :].tolist()]
    summary.update(tagged_documents=len(tags), corrected_documents=after - before)
    topics = refresh_anchors(topics, model.vocabulary, changed=np.arange(topics.k) >= model.k)
    settings = model.settings and model.settings | {"k": topics.k}
    return replace(model, topics=topics, summary=summary, settings=settings)


def correct_topics(
    topics: Topics, evidence: sp.csr_matrix, tags: np.ndarray, names: list[str]
) -> Topics:
    """Return topics that give most of these documents the categories that their tags number."""
    terms = evidence[:, : topics.counts.shape[0]]
    topics = _adopt_free_topics(topics, evidence, tags, names)
    topics = _add_missing_categories(topics, terms, tags, names)
    is_owner = np.array(topics.categories, object) == np.array(names, object)[:, None]
    totals = topics.counts.sum_words()
    step = 1.0
    for _ in range(tuning.CORRECTION_ROUNDS):
        right = topics.one_topic_scores.compute_posteriors(evidence).clip(1e-300) * is_owner[tags]
        errors = (1 - right.sum(axis=1) / tuning.CORRECTED_SHARE).clip(0)
        if not errors.any():
            break
        step = min(step, tuning.MOST_MOVED * totals.sum() / (errors @ count_tokens(terms)))
        targets = sp.diags(step * errors) @ make_selection(right.argmax(axis=1), topics.k)
        counts = topics.counts + topics.counts.convert(terms.T @ targets)
        counts = counts.scale(by_word=totals / counts.sum_words().clip(1e-9))
        topics = replace(topics, counts=counts, pinned_probabilities=None, pinned_prevalence=None)
        step *= tuning.CORRECTION_GROWTH
    return topics


def _gather_tagged(
    model: AnyModel, documents: Documents, supplied: Supplied, known: list[str]
) -> Sample:
    names = supplied.tags.name_categories(known)
    shares = share_out_tags(supplied.tags, names, tuning.MOST_CORRECTIONS)
    columns = documents.name_columns(model.vocabulary)
    width = len(columns or model.vocabulary)
    rows = gather_rows(documents, Quota(0, 0, shares, names), width, seed=0)
    sample = Sample.count_for(model, rows, columns)
    if sample.counts.shape[0] == 0:
        raise InputError("No tagged row has a word that the model knows. Check the text column.")
    return sample


def _adopt_free_topics(
    topics: Topics, evidence: sp.csr_matrix, tags: np.ndarray, names: list[str]
) -> Topics:
    """Give each free topic to the category that most of its tagged rows have."""
    found = topics.one_topic_scores.compute_posteriors(evidence).argmax(axis=1)
    owners = list(topics.categories)
    for topic in np.unique(found):
        votes = np.bincount(tags[found == topic])
        is_clear = votes.max() >= max(tuning.ADOPTING_ROWS, tuning.ADOPTING_SHARE * votes.sum())
        if owners[topic] is None and is_clear:
            owners[topic] = names[votes.argmax()]
    return replace(topics, categories=owners)


def _add_missing_categories(
    topics: Topics, terms: sp.csr_matrix, tags: np.ndarray, names: list[str]
) -> Topics:
    """Make a topic of the rows of each category that owns none."""
    missing = [tag for tag in np.unique(tags) if names[tag] not in topics.categories]
    if not missing:
        return topics
    counts = (terms.T @ make_selection(tags, len(names))[:, missing]).toarray()
    sizes = counts.sum(axis=0)
    alpha = np.full(len(missing), topics.alpha.min())
    wider = topics.append(counts, alpha, (counts / sizes).T)
    return replace(wider, categories=[*topics.categories, *(names[tag] for tag in missing)])


def _predict(topics: Topics, evidence: sp.csr_matrix, names: list[str]) -> Predictions:
    groups = group_by_category(topics.categories)
    choice = choose_categories(topics.one_topic_scores, evidence, groups)
    owners = np.array([-1 if name is None else names.index(name) for name in topics.categories])
    return Predictions(owners[choice.topics], choice.log_odds)
