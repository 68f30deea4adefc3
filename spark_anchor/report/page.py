"""The report as one HTML file. The corpus reaches it only as JSON, which scripts show as text."""

import base64
import hashlib
import html
import json
from importlib import resources
from string import Template
from typing import Any

import numpy as np

from spark_anchor import __version__
from spark_anchor.errors import InputError
from spark_anchor.model.ranking import relevance_rankings, topics_given_words
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.report.findings import Breakdown, Findings
from spark_anchor.report.layout import topic_places
from spark_anchor.report.typical import Example
from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.settings.report import ReportSettings

WORDS = 14  # of a topic, at each stop of the slider
WEIGHTS = [step / 10 for step in range(11)]
SEARCHABLE_WORDS = 20_000
_PARTNERS, _LEAST_CORRELATION = 5, 0.02
_SCRIPTS = "base", "charts", "table", "map", "matrix", "topic", "about", "main"


def page_html(model: TopicModel, findings: Findings, settings: ReportSettings) -> str:
    with single_threaded_blas():
        content = _page_data(model, findings, settings)
    data = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    own = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    scripts = {"library": chart_library(), "script": f'"use strict";\n{own}'}
    digests = (hashlib.sha256(script.encode()).digest() for script in scripts.values())
    return Template(_asset("page.html")).substitute(
        scripts,
        title=html.escape(settings.title),
        hashes=" ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests),
        style=_asset("page.css"),
        data=data.replace("<", "\\u003c"),  # so that no text can end or prolong its script element
    )


def chart_library() -> str:
    try:
        from plotly.offline import get_plotlyjs
    except ImportError:
        raise InputError(
            "The report's charts need plotly. Run `pip install plotly` on the driver."
        ) from None
    return get_plotlyjs().replace("\r\n", "\n")  # as a browser will, before it checks the hash


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _page_data(model: TopicModel, findings: Findings, settings: ReportSettings) -> dict[str, Any]:
    overall = model.prevalence @ model.topic_word
    rankings = relevance_rankings(model.topic_word, model.prevalence, WEIGHTS, WORDS)
    places, names = topic_places(model.topic_word, findings.correlations), model.topic_names
    topics = [
        {
            "name": names[topic],
            "named": bool(model._names[topic]),
            "anchor": model.anchors[topic],
            "prevalence": _short(findings.prevalence[topic]),
            "coherence": None if findings.coherence is None else _short(findings.coherence[topic]),
            "place": places[topic].round(4).tolist(),
            "partners": _partners(findings.correlations, topic),
            **_words(model, topic, rankings[topic], overall),
            "examples": [_example(example) for example in findings.examples[topic]],
        }
        for topic in range(model.k)
    ]
    time = _breakdown(findings.over_time, settings.time_col)
    if time and findings.timeline:
        starts = [start.isoformat() for start in findings.timeline.starts]
        time |= {"unit": findings.timeline.unit, "span": findings.timeline.span, "starts": starts}
    return {
        "version": __version__,
        "topics": topics,
        "index": _word_index(model, overall),
        "vocabulary": len(model.vocabulary),
        "time": time,
        "groups": _breakdown(findings.by_group, settings.group_col),
        "corpus": findings.corpus or None,
        "summary": model.summary,
        "settings": {name: value for name, value in model.settings.items() if value is not None},
        "warnings": [*model.summary.get("warnings", []), *findings.warnings],
    }


def _words(
    model: TopicModel, topic: int, rankings: list[np.ndarray], overall: np.ndarray
) -> dict[str, Any]:
    """Every word that some stop of the slider shows, and each stop's places in that list."""
    own = model.topic_word[topic]
    words = sorted(set(np.concatenate(rankings).tolist()), key=lambda word: (-own[word], word))
    place = {word: n for n, word in enumerate(word for word in words if own[word] > 0)}
    mass = model.prevalence[topic] * own[list(place)] / overall[list(place)].clip(1e-300)
    return {
        "words": [model.vocabulary[word] for word in place],
        "probabilities": [_short(own[word]) for word in place],  # p(word | topic)
        "exclusive": mass.round(3).tolist(),  # p(topic | word)
        "rankings": [[place[w] for w in ranking.tolist() if w in place] for ranking in rankings],
    }


def _word_index(model: TopicModel, overall: np.ndarray) -> list[list[Any]]:
    """For the search: a common word, and then pairs of a topic and p(topic | word) in percent."""
    words = np.argsort(-overall, kind="stable")[: min(SEARCHABLE_WORDS, np.count_nonzero(overall))]
    shares = topics_given_words(model.topic_word[:, words], model.prevalence)
    entries = []
    for word, row in zip(words, shares, strict=True):
        topics = np.flatnonzero(row >= min(0.1, row.max()))[:10]
        pairs = [n for t in topics for n in (int(t), round(100 * float(row[t])))]
        entries.append([model.vocabulary[word], *pairs])
    return entries


def _partners(correlations: np.ndarray, topic: int) -> list[list[Any]]:
    row = correlations[topic]
    others = [int(other) for other in np.argsort(-row, kind="stable") if other != topic]
    return [[t, _short(row[t])] for t in others[:_PARTNERS] if row[t] >= _LEAST_CORRELATION]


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
    return {
        "column": column,
        "labels": breakdown.labels,
        "regular": breakdown.regular,
        "documents": breakdown.documents.tolist(),
        "shares": [[_short(share) for share in topic] for topic in breakdown.prevalence.T.tolist()],
    }


def _short(value: float) -> float | None:
    return None if value != value else float(f"{value:.3g}")
