"""Let a function of the user's name the topics."""

from collections.abc import Callable

from spark_anchor.corpus.documents import Documents
from spark_anchor.errors import InputError
from spark_anchor.report.reporting import build_report
from spark_anchor.settings.report import ReportSettings
from spark_anchor.topics.describing import list_top_words
from spark_anchor.topics.model import Model

TERMS = 15


def ask_for_names(
    model: Model,
    function: Callable[[list[str], list[str]], str | None],
    documents: Documents | None,
) -> dict[int, str]:
    """Return the names that the function gives, by topic."""
    if not callable(function):
        raise InputError(
            "Give a LanguageModel, or a function that takes a topic's words and passages and "
            "returns a name. For names that you have already, use rename_topics."
        )
    passages = list_passages(model, documents)
    names = {}
    for topic, words in enumerate(list_top_words(model, TERMS)):
        if (name := function(words, passages[topic])) is not None:
            names[topic] = name
    return names


def list_passages(model: Model, documents: Documents | None) -> list[list[str]]:
    """Return up to five typical passages for each topic, or none without documents."""
    passages: list[list[str]] = [[] for _ in range(model.k)]
    if documents is not None:
        typical = build_report(model, documents, ReportSettings()).typical_documents
        for topic, text in zip(typical["topic"], typical["text"], strict=True):
            passages[topic].append(text)
    return passages
