"""What the page tells a reader who did not make the model."""

import re

import numpy as np

from spark_anchor.effects.shares import MOST_TOPICS
from spark_anchor.errors import respelled
from spark_anchor.report.findings import Findings
from spark_anchor.settings.base import flag
from spark_anchor.settings.report import ReportSettings
from spark_anchor.text.languages import NAMES
from spark_anchor.topics.model import Model
from spark_anchor.tuning.fit import RECURRING_COSINE
from spark_anchor.version import __version__

_FEW_DOCUMENTS = 20  # for each topic
# By words of the warning, since stored models keep only its text.
MEANINGS = {
    "distinct topics, so": "There are more topics than the text supports. Some are halves of one "
    "subject, or mean nothing.",
    "are almost empty": "Some topics have almost no text. Pass over the smallest ones.",
    "No topic matches": "These topics have nothing to do with the earlier model's, so do not "
    "compare their numbers.",
    "has drifted": "A topic's words have moved away from its name. Go by the words.",
    "has faded": "A named topic has all but left the text. Its words are from earlier days.",
    "Near-duplicate topics": "Some topics are nearly the same. Read them as one, and add up their "
    "prevalence.",
    "near the top of many topics": "Some words turn up in many topics. Go by the other words.",
    "are merely the": "Some topics only gather the documents of another language, whatever those "
    "are about.",
    "does not know": "Most words of these documents are new to the model, so the figures describe "
    "only a small part of what they say.",
    "because of their dates": "Some documents have no usable date. They count in the totals, but "
    "not in the trends.",
    "few clusters": "The documents come from few sources, so the intervals are rough.",
    "have no intervals": "The trends and groups are shown without their uncertainty, and look "
    "flatter than they are.",
    "documents are left out": "Some documents lack a source or a known word, and are in no trend.",
}


def explain_warning(warning: str) -> dict[str, str]:
    """Return what it means for a reader, and the message for whoever fits the model."""
    found = (meaning for sign, meaning in MEANINGS.items() if sign in warning)
    return {
        "meaning": next(found, "Something in the fit needs a look by whoever made the model."),
        "message": re.sub(r"`([^`]*)`", r"\1", respelled(warning, flag)),
    }


def describe_trust(model: Model, findings: Findings) -> list[str]:
    """Return sentences on this fit, from its own figures. They name no option."""
    k = model.k
    sentences = []
    corpus = findings.corpus
    if findings.stability is None:
        sentences.append(
            "Stability was not measured. Another fit of the same text would divide some subjects "
            "in another way. Before you build on a topic, ask whoever made this report to check "
            "that it comes back."
        )
    else:
        stable = np.sum(findings.stability >= RECURRING_COSINE)
        rest = " The others are one way among several to divide the text." if stable < k else ""
        sentences.append(
            f"{stable:,} of {k:,} topics come back when the model is fitted again (stability of "
            f"{RECURRING_COSINE} or more).{rest}"
        )
    if findings.coherence is not None:
        loose = np.sum(findings.coherence <= 0)
        sentences.append(
            f"In {loose:,} of {k:,} topics the main words meet no more often than by chance. Read "
            "their typical documents before you give them a meaning."
            if loose
            else "In every topic, the main words meet more often than by chance."
        )
    if flagged := sum(flag is not None for flag in model.topic_junk):
        sentences.append(
            f"{flagged:,} of {k:,} topics are marked as junk, since their words look like no "
            "subject. That is a guess, so read their documents before you pass them over."
        )
    if model.topics.has_categories and (scores := model.summary.get("categories")):
        sentences.append(
            f"In a test on {scores['tagged_rows']:,} tagged documents, {scores['accuracy']:.1%} "
            "were put in the right category."
        )
    if 0 < (documents := model.summary.get("documents", 0)) < _FEW_DOCUMENTS * k:
        sentences.append(
            f"The model saw only {documents:,} documents for {k:,} topics, so a topic may reflect "
            "just a few of them."
        )
    if corpus:
        share = corpus["known_tokens"] / (corpus["known_tokens"] + corpus["unknown_tokens"])
        sentences.append(
            f"The model knows {share:.0%} of the words in these documents, apart from everyday "
            "ones such as “the”. "
            f"{corpus['empty_documents']:,} of {corpus['documents']:,} documents have none of "
            "them, and are in no topic."
        )
    else:
        sentences.append(
            "This report was made with no documents, so it shows no examples or coherence."
        )
    return sentences


