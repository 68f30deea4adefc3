"""Many values of k from one sketch."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.counting import counted
from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.documents import as_documents
from spark_anchor.corpus.lexicon import Lexicon
from spark_anchor.errors import InputError
from spark_anchor.fit.diagnostics import near_duplicates
from spark_anchor.fit.fitting import build_model, sketched
from spark_anchor.fit.seeds import read_seeds, seed_indices
from spark_anchor.learn.fit import learned
from spark_anchor.learn.plan import held_out_share
from spark_anchor.model.evaluation import COHERENCE_WORDS, diversity, documents_in_common, npmi
from spark_anchor.runtime.progress import log, stage
from spark_anchor.settings.base import checked
from spark_anchor.settings.fitting import FitSettings, SeedLists, topic_counts
from spark_anchor.settings.signatures import takes

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords

ENOUGH_GAIN = 0.98  # of the best k's gain in log likelihood over having no topics


@dataclass(frozen=True)
class Sweep:
    scores: pa.Table  # k, perplexity, npmi, diversity, near_duplicates
    recommended_k: int
    reason: str

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "scores": self.scores.to_pylist()}


@takes(FitSettings)
def sweep_topics(
    documents: Any,
    vocabulary: Iterable[str] | None = None,
    *,
    k: Iterable[int],
    **options: "Unpack[keywords.Fit]",
) -> Sweep:
    """Score each value in `k` on held-out documents, and recommend one. Else as `fit_topics`."""
    sizes = checked("k", topic_counts, k)
    settings = FitSettings.from_keywords({"k": sizes[-1], **options})
    seeds = read_seeds(settings.seed_words, sizes[0])
    with counted(as_documents(documents, vocabulary), settings) as (lexicon, corpus):
        return _sweep(corpus, lexicon, settings, seeds, sizes)


def _sweep(
    corpus: Corpus,
    lexicon: Lexicon,
    settings: FitSettings,
    seeds: SeedLists,
    sizes: tuple[int, ...],
) -> Sweep:
    """`sizes` is ascending, and `settings.k` is the last of them."""
    indices, share = seed_indices(seeds, lexicon), held_out_share(corpus.census, 0.1)
    if not share:
        raise InputError(
            f"{corpus.census.documents:,} documents of {corpus.census.tokens:,} tokens are too few "
            "to hold some out. A sweep needs 200 documents and 5,000 tokens; use fit instead."
        )
    finder = sketched(corpus, lexicon, settings, share, indices)
    assert finder.held is not None
    rows, tops = [], {}
    for k in sizes:
        log.info("k = %d", k)
        each = replace(settings, k=k)
        topics = learned(finder, corpus, each, indices, use_held_out=False)
        model = build_model(topics, finder.sketch, corpus.census, lexicon, each, seeds)
        tops[str(k)] = np.array(model._ranked(COHERENCE_WORDS, {}))
        perplexity = finder.held.perplexity(topics.joint, topics.alpha)
        rows.append((k, perplexity, diversity(model), len(near_duplicates(model))))
    with stage("coherence", "Scoring coherence"):
        totals = {name: np.zeros((*top.shape, top.shape[1])) for name, top in tops.items()}
        corpus.add_up(_in_common, tops, totals)

    _, perplexities, diversities, duplicates = map(list, zip(*rows, strict=True))
    scores = {
        "k": list(sizes),
        "perplexity": perplexities,
        "npmi": [npmi(together, corpus.census.documents).mean() for together in totals.values()],
        "diversity": diversities,
        "near_duplicates": duplicates,
    }
    no_topics = finder.held.perplexity(finder.sketch.singles[:, None], np.ones(1))
    gains = np.log(no_topics / np.array(perplexities))
    return Sweep(pa.table(scores), *_recommend(sizes, gains, np.array(duplicates)))


def _recommend(
    sizes: tuple[int, ...], gains: np.ndarray, duplicates: np.ndarray
) -> tuple[int, str]:
    if gains.max() <= 0:
        return sizes[0], "no value predicts held-out text better than word frequencies alone"
    allowed = duplicates == duplicates.min()
    best = gains[allowed].max()
    k = sizes[np.argmax(allowed & (gains >= best - (1 - ENOUGH_GAIN) * abs(best)))]
    if k == sizes[-1]:
        return k, "it predicts held-out text best, and a larger k may do better still"
    if gains.max() * ENOUGH_GAIN > best:
        return k, "the values that predict held-out text better have near-duplicate topics"
    return k, "it is the smallest that predicts held-out text about as well as any"


def _in_common(
    batches: Iterable[sp.csr_matrix], tops: dict[str, np.ndarray]
) -> Iterator[tuple[str, np.ndarray]]:
    sums: dict[str, np.ndarray] = {}
    for batch in batches:
        for name, top in tops.items():
            sums[name] = sums.get(name, 0) + documents_in_common(batch, top)
    yield from sums.items()
