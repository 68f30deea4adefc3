"""Many values of k from one sketch, and from the sketches of a few resamples."""

from collections.abc import Iterable, Iterator, Mapping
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
from spark_anchor.fit.consensus import cosines, matched, run_seeds, token_table
from spark_anchor.fit.curves import curves_html, curves_page
from spark_anchor.fit.diagnostics import near_duplicates
from spark_anchor.fit.fitting import build_model, sketched
from spark_anchor.fit.seeds import read_seeds, seed_indices
from spark_anchor.fit.stability import resampled
from spark_anchor.learn.fit import learned
from spark_anchor.learn.plan import held_out_share
from spark_anchor.model.evaluation import COHERENCE_WORDS, diversity, documents_in_common, npmi
from spark_anchor.runtime.progress import log, stage
from spark_anchor.settings.base import checked, whole
from spark_anchor.settings.fitting import FitSettings, SeedLists, topic_counts
from spark_anchor.settings.signatures import takes

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords

ENOUGH_GAIN = 0.98  # of the best k's gain in log likelihood over having no topics
_LEAST_GAIN = 2 / 3  # a few broad topics are always stable, but say too little
_RESAMPLES = 2
_STABLE, _NEARLY_AS_STABLE = 0.7, 0.05  # mean cosines
_NEARLY_AS_COHERENT = 0.01  # NPMI
_JUDGED = "k", "npmi", "stability", "near_duplicates"


@dataclass(frozen=True)
class Sweep:
    scores: pa.Table  # k, perplexity, npmi, diversity, near_duplicates, stability
    recommended_k: int
    reason: str

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "scores": self.scores.to_pylist()}

    def to_html(self) -> str:
        """A page with the curves of perplexity, coherence and stability."""
        return curves_page(self._repr_html_())

    def _repr_html_(self) -> str:
        advice = f"Recommended: k = {self.recommended_k}, since {self.reason}."
        return curves_html(self.scores, self.recommended_k, advice)


@takes(FitSettings)
def sweep_topics(
    documents: Any,
    vocabulary: Iterable[str] | None = None,
    *,
    k: Iterable[int],
    **options: "Unpack[keywords.Fit]",
) -> Sweep:
    """Score each value in `k` on held-out documents, and recommend one. Else as `fit_topics`.

    Stability is measured on two resamples, or on as many as `runs` says if that is more.
    """
    sizes = checked("k", topic_counts, k)
    settings, resamples = sweep_settings(sizes, options)
    seeds = read_seeds(settings.seed_words, sizes[0])
    with counted(as_documents(documents, vocabulary), settings) as (lexicon, corpus):
        return _sweep(corpus, lexicon, settings, seeds, sizes, resamples)


def sweep_settings(sizes: tuple[int, ...], options: Mapping[str, Any]) -> tuple[FitSettings, int]:
    """Those of each single fit, and the number of resamples."""
    runs = checked("runs", whole(1, 1000), options.get("runs") or 1)
    return FitSettings.from_keywords({**options, "k": sizes[-1], "runs": 1}), max(runs, _RESAMPLES)


def _sweep(
    corpus: Corpus,
    lexicon: Lexicon,
    settings: FitSettings,
    seeds: SeedLists,
    sizes: tuple[int, ...],
    resamples: int,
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
    rows, tops, tables = [], {}, []
    for k in sizes:
        log.info("k = %d", k)
        each = replace(settings, k=k)
        topics = learned(finder, corpus, each, indices, use_held_out=False)
        model = build_model(topics, finder.sketch, corpus.census, lexicon, each, seeds)
        tops[str(k)] = np.array(model._ranked(COHERENCE_WORDS, {}))
        tables.append(token_table(topics, corpus.census.tokens))
        perplexity = finder.held.perplexity(topics.joint, topics.alpha)
        rows.append((k, perplexity, diversity(model), len(near_duplicates(model))))
    with stage("coherence", "Scoring coherence"):
        totals = {name: np.zeros((*top.shape, top.shape[1])) for name, top in tops.items()}
        corpus.add_up(_in_common, tops, totals)
    no_topics = finder.held.perplexity(finder.sketch.singles[:, None], np.ones(1))
    stability = np.zeros(len(sizes))
    for run, seed in enumerate(run_seeds(settings.seed, resamples), 1):
        log.info("Resample %d of %d", run, resamples)
        with resampled(corpus, lexicon, replace(settings, seed=seed), indices) as (finder, part):
            for at, (k, table) in enumerate(zip(sizes, tables, strict=True)):
                again = learned(finder, part, replace(settings, k=k, seed=seed), indices)
                stability[at] += matched(cosines(table, again.joint.T)).mean() / resamples

    _, perplexities, diversities, duplicates = map(list, zip(*rows, strict=True))
    scores = {
        "k": list(sizes),
        "perplexity": perplexities,
        "npmi": [npmi(together, corpus.census.documents).mean() for together in totals.values()],
        "diversity": diversities,
        "near_duplicates": duplicates,
        "stability": stability,
    }
    gains = np.log(no_topics / np.array(perplexities))
    return Sweep(
        pa.table(scores), *_recommend(gains, **{name: np.array(scores[name]) for name in _JUDGED})
    )


def _recommend(
    gains: np.ndarray,
    k: np.ndarray,
    npmi: np.ndarray,
    stability: np.ndarray,
    near_duplicates: np.ndarray,
) -> tuple[int, str]:
    """Prediction nearly always gains from more topics, so the other scores rule values out."""
    if gains.max() <= 0:
        return int(k[0]), "no value predicts held-out text better than word frequencies alone"
    left, faults = gains > 0, []

    def keep(fault: str, values: np.ndarray, slack: float, enough: float = np.inf) -> None:
        """Those that are about as good as the best that is left, or good enough."""
        faults.append((fault, left & (values < min(values[left].max() - slack, enough))))
        left[faults[-1][1]] = False

    keep("nearly duplicated", -near_duplicates, 0)
    keep("less stable", stability, _NEARLY_AS_STABLE, _STABLE)
    left &= gains >= _LEAST_GAIN * gains[left].max()
    keep("less coherent", npmi, _NEARLY_AS_COHERENT)
    keep("less stable", stability, _NEARLY_AS_STABLE)
    at = int(np.argmax(left & (gains >= ENOUGH_GAIN * gains[left].max())))
    better = ENOUGH_GAIN * gains > gains[at]
    reason = "it is the smallest with sound topics that predicts held-out text about as well as any"
    if found := " or ".join(dict.fromkeys(name for name, out in faults if (out & better).any())):
        reason = f"the values that predict held-out text better have topics that are {found}"
    elif at == len(k) - 1:
        reason = "it predicts held-out text best, and its topics are as sound as any"
    if len(k) > 1 and at in (0, len(k) - 1) and k[at] > 2:
        side = "larger" if at else "smaller"
        reason += f". It is at the edge of the range, so try {side} values too"
    if stability.max() < _STABLE:
        reason += ". No value has stable topics: add documents, or fit a consensus of several runs"
    return int(k[at]), reason


def _in_common(
    batches: Iterable[sp.csr_matrix], tops: dict[str, np.ndarray]
) -> Iterator[tuple[str, np.ndarray]]:
    sums: dict[str, np.ndarray] = {}
    for batch in batches:
        for name, top in tops.items():
            sums[name] = sums.get(name, 0) + documents_in_common(batch, top)
    yield from sums.items()
