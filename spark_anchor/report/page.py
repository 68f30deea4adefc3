"""The report as one HTML file. The corpus reaches it only as JSON, which scripts show as text."""

import base64
import hashlib
import html
import json
from importlib import resources
from string import Template
from typing import Any

import numpy as np

from spark_anchor.effects.shares import MOST_TOPICS
from spark_anchor.report.about import explained, methods, trust
from spark_anchor.report.findings import Breakdown, Findings
from spark_anchor.report.layout import topic_places, word_overlaps
from spark_anchor.report.typical import Example
from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.settings.report import ReportSettings
from spark_anchor.topics.curation import FORMAT
from spark_anchor.topics.describing import list_top_words
from spark_anchor.topics.model import Model
from spark_anchor.topics.ranking import rank_by_relevance, share_out_words
from spark_anchor.topics.tree import Tree, coarsen
from spark_anchor.tuning.fit import RECURRING_COSINE
from spark_anchor.version import __version__

WORDS = 14  # of a topic, at each stop of the slider
WEIGHTS = [step / 10 for step in range(11)]
SEARCHABLE_WORDS = 20_000
_PARTNERS = 4
_LEAST_CORRELATION = 0.02
_ALIKE = 2
_LEAST_OVERLAP = 0.2
_SCRIPTS = (
    *("base", "lists", "charts", "downloads", "search", "table", "tree", "map", "matrix"),
    *("changes", "curation", "topic", "about", "main"),
)


def page_html(model: Model, findings: Findings, settings: ReportSettings) -> str:
    with single_threaded_blas():
        content = _page_data(model, findings, settings)
    data = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)])
    return Template(_asset("page.html")).substitute(
        script=script,
        title=html.escape(settings.title),
        hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=_asset("page.css"),
        data=data.replace("<", "\\u003c"),  # so that no text can end or prolong its script element
    )


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _page_data(model: Model, findings: Findings, settings: ReportSettings) -> dict[str, Any]:
    overall = model.topics.probabilities.mix(model.prevalence)
    rankings = rank_by_relevance(model.topics, WEIGHTS, WORDS)
    names, has_map = model.topic_names, model.k <= MOST_TOPICS  # the layout's time is cubic in k
    overlaps = word_overlaps(model.topics.probabilities.to_array())
    places = topic_places(overlaps, findings.correlations) if has_map else None
    topics = [
        {
            "topicId": int(model.topic_ids[topic]),
            "name": names[topic],
            "named": bool(model.topics.names[topic]),
            "anchor": model.anchors[topic],
            "prevalence": _short(findings.prevalence[topic]),
            "coherence": None if findings.coherence is None else _short(findings.coherence[topic]),
            "stability": None if findings.stability is None else _short(findings.stability[topic]),
            "place": None if places is None else places[topic].round(4).tolist(),
            "partners": _partners(findings.correlations, topic, _PARTNERS, _LEAST_CORRELATION),
            "alike": _partners(overlaps, topic, _ALIKE, _LEAST_OVERLAP),
            **_words(model, topic, rankings[topic], overall),
            "examples": [_example(example) for example in findings.examples[topic]],
        }
        for topic in range(model.k)
    ]
    time = _breakdown(findings.over_time, settings.time_col)
    if time and findings.timeline:
        starts = [start.isoformat() for start in findings.timeline.starts]
        time |= {"unit": findings.timeline.unit, "span": findings.timeline.span, "starts": starts}
    index = _word_index(model, overall)
    warnings = model.summary.get("warnings", [])
    return {
        "version": __version__,
        "topics": topics,
        "index": index,
        "forms": _forms(model, {entry[0] for entry in index}),
        "tree": [_level(model, size) for size in Tree(model).levels[:-1]] or None,
        "vocabulary": len(model.vocabulary),
        "time": time,
        "groups": _breakdown(findings.by_group, settings.group_col),
        "corpus": findings.corpus or None,
        "cluster": settings.cluster_col,
        "changes": None if findings.changes is None else findings.changes.to_pylist(),
        "stable": RECURRING_COSINE,
        "trust": trust(model, findings),
        "methods": methods(model, findings, settings),
        "settings": {name: value for name, value in model.settings.items() if value is not None},
        "warnings": [explained(warning) for warning in (*warnings, *findings.warnings)],
        "edits": None if model.finer else _edits(model),  # `edit` knows only the finest topics
    }


