"""Signs that a fit needs another look, as sentences for the user."""

from collections.abc import Iterator

import numpy as np

from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.text.languages import NAMES
from spark_anchor.topics.describing import list_top_words
from spark_anchor.topics.flagging import find_language_topics
from spark_anchor.topics.model import Model
from spark_anchor.topics.ranking import find_likeliest_words
from spark_anchor.topics.tables import multiply_rows
from spark_anchor.topics.topics import Topics
from spark_anchor.tuning import answers as tuning
from spark_anchor.tuning.fit import SHORT_TOKENS

_ENCODER = "all-MiniLM-L6-v2"
_MULTILINGUAL_ENCODER = "paraphrase-multilingual-MiniLM-L12-v2"
_TOP_WORDS = 15
_SHOWN = 3  # examples in a warning
_EMPTY_SIZE = 0.005  # of a mean topic
_WIDESPREAD_SHARE = 0.3  # of the topics, that a word must be near the top of


def list_warnings(model: Model, real_directions: int | None) -> list[str]:
    """Return all that is amiss. `real_directions` is the number of topics that the sketch shows."""
    return [
        *_check_size(model, real_directions),
        *_check_alignment(model),
        *_check_duplicates(model),
        *_check_filler(model),
        *_check_languages(model),
    ]


def recommend_encoder(model: Model) -> str | None:
    """Say that an encoder would help a fit of text, unless it had one or a warning says so."""
    if model.topics.vectors or any(
        _MULTILINGUAL_ENCODER in own for own in model.summary["warnings"]
    ):
        return None
    languages = model.reader.tokenizer.languages
    if len(languages) > 1:
        cause = "This text has several languages, and an encoder would find subjects across them"
    elif model.summary["tokens"] <= SHORT_TOKENS * model.summary["documents"]:
        cause = "These texts are short, and an encoder would give them better labels"
    else:
        return None
    name = _ENCODER if languages in ((), ("en",)) else _MULTILINGUAL_ENCODER
    return f"{cause}: install spark-anchor[encoder], and set encoder to {name}."


def find_near_duplicates(topics: Topics) -> list[tuple[int, int]]:
    """Return the pairs of topics with almost the same words, the closest first."""
    rows = topics.probabilities.make_unit_rows()
    with single_threaded_blas():
        cosines = multiply_rows(rows, rows)
    close = np.argwhere(cosines > tuning.DUPLICATE_COSINE).tolist()
    pairs = [(first, second) for first, second in close if first < second]
    return sorted(pairs, key=lambda pair: -cosines[pair])


def _check_size(model: Model, real_directions: int | None) -> Iterator[str]:
    if real_directions and max(2, real_directions) < model.k:
        yield (
            f"The corpus shows only about {real_directions} distinct topics, so some of these "
            f"{model.k} are splits or noise. Try -k {max(2, real_directions)}."
        )
    elif empty := np.count_nonzero(model.prevalence < _EMPTY_SIZE / model.k):
        is_aligned = "new_topic_ids" in model.summary  # The topics are then in any order.
        which = "Some" if is_aligned else "The last"
        yield f"{which} {empty} of {model.k} topics are almost empty. Try a smaller -k."


def _check_alignment(model: Model) -> Iterator[str]:
    if len(model.summary.get("new_topic_ids", ())) == model.k:
        yield (
            "No topic matches one of --align-to, so all have new ids. Check that it names a model "
            "of the same kind of documents."
        )
    for topic, similarity in enumerate(model.summary.get("similarities", ())):
        name = model.topics.names[topic]
        if name and similarity is not None and similarity < tuning.DRIFTED:
            yield (
                f"Topic {name!r} has drifted from the one that had its name (similarity "
                f"{similarity:.2f}): it is now {' '.join(list_top_words(model, 5)[topic])}. "
                "Check that the name still fits."
            )


def _check_duplicates(model: Model) -> Iterator[str]:
    if pairs := find_near_duplicates(model.topics):
        names = model.topic_names
        shown = "; ".join(f"{one} and {other} ({names[one]})" for one, other in pairs[:_SHOWN])
        more = f"; and {len(pairs) - _SHOWN} more pairs" if len(pairs) > _SHOWN else ""
        method = ", or the default --method" if model.settings["method"] == "plain" else ""
        yield f"Near-duplicate topics: {shown}{more}. Try a smaller -k{method}."


def _check_filler(model: Model) -> Iterator[str]:
    """Look for words near the top of so many topics that they tell none apart."""
    if model.topics.has_categories:  # The user's categories may well share their words.
        return
    if len(model.vocabulary) < 3 * _TOP_WORDS * min(model.k, 10):
        return  # So few words are bound to repeat.
    words, topics = np.unique(find_likeliest_words(model.topics, _TOP_WORDS), return_counts=True)
    order = np.argsort(-topics, kind="stable")
    widespread = words[order][topics[order] >= max(3, _WIDESPREAD_SHARE * model.k)]
    if shown := ", ".join(model.vocabulary[word] for word in widespread[:20]):
        yield (
            f"These words are near the top of many topics: {shown}. If they say nothing about the "
            "subject, leave them out with --drop-words."
        )


def _check_languages(model: Model) -> Iterator[str]:
    """Tell of topics of a second language, or of the function words of one that was not found."""
    for code, topics in find_language_topics(model.topics, model.reader).items():
        shown = "; ".join(f"{topic} ({model.topic_names[topic]})" for topic in topics)
        fix = f"Fit each language apart, or add --encoder {_MULTILINGUAL_ENCODER}"
        if code not in model.reader.tokenizer.languages:
            fix += f", or add --language {code} to the corpus's own to leave out its stop words"
        yield (
            f"These topics are merely the {NAMES[code].title()} documents, and no subject: "
            f"{shown}. {fix}."
        )
