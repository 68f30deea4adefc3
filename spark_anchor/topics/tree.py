"""The tree of a model's topics, and the broader models that its levels make."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from spark_anchor.errors import InputError
from spark_anchor.infer.tables import SparseTopics, dense, grouping
from spark_anchor.learn.hierarchy import merge_order
from spark_anchor.learn.topics import grouped_correlations
from spark_anchor.model.state import LASTING_FACTS, counts_of
from spark_anchor.runtime.printing import printable
from spark_anchor.settings.base import number
from spark_anchor.settings.fitting import DENSE_TOPICS

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel

_BROADEST, _MOST_CHILDREN = 20, 10  # topics at the top, and the mean number under any other


@dataclass(frozen=True)
class Finer:
    """What a model that `coarsen` made keeps of the one that it came from."""

    model: "TopicModel"
    groups: np.ndarray  # the broad topic of each of that model's
    merges: np.ndarray  # of the broad topics


class Tree:
    """Topics joined two at a time, so that there is a nested level of every size."""

    def __init__(self, model: "TopicModel"):
        finer, self._model = model._finer, model
        self._merges = (
            finer.merges if finer else merge_order(model._topic_word, model._correlations)
        )

    @property
    def levels(self) -> list[int]:
        """The sizes that are shown, from the broadest down to the model's own k."""
        k = self._model.k
        top = min(_BROADEST, round(k**0.5))
        steps = int(np.ceil(np.log(k / top) / np.log(_MOST_CHILDREN) - 1e-9))
        return [round(size) for size in np.geomspace(top, k, steps + 1)] if top > 1 else [k]

    def groups(self, k: int) -> np.ndarray:
        """Each topic's number in `coarsen(k)`."""
        size = self._model.k
        if number(k) not in range(1, size + 1):
            raise InputError(
                f"The tree has no level of {k!r} topics. Give a whole number from 1 to {size:,}."
            )
        if (joined := size - int(number(k))) == 0:
            return np.arange(size)
        links = sp.coo_matrix((np.ones(joined), tuple(self._merges[:joined].T)), (size, size))
        groups = connected_components(links, directed=False)[1]
        order = np.argsort(-np.bincount(groups, self._model.prevalence).round(12), kind="stable")
        return np.argsort(order)[groups]

    def nodes(self, top: int = 10, **ranking: Any) -> pa.Table:
        """A row for each topic of each of the `levels`, below its `parent` in the level above."""
        levels, rows, above = self.levels, [], np.empty(0)
        paths = np.full((self._model.k, len(levels)), -1)
        for depth, level in enumerate(levels):
            paths[:, depth] = groups = self.groups(level)
            _, first, members = np.unique(groups, return_index=True, return_counts=True)
            described = self._model.coarsen(level).describe_topics(top, **ranking)
            kept = described.select(["topic", "topicId", "name", "prevalence", "terms"])
            for row, topic, count in zip(kept.to_pylist(), first, members.tolist(), strict=True):
                parent = int(above[topic]) if depth else None
                row = {"level": level, "parent": parent, **row, "topics": count}
                rows.append((paths[topic, : depth + 1].tolist(), row))
            above = groups
        return pa.Table.from_pylist([row for _, row in sorted(rows, key=lambda pair: pair[0])])

    def __str__(self) -> str:
        return outline(self.nodes(1))

    def __repr__(self) -> str:
        return f"Tree(levels={self.levels})"


def outline(nodes: pa.Table) -> str:
    """A broad topic is numbered as level.topic."""
    levels, lines = sorted(set(nodes["level"].to_pylist())), []
    for row in nodes.to_pylist():
        depth, share = levels.index(row["level"]), row["prevalence"]
        label = f"{row['level']}." * (depth < len(levels) - 1) + str(row["topic"])
        figure = f"{share:.{1 if levels[-1] <= 200 else 2 if levels[-1] <= 2000 else 3}%}"
        lines.append(f"{'    ' * depth}{label}  {figure}  {row['name']}")
    return printable("\n".join(lines))


def find_finest(model: "TopicModel", most: int | None = None) -> Finer:
    """Return the finest level, of at `most` so many topics, whose topics sum to this model's."""
    finest = model._finer or Finer(model, np.arange(model.k), np.empty(0))
    if most is None or finest.model.k <= most:
        return finest
    groups = np.empty(most, int)
    groups[finest.model.tree.groups(most)] = finest.groups
    level = coarsened(finest.model, most)
    return Finer(level, groups, finest.merges)


def coarsened(model: "TopicModel", size: Any) -> "TopicModel":
    """A broad topic has the id of its largest member, and its name and anchor if that is most."""
    groups = model.tree.groups(size)
    if (k := int(groups.max()) + 1) == model.k:
        return model
    members, shares = grouping(groups), model.prevalence.clip(1e-12)
    prevalence = np.bincount(groups, shares)
    weights = sp.diags(shares / prevalence[groups]) @ members
    by_size = np.argsort(-shares, kind="stable")
    largest = by_size[np.unique(groups[by_size], return_index=True)[1]]
    mains = [topic if 2 * shares[topic] > prevalence[groups[topic]] else None for topic in largest]

    fine, counts = model._topic_word, None
    if isinstance(fine, SparseTopics):
        cells, floors = (fine.cells @ weights).astype(np.float32), fine.topic_floor @ weights
        topics: Any = SparseTopics(cells.sorted_indices(), fine.word_floor, floors.astype("f4"))
        topics = topics if k > DENSE_TOPICS else topics.toarray()
    else:
        topics = np.asfortranarray(weights.T @ fine)
    if model._counts is not None or isinstance(fine, SparseTopics):
        dropped = k + np.arange(len(model._history.dropped))
        counts = sp.csr_matrix(counts_of(model) @ grouping(np.r_[groups, dropped])).sorted_indices()
    correlations = grouped_correlations(model._correlations, shares, members)
    finest = model._finer or Finer(model, np.arange(model.k), np.empty(0))
    summary = {name: fact for name, fact in model.summary.items() if name in LASTING_FACTS}
    return model._with(
        topic_word=topics,
        alpha=np.bincount(groups, model.alpha),
        anchors=[None if topic is None else model.anchors[topic] for topic in mains],
        prevalence=prevalence / prevalence.sum(),
        topic_correlations=correlations
        if isinstance(topics, SparseTopics)
        else dense(correlations),
        topic_ids=model.topic_ids[largest],
        settings=model.settings | ({"k": k} if model.settings else {}),
        summary=summary | {"words": len(model.vocabulary), "warnings": []},
        _names=[None if topic is None else model._names[topic] for topic in mains],
        _counts=counts,
        _history=replace(model._history, first_k=k),
        _finer=Finer(
            finest.model, groups[finest.groups], groups[model.tree._merges[model.k - k :]]
        ),
    )