def _words(
    model: Model, topic: int, rankings: list[np.ndarray], overall: np.ndarray
) -> dict[str, Any]:
    """Every word that some stop of the slider shows, and each stop's places in that list."""
    own = model.topics.probabilities.get_topic(topic)
    words = sorted(set(np.concatenate(rankings).tolist()), key=lambda word: (-own[word], word))
    place = {word: n for n, word in enumerate(word for word in words if own[word] > 0)}
    mass = model.prevalence[topic] * own[list(place)] / overall[list(place)].clip(1e-300)
    return {
        "words": [model.vocabulary[word] for word in place],
        "probabilities": [_short(own[word]) for word in place],  # p(word | topic)
        "exclusive": mass.round(3).tolist(),  # p(topic | word)
        "rankings": [[place[w] for w in ranking.tolist() if w in place] for ranking in rankings],
    }


def _word_index(model: Model, overall: np.ndarray) -> list[list[Any]]:
    """For the search: a common word, and then pairs of a topic and p(topic | word) in percent."""
    words = np.argsort(-overall, kind="stable")[: min(SEARCHABLE_WORDS, np.count_nonzero(overall))]
    shares = share_out_words(model.topics, words)
    entries = []
    for word, row in zip(words, shares, strict=True):
        topics = np.flatnonzero(row >= min(0.1, row.max()))[:10]
        pairs = [n for t in topics for n in (int(t), round(100 * float(row[t])))]
        entries.append([model.vocabulary[word], *pairs])
    return entries


def _forms(model: Model, terms: set[str]) -> dict[str, str]:
    """For the search: other forms of these terms."""
    forms = list(model.reader.tokenizer.forms.to_dict())
    found = model.reader.tokenizer.find_terms(forms).to_pylist()
    return {form: term for form, term in zip(forms, found, strict=True) if term in terms}


def _level(model: Model, size: int) -> dict[str, Any]:
    return {"names": coarsen(model, size).topic_names, "groups": Tree(model).groups(size).tolist()}


def _edits(model: Model) -> dict[str, str]:
    """The browser keeps a reader's edits under the key."""
    identity = json.dumps([model.topic_names, list_top_words(model, 10), model.history.edits])
    return {"format": FORMAT, "key": hashlib.sha256(identity.encode()).hexdigest()[:16]}


def _partners(closeness: np.ndarray, topic: int, most: int, least: float) -> list[list[Any]]:
    row = closeness[topic]
    others = [t for t in np.argsort(-row, kind="stable")[: most + 1].tolist() if t != topic]
    return [[t, _short(row[t])] for t in others[:most] if row[t] >= least]


def _example(example: Example) -> dict[str, Any]:
    """Its pieces are plain text, or pairs of a word as written and its topic."""
    pieces: list[Any] = []
    done = 0
    for start, end, word in example.spans or []:
        pieces += [example.text[done:start], [example.text[start:end], example.word_topics[word]]]
        done = end
    return {**example.about, "share": _short(example.share), "text": [*pieces, example.text[done:]]}


def _breakdown(breakdown: Breakdown | None, column: str | None) -> dict[str, Any] | None:
    if breakdown is None:
        return None
    trends = breakdown.trends
    return {
        "column": column,
        "labels": breakdown.labels,
        "regular": breakdown.regular,
        "documents": breakdown.documents.tolist(),
        "shares": _millionths(trends.prevalence),
        "lows": _millionths(trends.low),
        "highs": _millionths(trends.high),
        "average": trends.average.round(6).tolist(),
        "thin": trends.is_thin.tolist(),
        "peaks": trends.peaks.tolist(),
        "clear": trends.is_clear.tolist(),
    }


def _millionths(table: np.ndarray) -> list[list[int | None]]:
    """By topic. Whole numbers take half the room."""
    return [[None if v != v else round(v) for v in row] for row in (1e6 * table.T).tolist()]


def _short(value: float) -> float | None:
    return None if value != value else float(f"{value:.3g}")
