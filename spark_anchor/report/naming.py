"""Let a function of the user's, such as a language model, name the topics."""

from collections.abc import Callable

from spark_anchor.corpus.documents import Documents
from spark_anchor.errors import InputError
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.report.reporting import report_of
from spark_anchor.settings.report import ReportSettings

_WORDS = 15


def named_by(
    model: TopicModel,
    function: Callable[[list[str], list[str]], str | None],
    documents: Documents | None,
) -> TopicModel:
    if not callable(function):
        raise InputError(
            "Give a function that takes a topic's words and passages, and returns a name. For "
            "names that you have already, use rename_topics."
        )
    passages: list[list[str]] = [[] for _ in range(model.k)]
    if documents is not None:
        typical = report_of(model, documents, ReportSettings()).typical_documents
        for topic, text in zip(typical["topic"], typical["text"], strict=True):
            passages[topic].append(text)
    names = {}
    for topic, words in enumerate(model.top_words(_WORDS)):
        if (name := function(words, passages[topic])) is not None:
            names[topic] = name
    return model.rename_topics(names)
