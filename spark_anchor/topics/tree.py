"""The tree of a model's topics, and the broader models that its levels make."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.errors import InputError
from spark_anchor.runtime.printing import printable
from spark_anchor.settings.base import number
from spark_anchor.settings.fitting import DENSE_TOPICS
from spark_anchor.settings.ranking import RankSettings
from spark_anchor.topics.branch_names import caption_branches
from spark_anchor.topics.captions import Captions
from spark_anchor.topics.categories import list_categories
from spark_anchor.topics.describing import describe_topics
from spark_anchor.topics.model import AnyModel, Finer, Model, derive_model
from spark_anchor.topics.topics import Topics
from spark_anchor.tuning import answers as tuning

CATEGORIES = "categories"  # the level that has a topic for each category
NO_CATEGORY = "(no category)"
_NODE_COLUMNS = ["topic", "topicId", "name", "prevalence", "terms"]


class Tree:
    """Topics joined two at a time, so that there is a nested level of every size."""

    def __init__(self, model: Model):
        self._model = model

    @property
    def levels(self) -> list[int]:
        """The sizes that are shown, from the broadest down to the model's own k."""
        k = self._model.k
        top = min(tuning.BROADEST_LEVEL, round(k**0.5))
        if top <= 1:
            return [k]
        steps = int(np.ceil(np.log(k / top) / np.log(tuning.CHILDREN_PER_LEVEL) - 1e-9))
        return [round(size) for size in np.geomspace(top, k, steps + 1)]

    def groups(self, k: int) -> np.ndarray:
        """Find the broad topic that each topic belongs to.

        Args:
            k: The size of the level.

        Returns:
            Each topic's number in `coarsen(k)`.
        """
        from scipy.sparse.csgraph import connected_components  # late, for a quick start

        size = self._model.k
        if number(k) not in range(1, size + 1):
            other = f", or {CATEGORIES!r}" if self._model.topics.has_categories else ""
            raise InputError(
                f"The tree has no level of {k!r} topics. Give a whole number from 1 to {size:,}"
                f"{other}."
            )
        joined = size - int(number(k))
        if joined == 0:
            return np.arange(size)
        edges = tuple(_get_merges(self._model)[:joined].T)
        links = sp.coo_matrix((np.ones(joined), edges), (size, size))
        groups = connected_components(links, directed=False)[1]
        order = np.argsort(-np.bincount(groups, self._model.prevalence).round(12), kind="stable")
        return np.argsort(order)[groups]

    def nodes(self, top: int = 10, **ranking: str | float | None) -> pa.Table:
        """List the tree, with each broad topic before its members.

        Args:
            top: How many terms to give for each topic.
            **ranking: The options of `top_words`.

        Returns:
            A row for each topic of each of the `levels`, with its `parent` in the level above.
        """
        settings = RankSettings.from_keywords({"top": top, **ranking})
        paths: list[list[int]] = [[] for _ in range(self._model.k)]  # from the top to each topic
        rows = {}
        for level in self.levels:
            groups = self.groups(level)
            for path, group in zip(paths, groups.tolist(), strict=True):
                path.append(group)
            _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
            described = describe_topics(coarsen(self._model, level), settings).select(_NODE_COLUMNS)
            for row, first, size in zip(described.to_pylist(), firsts, sizes.tolist(), strict=True):
                path = paths[first]
                parent = path[-2] if len(path) > 1 else None
                rows[tuple(path)] = {"level": level, "parent": parent, **row, "topics": size}
        return pa.Table.from_pylist([rows[path] for path in sorted(rows)])

    def __str__(self) -> str:
        return format_outline(self.nodes(1))

    def __repr__(self) -> str:
        return f"Tree(levels={self.levels})"


def format_outline(nodes: pa.Table) -> str:
    """Return `Tree.nodes` as indented lines. A broad topic is numbered as level.topic."""
    levels = sorted(set(nodes["level"].to_pylist()))
    decimals = 1 + (levels[-1] > 200) + (levels[-1] > 2000)
    lines = []
    for row in nodes.to_pylist():
        label = str(row["topic"])
        if row["level"] != levels[-1]:
            label = f"{row['level']}.{label}"
        indent = "    " * levels.index(row["level"])
        lines.append(f"{indent}{label}  {row['prevalence']:.{decimals}%}  {row['name']}")
    return printable("\n".join(lines))


