"""Learn how often each topic's documents use each cue."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.packing import count_tokens
from spark_anchor.infer.solver import batch_rows
from spark_anchor.runtime.threads import chunks
from spark_anchor.text.reader import Reader
from spark_anchor.topics.cues import Cues
from spark_anchor.topics.meaning import damp_counts
from spark_anchor.topics.topics import Topics
from spark_anchor.train.teaching.sample import Sample
from spark_anchor.tuning import teaching as tuning


def learn_cues(topics: Topics, sample: Sample, trust: np.ndarray | None = None) -> Topics:
    """Return the topics with the rates of the sample's cues.

    The terms deal the documents out, and then the terms and the cues together. Rates that the
    topics have already count as much as `trust` tokens of the sample do, by topic.
    """
    lengths = count_tokens(sample.counts[:, : sample.terms])
    counts = damp_counts(sample.counts[topics.document_model.has_one_topic(lengths)])
    if not sample.cues or counts.shape[0] == 0:
        return topics
    earlier = topics.cues
    for _ in range(tuning.CUE_ROUNDS):
        uses, tokens = _count_uses(topics, counts, sample.terms)
        if earlier and trust is not None:
            uses += earlier.rates * trust
            tokens += trust
        topics = replace(topics, cues=_estimate_rates(sample.cues, uses, tokens))
    return topics


def refresh_cues(
    topics: Topics, reader: Reader, texts: pa.Array, input_tokens: float, first_new_id: int
) -> Topics:
    """Move the rates toward those of a sample of an update's texts, by that input's share."""
    assert topics.cues is not None
    rows = pa.table({"document": texts[: tuning.SAMPLE_ROWS]})
    sample = Sample.read(rows, reader, topics.cues.words)
    sampled_share = sample.counts[:, : sample.terms].sum() / input_tokens
    # A new topic has no past, so it has only the sample's rates.
    past_tokens = np.where(topics.ids >= first_new_id, 0, topics.counts.sum_topics())
    return learn_cues(topics, sample, past_tokens * sampled_share)


def _estimate_rates(words: tuple[str, ...], uses: np.ndarray, tokens: np.ndarray) -> Cues:
    """Return the rates of topics with these `uses` of cues beside so many `tokens` of terms."""
    prior = tuning.CUE_PRIOR_TOKENS
    overall = uses.sum(axis=1, keepdims=True) / max(tokens.sum(), 1e-30)
    return Cues(words, ((uses + prior * overall) / (tokens + prior)).astype(np.float32))


def _count_uses(topics: Topics, counts: sp.csr_matrix, terms: int) -> tuple[np.ndarray, np.ndarray]:
    uses = np.zeros((counts.shape[1] - terms, topics.k))
    tokens = np.zeros(topics.k)
    for rows in chunks(counts.shape[0], batch_rows(topics.k)):
        known = counts[rows, :terms]
        shares = topics.one_topic_scores.compute_posteriors(counts[rows] if topics.cues else known)
        uses += counts[rows, terms:].T @ shares
        tokens += count_tokens(known) @ shares
    return uses, tokens
