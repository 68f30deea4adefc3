"""The data that the page's scripts read, as plain values for JSON."""

import hashlib
import json
import math
from collections.abc import Callable

import numpy as np

from spark_anchor.effects.shares import MOST_TOPICS
from spark_anchor.report.about import describe_methods, describe_trust, explain_warning
from spark_anchor.report.findings import Breakdown, Findings
from spark_anchor.report.layout import measure_overlaps, place_topics
from spark_anchor.report.page_words import (
    Json,
    find_forms,
    index_words,
    list_languages,
    list_topic_words,
)
from spark_anchor.report.trends import MOST_FALSE_DISCOVERIES, Differences
from spark_anchor.report.typical import Example
from spark_anchor.runtime.threads import chunks
from spark_anchor.settings.report import ReportSettings
from spark_anchor.topics.curation import FORMAT
from spark_anchor.topics.describing import list_top_words
from spark_anchor.topics.model import Model
from spark_anchor.topics.tree import Tree, coarsen
from spark_anchor.tuning.fit import RECURRING_COSINE
from spark_anchor.version import __version__

_PARTNERS = 4
_LEAST_CORRELATION = 0.02
_ALIKE = 2
_LEAST_OVERLAP = 0.2
_TOPICS_AT_ONCE = 256

Neighbours = list[tuple[int, float | None]]  # other topics, each with how close it is


def gather_page_data(model: Model, findings: Findings, settings: ReportSettings) -> Json:
    """Return all that the page shows."""
    index = index_words(model)
    warnings = [*model.summary.get("warnings", []), *findings.warnings]
    return {
        "version": __version__,
        "topics": _describe_topics(model, findings),
        "languages": list_languages(model),
        "index": [[term, *pairs] for term, pairs in index.items()],
        "forms": find_forms(model, set(index)),
        "tree": [_describe_level(model, size) for size in Tree(model).levels[:-1]] or None,
        "vocabulary": len(model.vocabulary),
        "time": _describe_periods(findings, settings.time_col),
        "groups": findings.by_group and _describe_axis(findings.by_group, settings.group_col),
        "corpus": findings.corpus or None,
        "cluster": settings.cluster_col,
        "changes": None if findings.changes is None else findings.changes.to_pylist(),
        "scores": model.summary.get("categories"),
        "hasVectors": model.topics.vectors is not None,
        "stable": RECURRING_COSINE,
        "mostFalseDiscoveries": MOST_FALSE_DISCOVERIES,
        "trust": describe_trust(model, findings),
        "methods": describe_methods(model, findings, settings),
        "settings": {name: value for name, value in model.settings.items() if value is not None},
        "warnings": [explain_warning(warning) for warning in warnings],
        "edits": None if model.finer else _describe_edits(model),  # A level cannot be edited.
    }


def _describe_topics(model: Model, findings: Findings) -> list[Json]:
    correlations = findings.correlations
    overlaps = measure_overlaps(model.topics.probabilities)
    partners = _find_neighbours(correlations.compute_rows, model.k, _PARTNERS, _LEAST_CORRELATION)
    alike = _find_neighbours(overlaps.__getitem__, model.k, _ALIKE, _LEAST_OVERLAP)
    places = None
    if model.k <= MOST_TOPICS:  # The layout's time is cubic in k.
        places = place_topics(overlaps, correlations.compute_rows())
    words = list_topic_words(model.topics, model.vocabulary)
    names = model.topic_names
    flags = model.topic_junk
    return [
        {
            "topicId": int(model.topic_ids[topic]),
            "name": names[topic],
            "named": bool(model.topics.names[topic]),
            "anchor": model.anchors[topic],
            "category": model.topics.categories[topic],
            "junk": flag and flag._asdict(),
            "prevalence": _round(findings.prevalence[topic]),
            "coherence": None if findings.coherence is None else _round(findings.coherence[topic]),
            "stability": None if findings.stability is None else _round(findings.stability[topic]),
            "place": None if places is None else places[topic].round(4).tolist(),
            "partners": partners[topic],
            "alike": alike[topic],
            **words[topic],
            "examples": [_describe_example(example) for example in findings.examples[topic]],
        }
        for topic, flag in enumerate(flags)
    ]