def coarsen(model: AnyModel, size: int | str) -> AnyModel:
    """Return a level of the tree, or that of the CATEGORIES, as a model."""
    if isinstance(size, str) and size.lower() == CATEGORIES:
        return _group_categories(model)
    groups = Tree(model).groups(size)  # type: ignore[arg-type]
    k = int(groups.max()) + 1
    if k == model.k:
        return model
    finest = find_finest(model)
    finer = Finer(finest.model, groups[finest.groups], groups[_get_merges(model)[model.k - k :]])
    return _make_level(model, _join_topics(model, groups), finer)


def is_level_of_categories(model: Model) -> bool:
    """Say whether a model's topics are whole categories, as `coarsen` makes them."""
    return model.topics.names == [name or NO_CATEGORY for name in model.topics.categories]


def require_categories(model: Model) -> None:
    """Refuse a model that has no categories."""
    if not find_finest(model).model.topics.has_categories:
        raise InputError(
            "The model has no categories. Tag some rows, and fit or update it with the tags."
        )


def _group_categories(model: AnyModel) -> AnyModel:
    """Return a topic for each category, the largest first, and then one for all the rest."""
    require_categories(model)
    fine = find_finest(model).model.cast_to(Model)
    owners = fine.topic_categories
    sizes: Counter[str | None] = Counter()
    for owner, share in zip(owners, fine.prevalence.tolist(), strict=True):
        sizes[owner] += share
    names = sorted(list_categories(owners), key=lambda name: (-round(sizes[name], 6), name))
    numbers = {name: place for place, name in enumerate([*names, None])}
    groups = np.array([numbers[owner] for owner in owners])
    topics = _join_topics(fine, groups)
    topics = replace(topics, names=[name or NO_CATEGORY for name in topics.categories])
    return _make_level(model, topics, Finer(fine, groups, topics.merges))


def _join_topics(model: Model, groups: np.ndarray) -> Topics:
    """Give each group its largest member's id, and its anchor if that is most of it."""
    by_size = np.argsort(-model.prevalence, kind="stable")
    largest = by_size[np.unique(groups[by_size], return_index=True)[1]]
    topics = model.topics.group(groups, largest)
    is_most = 2 * model.prevalence[largest] > topics.prevalence
    is_alone = np.bincount(groups) == 1
    topics = replace(
        topics,
        names=[name if keeps else None for name, keeps in zip(topics.names, is_alone, strict=True)],
        categories=[
            owners.pop() if len(owners) == 1 else None for owners in _list_owners(model, groups)
        ],
        anchors=[
            word if keeps else None for word, keeps in zip(topics.anchors, is_most, strict=True)
        ],
    )
    return topics.to_dense() if topics.k <= DENSE_TOPICS < model.k else topics


def _make_level(model: AnyModel, topics: Topics, finer: Finer) -> AnyModel:
    fine = Tree(finer.model)
    below = [fine.groups(size) for size in reversed(fine.levels[:-1]) if size > topics.k]
    named = caption_branches(finer.model, [*below, finer.groups])
    captions: Captions = {
        (own,): name for own, name in zip(topics.ids.tolist(), named, strict=True)
    }
    history = replace(model.history, first_k=topics.k)
    level = derive_model(model, topics, history, model.reader, captions)
    return replace(level, finer=finer)


def find_finest(model: Model, most: int | None = None) -> Finer:
    """Return the finest level, of at `most` so many topics, whose topics sum to this model's."""
    finest = model.finer or Finer(model, np.arange(model.k), np.empty(0))
    if most is None or finest.model.k <= most:
        return finest
    middle = Tree(finest.model).groups(most)
    groups = np.empty(most, int)
    groups[middle] = finest.groups
    if (groups[middle] != finest.groups).any():  # Categories need not follow the tree.
        return Finer(model, np.arange(model.k), np.empty(0))
    return Finer(coarsen(finest.model, most), groups, finest.merges)


def _list_owners(model: Model, groups: np.ndarray) -> list[set[str | None]]:
    """Return the categories of each group's members."""
    owners: list[set[str | None]] = [set() for _ in range(groups.max() + 1)]
    for group, category in zip(groups, model.topics.categories, strict=True):
        owners[group].add(category)
    return owners


def _get_merges(model: Model) -> np.ndarray:
    return model.finer.merges if model.finer else model.topics.merges