def describe_methods(model: Model, findings: Findings, settings: ReportSettings) -> str:
    """Return a paragraph for a paper."""
    sentences = _describe_fit(model) if "method" in model.settings else []
    sentences = sentences or [
        f"{model.k:,} topics over {len(model.vocabulary):,} terms were given."
    ]
    if findings.corpus:
        sentences.append(
            f"Topic shares of {findings.corpus['documents']:,} documents are posterior means under "
            f"a Dirichlet prior with a total of {model.alpha.sum():.3g}. Overall prevalence is "
            "their unweighted mean over documents with a known term."
        )
    if findings.coherence is not None:
        sentences.append(
            f"Mean coherence (NPMI of the top ten terms, over these documents) was "
            f"{findings.coherence.mean():.3f}."
        )
    if findings.stability is not None:
        fits = "refits of 80% resamples" if settings.stability else "the runs of the consensus"
        sentences.append(
            f"Mean stability (the cosine of a topic with its match in {fits}) was "
            f"{findings.stability.mean():.2f}."
        )
    if (findings.over_time or findings.by_group) and model.k <= MOST_TOPICS:
        errors = "robust errors, with copies of a text as one cluster"
        if settings.cluster_col:
            errors = f"errors clustered by “{settings.cluster_col}” and by copies of a text"
        sentences.append(
            "Prevalence by period or group is the unweighted mean of an unbiased linear estimate "
            f"of each document's shares, projected on the simplex. Its 95% intervals use {errors}, "
            "never less than the pooled errors. With fitted topics, they are widened by a bound on "
            "how much those shrink differences. Tests allow for the false discovery rate "
            "(Benjamini and Hochberg): over all topics for differences between groups, and within "
            "each topic for its peaks."
        )
    return " ".join(sentences)


def _describe_fit(model: Model) -> list[str]:
    given = model.settings
    summary = model.summary
    sketch = "word co-occurrence"
    if given.get("projection") != "none" and given.get("dimensions"):
        sketch += f" projected to {given['dimensions']:,} dimensions"
    runs = f", as the consensus of {given['runs']} runs" if given.get("runs", 1) > 1 else ""
    sentences = [
        f"A model of {model.k:,} topics was fitted with spark-anchor (report by version "
        f"{__version__}) to {summary.get('documents', 0):,} documents, with "
        f"{summary.get('tokens', 0):,} tokens of {len(model.vocabulary):,} terms.",
        *_describe_reading(model),
        f"Topics were found by the {given['method']} anchor-word method on {sketch}, and refined "
        f"in {summary.get('refine_passes', 0)} passes (seed {given.get('seed', 0)}){runs}.",
    ]
    if model.topics.vectors is not None:
        sentences.append("Embeddings of the documents guided the fit.")
    if scores := summary.get("categories"):
        sentences.append(
            f"Categories were learned from {scores['tagged_rows']:,} tagged documents, with a "
            f"cross-validated accuracy of {scores['accuracy']:.1%}."
        )
    longest = model.topics.document_model.one_topic_length
    if longest == np.inf:
        sentences.append("Each document was taken to have one topic.")
    elif longest >= 1:
        sentences.append(f"Documents of up to {longest:.0f} tokens were taken to have one topic.")
    if "updated_documents" in summary:
        sentences.append("The model was then updated with later documents.")
    if edits := ", ".join(dict.fromkeys(edit["edit"] for edit in model.history.edits)):
        sentences.append(f"It was edited afterwards ({edits}).")
    return sentences


def _describe_reading(model: Model) -> list[str]:
    given = model.settings
    tokenizer = model.reader.tokenizer
    languages = ", ".join(NAMES.get(code, code).title() for code in tokenizer.languages)
    sentences = []
    if languages and tokenizer.stop_words:
        sentences.append(f"Stop words were removed ({languages}).")
    if "forms" in tokenizer.learns:
        sentences.append("Inflected forms were joined.")
    if "phrases" in tokenizer.learns:
        sentences.append("Frequent phrases were made single terms.")
    if given.get("min_df") and given.get("max_df"):
        most = given["max_df"]
        sentences.append(
            f"Terms needed a document frequency from {given['min_df']:,} to "
            f"{format(most, '.0%' if most <= 1 else ',')}."
        )
    return sentences