def _find_neighbours(
    get_closeness: Callable[[slice], np.ndarray], k: int, most: int, least: float
) -> list[Neighbours]:
    """Return each topic's `most` closest others, of those that are at `least` so close."""
    neighbours = []
    for part in chunks(k, _TOPICS_AT_ONCE):
        for topic, closeness in enumerate(get_closeness(part), part.start):
            others = np.flatnonzero(closeness >= least)
            others = others[others != topic]
            closest = others[np.argsort(-closeness[others], kind="stable")[:most]]
            neighbours.append([(other, _round(closeness[other])) for other in closest.tolist()])
    return neighbours


def _describe_example(example: Example) -> Json:
    """The pieces of its text are plain, or pairs of a word as written and its topic."""
    pieces: list[str | tuple[str, int]] = []
    done = 0
    for start, end, word in example.spans or []:
        pieces.append(example.text[done:start])
        pieces.append((example.text[start:end], example.word_topics[word]))
        done = end
    pieces.append(example.text[done:])
    return {**example.about, "share": _round(example.share), "text": pieces}


def _describe_level(model: Model, size: int) -> Json:
    return {"names": coarsen(model, size).topic_names, "groups": Tree(model).groups(size).tolist()}


def _describe_edits(model: Model) -> Json:
    """The browser keeps a reader's edits under the key."""
    identity = json.dumps([model.topic_names, list_top_words(model, 10), model.history.edits])
    return {"format": FORMAT, "key": hashlib.sha256(identity.encode()).hexdigest()[:16]}


def _describe_periods(findings: Findings, column: str | None) -> Json | None:
    timeline = findings.timeline
    if timeline is None or findings.over_time is None:
        return None
    return _describe_axis(findings.over_time, column) | {
        "unit": timeline.unit,
        "span": timeline.span,
        "starts": [start.isoformat() for start in timeline.starts],
    }


def _describe_axis(breakdown: Breakdown, column: str | None) -> Json:
    """Each table has a row for each topic."""
    trends = breakdown.trends
    has_intervals = not np.isnan(trends.low).all()
    return {
        "column": column,
        "labels": breakdown.labels,
        "regular": breakdown.regular,
        "documents": breakdown.documents.tolist(),
        "shares": _list_millionths(trends.prevalence),
        "lows": _list_millionths(trends.low) if has_intervals else None,
        "highs": _list_millionths(trends.high) if has_intervals else None,
        "above": [np.flatnonzero(verdicts > 0).tolist() for verdicts in trends.verdicts.T],
        "below": [np.flatnonzero(verdicts < 0).tolist() for verdicts in trends.verdicts.T],
        "average": trends.average.round(6).tolist(),
        "tiny": trends.is_tiny.tolist(),
        "thin": trends.is_thin.tolist(),
        "peaks": trends.peaks.tolist(),
        "differences": trends.differences and _describe_differences(trends.differences),
    }


def _describe_differences(differences: Differences) -> Json:
    return {
        "baseline": differences.baseline,
        "values": _list_millionths(differences.values),
        "lows": _list_millionths(differences.low),
        "highs": _list_millionths(differences.high),
        # Rounded down, so that none crosses the threshold.
        "q": _list_millionths(np.floor(1e6 * differences.q) / 1e6),
    }


def _list_millionths(table: np.ndarray) -> list[list[int | None]]:
    """Turn labels x topics into a row for each topic. Whole numbers take half the room."""
    millionths = np.nan_to_num(1e6 * table.T).round().astype(np.int64)
    return np.ma.masked_array(millionths, np.isnan(table.T)).tolist()


def _round(value: float) -> float | None:
    return None if math.isnan(value) else float(f"{value:.3g}")
