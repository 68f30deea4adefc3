"""Schedules: how many passes to make, and how much of the corpus each one reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from spark_anchor.corpus.census import Census
from spark_anchor.topics.document_model import DocumentModel
from spark_anchor.topics.tables import Table
from spark_anchor.tuning import fit as tuning

Judge = Callable[[Table], float]  # It gives the held-out perplexity of some counts.


@dataclass(frozen=True)
class Schedule:
    """A plan for `Trainer.run`."""

    shares: Sequence[float]  # of the documents, for each pass
    overshoots: bool = False  # Each pass's change is repeated, which halves the passes needed.
    alpha_power: int = 2  # See `PassInputs.choose_alpha`.
    judge: Judge | None = None  # The passes over the largest share stop when it sees no gain.


def plan_passes(count: int, share: float = 1) -> Schedule:
    """Plan plain passes that each read the same share."""
    return Schedule([share] * count)


def plan_polish(
    census: Census,
    k: int,
    document_model: DocumentModel,
    passes: int | None,
    judge: Judge | None = None,
) -> Schedule:
    """Plan the main passes of a fit, whose samples grow up to a size that suits the topics.

    Of a given number of `passes`, the last reads everything. With None, the judge stops them.
    """
    most = size_sample_for_topics(census, k, tuning.MOST_TOKENS)
    shares = []
    tokens = float(tuning.FIRST_TOKENS)
    for _ in range(passes or tuning.MOST_AUTO_PASSES):
        shares.append(min(most, size_sample_for_topics(census, k, tokens)))
        tokens = min(tokens * tuning.SAMPLE_GROWTH, tuning.MOST_TOKENS)
    if passes:
        shares[-1] = 1
    overshoots = not document_model.uses_one_topic
    return Schedule(shares, overshoots, judge=None if passes else judge)


def size_sample_for_topics(census: Census, k: int, tokens_per_topic: float) -> float:
    """Return the share of the documents that has so many tokens for each of k topics."""
    return size_sample(census, tokens_per_topic * max(k, tuning.FEWEST_SIZED_TOPICS))


def size_sample(census: Census, tokens: float) -> float:
    """Return the share of the documents that has about so many tokens."""
    share = max(tokens / census.tokens, tuning.FEWEST_SAMPLED_DOCUMENTS / census.documents)
    return share if share < tuning.NEARLY_ALL_DOCUMENTS else 1
