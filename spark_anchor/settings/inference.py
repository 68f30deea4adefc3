"""Options of per-document inference."""

from collections.abc import Iterable
from dataclasses import dataclass

from spark_anchor.errors import InputError
from spark_anchor.settings.base import (
    Settings,
    number,
    one_of,
    option,
    positive,
    seed_option,
    whole,
)

SOLVERS = {
    "mean": ("correlated",),
    "map": ("eg", "cccp", "greedy", "enumerate"),
    "assign": ("exact", "local"),
    "sample": ("walk", "gibbs"),
}
PROBLEM_OF = {solver: problem for problem, solvers in SOLVERS.items() for solver in solvers}
SMALLEST_EPSILON = 1e-150  # the solvers square 1 / theta


def concentration(value: object) -> tuple[float, ...]:
    """A Dirichlet parameter: one number for all topics, or one for each."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str):
        value = value.split(",")
    try:
        return tuple(map(positive(), value if isinstance(value, Iterable) else [value]))
    except ValueError:
        raise ValueError("a number above 0, or one such number for each topic") from None


def least_share(value: object) -> float:
    read = number(value)
    if not (read == 0 or SMALLEST_EPSILON <= read <= 1):
        raise ValueError(f"0, or a number from {SMALLEST_EPSILON} to 1")
    return float(read)


@dataclass(frozen=True, kw_only=True)
class InferenceSettings(Settings):
    inference: str = option(
        "mean",
        one_of(*SOLVERS),
        "|".join(SOLVERS),
        "what to compute for each document: its average mixture, its most probable mixture, the "
        "most probable topic of each word, or posterior draws",
    )
    solver: str = option(
        "auto",
        one_of("auto", *PROBLEM_OF),
        "NAME",
        "for mean: correlated; for map: eg, cccp, greedy or enumerate; for assign: exact or local; "
        "for sample: walk or gibbs; auto picks from alpha and the number of topics",
    )
    alpha: tuple[float, ...] | None = option(
        None,
        concentration,
        "A[,A...]",
        "Dirichlet prior of the mixtures: one number, or one for each topic (default: the model's)",
    )
    epsilon: float = option(1e-6, least_share, "X", "for map: the least share of any topic")
    max_topics: int | None = option(
        None,
        whole(1),
        "N",
        "for map and assign: use at most this many topics in a document (default: no limit)",
    )
    top_shares: int | None = option(
        None,
        whole(1),
        "N",
        "in place of topicDistribution, write only each document's N largest shares, as topTopics "
        "and topShares (default: all shares)",
    )
    samples: int = option(20, whole(1, 10**7), "N", "for sample: draws for each document")
    budget: float = option(
        500.0,
        positive(),
        "X",
        "for map, assign and sample: millions of steps of work on one document, after which the "
        "best answer so far is returned",
    )
    seed: int = seed_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.solver != "auto" and PROBLEM_OF[self.solver] != self.inference:
            problem = PROBLEM_OF[self.solver]
            raise InputError(
                f"--solver {self.solver} solves {problem}, but --inference is {self.inference}. "
                f"Give --inference {problem}, or leave out --solver."
            )
        if self.max_topics is not None and self.inference not in ("map", "assign"):
            raise InputError(
                f"--max-topics cannot limit --inference {self.inference}, which gives every topic "
                "a share. Give --inference map or assign, or leave out --max-topics."
            )

    @property
    def steps(self) -> float:
        return self.budget * 1e6

    def topic_limit(self, k: int) -> int:
        return min(self.max_topics or k, k)
