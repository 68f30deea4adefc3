"""Schedules: how many passes to make, and how much of the corpus each one reads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spark_anchor.corpus.census import Census
from spark_anchor.topics.document_model import DocumentModel
from spark_anchor.topics.tables import Table
from spark_anchor.tuning import fit as tuning

Judge = Callable[[Table], float]  # It gives the held-out perplexity of some counts.
_NEARLY_FITS = 1.05  # A window that would pass the pool's end by so little is moved back into it.


class Window(NamedTuple):
    """The documents that one pass reads, as shares of all in their random order."""

    offset: float
    share: float


@dataclass(frozen=True)
class Schedule:
    """A plan for `Trainer.run`."""

    shares: Sequence[float]  # of the documents, for each pass
    overshoots: bool = False  # Each pass's change is repeated, which halves the passes needed.
    alpha_power: int = 2  # See `PassInputs.choose_alpha`.
    judge: Judge | None = None  # The passes over the largest share stop when it sees no gain.
    pool: float = 0  # If it is a larger share than a pass's, each pass reads the next part of it.

    def list_windows(self) -> Iterator[Window]:
        """Yield each pass's documents."""
        offset = 0.0
        for share in self.shares:
            if offset + share > _NEARLY_FITS * self.pool:
                offset = 0
            yield Window(max(0, min(offset, self.pool - share)), share)
            offset += share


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


def plan_rotation(census: Census, k: int) -> Schedule | None:
    """Plan passes that each read other documents, unless the corpus is too small for that.

    A pass learns more from documents that its table has not just counted. So these reach what
    passes over the whole corpus do, in under half of the time. A full pass must follow.
    """
    if size_sample_for_topics(census, k, tuning.FIRST_TOKENS) == 1:
        return None
    shares = [size_sample_for_topics(census, k, tokens) for tokens in tuning.ROTATING_TOKENS]
    pool = size_sample_for_topics(census, k, tuning.MOST_TOKENS)
    return Schedule([share for share in [*shares, pool] if share < 1], pool=pool)


def size_sample_for_topics(census: Census, k: int, tokens_per_topic: float) -> float:
    """Return the share of the documents that has so many tokens for each of k topics."""
    return size_sample(census, tokens_per_topic * max(k, tuning.FEWEST_SIZED_TOPICS))


def size_sample(census: Census, tokens: float) -> float:
    """Return the share of the documents that has about so many tokens."""
    share = max(tokens / census.tokens, tuning.FEWEST_SAMPLED_DOCUMENTS / census.documents)
    return share if share < tuning.NEARLY_ALL_DOCUMENTS else 1
