"""Signs that a fit needs another look, as sentences for the user."""

import numpy as np

from spark_anchor.infer.tables import SparseTopics, above, inner_products, scaled, word_sums
from spark_anchor.learn.alignment import DRIFTED
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.text.folding import fold
from spark_anchor.text.languages import NAMES, common_words
from spark_anchor.text.lemmas import is_known

DUPLICATE_COSINE = 0.9
_TOP_WORDS, _FEW_TOPICS = 15, 3
_MOST_JUDGED = 500  # of the largest topics: one that holds a whole language is among them


def near_duplicates(model: TopicModel) -> list[tuple[int, int]]:
    """Pairs of topics with almost the same words, the closest first."""
    rows = model._topic_word
    if isinstance(rows, SparseTopics):
        rows = rows.by_topic
        rows = above(scaled(rows, word_sums(rows.power(2)).clip(1e-30) ** -0.5), 0.02)
    else:
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    with single_threaded_blas():
        cosine = inner_products(rows, rows)
    pairs = [(int(a), int(b)) for a, b in np.argwhere(cosine > DUPLICATE_COSINE) if a < b]
    return sorted(pairs, key=lambda pair: -cosine[pair])


def stop_word_candidates(model: TopicModel) -> list[str]:
    """Words near the top of so many topics that they tell none apart."""
    if len(model.vocabulary) < 3 * _TOP_WORDS * min(model.k, 10):
        return []  # so few words are bound to repeat
    words, topics = np.unique(model._ranked(_TOP_WORDS, {}), return_counts=True)
    order = np.argsort(-topics, kind="stable")
    return [model.vocabulary[w] for w in words[order][topics[order] >= max(3, 0.3 * model.k)][:20]]


def language_topics(model: TopicModel) -> dict[str, list[int]]:
    """Topics of a second language's words, or of the function words of one that was not found."""
    terms, languages = model._tokenizer.terms, model._tokenizer.languages
    found: dict[str, list[int]] = {}
    if not (terms and terms.from_text and languages):
        return found
    first, others = languages[0], languages[1:]
    for topic, words in enumerate(model.top_words(_TOP_WORDS)[:_MOST_JUDGED]):
        folded = set(map(fold, words)) - common_words(first)
        hits = {code: 3 * len(folded & common_words(code)) for code in NAMES}
        if others:
            foreign = [word for word in words if not is_known(word, first)]
            hits |= {code: 2 * sum(is_known(word, code) for word in foreign) for code in others}
        code = max(hits, key=hits.__getitem__)
        if code != first and hits[code] > _TOP_WORDS:
            found.setdefault(code, []).append(topic)
    # A language that has many topics has its subjects told apart.
    return {code: topics for code, topics in found.items() if len(topics) <= _FEW_TOPICS}


def fit_warnings(model: TopicModel, real_directions: int | None) -> list[str]:
    found = []
    if real_directions and real_directions < model.k:
        found.append(
            f"The corpus shows only about {real_directions} distinct topics, so some of these "
            f"{model.k} are splits or noise. Try -k {max(2, real_directions)}."
        )
    elif empty := np.count_nonzero(model.prevalence < 0.005 / model.k):
        which = "Some" if "new_topic_ids" in model.summary else "The last"  # aligned: in any order
        found.append(f"{which} {empty} of {model.k} topics are almost empty. Try a smaller -k.")
    if len(model.summary.get("new_topic_ids", ())) == model.k:
        found.append(
            "No topic matches one of --align-to, so all have new ids. Check that it names a model "
            "of the same kind of documents."
        )
    for topic, similarity in enumerate(model.summary.get("similarities", ())):
        if model._names[topic] and similarity is not None and similarity < DRIFTED:
            found.append(
                f"Topic {model._names[topic]!r} has drifted from the one that had its name "
                f"(similarity {similarity:.2f}): it is now {' '.join(model.top_words(5)[topic])}. "
                "Check that the name still fits."
            )
    if pairs := near_duplicates(model):
        names = model.topic_names
        shown = "; ".join(f"{a} and {b} ({names[a]})" for a, b in pairs[:3])
        more = f"; and {len(pairs) - 3} more pairs" if len(pairs) > 3 else ""
        other = ", or the default --method" if model.settings["method"] == "plain" else ""
        found.append(f"Near-duplicate topics: {shown}{more}. Try a smaller -k{other}.")
    if words := stop_word_candidates(model):
        found.append(
            f"These words are near the top of many topics: {', '.join(words)}. If they say nothing "
            "about the subject, leave them out with --drop-words."
        )
    for code, topics in language_topics(model).items():
        shown = "; ".join(f"{topic} ({model.topic_names[topic]})" for topic in topics[:3])
        fix = "Fit each language apart, or translate first"
        if code not in model._tokenizer.languages:
            fix += f", or add --language {code} to the corpus's own to leave out its stop words"
        found.append(
            f"These topics are merely the {NAMES[code].title()} documents, and no subject: "
            f"{shown}. {fix}."
        )
    return found
