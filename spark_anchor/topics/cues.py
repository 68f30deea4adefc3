"""How often each topic's documents use each cue. `text/cues.py` says what cues are."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from spark_anchor.topics.tables import Table, make_selection


@dataclass(frozen=True, eq=False)
class Cues:
    """Rates and not counts, so that they hold however a topic grows or fades."""

    words: tuple[str, ...]  # folded
    rates: np.ndarray  # (cues, k) float32: a cue's tokens for each of the topic's tokens of terms

    def select(self, sources: np.ndarray, sizes: np.ndarray) -> "Cues":
        """Return the rates of new topics: each has its source's, or for -1 the whole corpus's.

        `sizes` are those of the old topics.
        """
        rates = self.rates @ make_selection(sources, len(sizes)).T
        rates[:, sources < 0] = (self.rates @ sizes / max(sizes.sum(), 1e-30))[:, None]
        return replace(self, rates=np.ascontiguousarray(rates, np.float32))

    def combine(self, weights: sp.csr_matrix) -> "Cues":
        """Return the rates of weighted means of the topics. `weights` is old x new."""
        return replace(self, rates=np.ascontiguousarray(self.rates @ weights, np.float32))

    def stack_under(self, counts: Table) -> Table:
        """Return the table of terms with a further row for each cue."""
        rows = (self.rates * counts.sum_topics()).astype(np.float32)
        return counts.append_words(rows)
