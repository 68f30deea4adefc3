"""A model: a reader and its topics. Fits, updates and edits make one, and all answers read one."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.seen_rows import SeenRows
from spark_anchor.runtime.caching import PickledAsFields
from spark_anchor.settings.base import Options
from spark_anchor.text.reader import Reader
from spark_anchor.topics.captioning import (
    caption_topics,
    complete_captions,
    find_outdated,
    forget_captions,
)
from spark_anchor.topics.captions import Captions
from spark_anchor.topics.flagging import flag_junk
from spark_anchor.topics.heads import Head, list_heads
from spark_anchor.topics.history import History
from spark_anchor.topics.junk import Junk
from spark_anchor.topics.naming import name_after_categories
from spark_anchor.topics.topics import Topics

Summary = dict[str, Any]  # counts, times and warnings, as JSON holds them
AnyModel = TypeVar("AnyModel", bound="Model")

# The entries of a summary that still hold after an edit, or until an update replaces them.
_LASTING_FACTS = (
    *("documents", "skipped_documents", "duplicate_documents", "near_duplicate_documents"),
    *("tokens", "length_cap", "refine_passes", "topics_per_document", "categories"),
)


class Finer(NamedTuple):
    """What a level of a tree keeps of the model that it came from."""

    model: "Model"
    groups: np.ndarray  # the broad topic of each of that model's
    merges: np.ndarray  # the tree of the broad topics


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(PickledAsFields):
    """The data behind `TopicModel`, which adds the methods that users call."""

    reader: Reader
    topics: Topics
    history: History
    settings: Options = field(default_factory=dict)  # the options of the fit
    summary: Summary = field(default_factory=dict)  # of the fit, or of the last update
    seen: SeenRows = field(default_factory=SeenRows)
    finer: Finer | None = None

    @property
    def k(self) -> int:
        """The number of topics."""
        return self.topics.k

    @property
    def vocabulary(self) -> list[str]:
        """The terms that the model knows."""
        return self.reader.vocabulary

    @property
    def alpha(self) -> np.ndarray:
        """The Dirichlet prior of a document's mixture, with a value for each topic."""
        return self.topics.alpha

    @property
    def anchors(self) -> list[str | None]:
        """Each topic's anchor word, or None where the topic came from elsewhere."""
        return self.topics.anchors

    @property
    def prevalence(self) -> np.ndarray:
        """Each topic's share of the text."""
        return self.topics.prevalence

    @property
    def topic_ids(self) -> np.ndarray:
        """Each topic's id, which lasts through updates and edits."""
        return self.topics.ids

    @property
    def topic_names(self) -> list[str]:
        """The name that each topic was given, or else its default name."""
        return [name or own for name, own in zip(self.topics.names, self._suggested, strict=True)]

    @property
    def topic_categories(self) -> list[str | None]:
        """The category that owns each topic, or None where a topic is of none."""
        return list(self.topics.categories)

    @property
    def topic_junk(self) -> list[Junk | None]:
        """The `kind` of junk that each topic looks like and the `reason`, or None for a subject."""
        return self.topics.list_junk()

    def cast_to(self, kind: type[AnyModel]) -> AnyModel:
        """Internal: return the same model as an instance of this class or of a subclass."""
        return kind(**self.__getstate__())  # type: ignore[arg-type]

    @cached_property
    def heads(self) -> list[Head]:
        """Internal: each topic's likeliest terms."""
        return list_heads(self.topics, self.vocabulary)

    @cached_property
    def captions(self) -> Captions:
        """Internal: the default name of every topic, and any that are stored for branches."""
        if all((own,) in self.topics.captions for own in self.topic_ids.tolist()):
            return self.topics.captions
        return complete_captions(self.topics, self.reader, self.heads)

    @cached_property
    def _suggested(self) -> list[str]:
        names = [self.captions[own,].text for own in self.topic_ids.tolist()]
        return name_after_categories(names, self.topics.categories)


def derive_model(
    model: AnyModel,
    topics: Topics,
    history: History,
    reader: Reader,
    captions: Captions | None = None,
) -> AnyModel:
    """Return the model that an update, an edit or a level of the tree makes of another.

    Its topics keep their default names, or have the `captions` if those are given.
    """
    gone = np.setdiff1d(model.topic_ids, topics.ids).tolist()
    captions = forget_captions(model.captions if captions is None else captions, gone)
    topics = replace(topics, captions=captions)
    summary = {name: fact for name, fact in model.summary.items() if name in _LASTING_FACTS}
    return replace(
        model,
        reader=reader,
        topics=flag_junk(topics, reader, np.flatnonzero(topics.ids >= model.topics.next_id)),
        history=history,
        settings=model.settings | {"k": topics.k} if model.settings else {},
        summary=summary | {"words": len(reader.vocabulary), "warnings": []},
        finer=None,
    )


def add_captions(model: AnyModel, texts: pa.Array | None) -> AnyModel:
    """Give a default name to each topic that has none, from a sample of texts if there is one."""
    return _fill_in_captions(model, model.topics.captions, texts)


def refresh_captions(model: AnyModel, texts: pa.Array | None) -> AnyModel:
    """Do as `add_captions` does, and replace the names that no longer fit their topics."""
    outdated = find_outdated(model.topics, model.heads)
    return _fill_in_captions(model, forget_captions(model.topics.captions, outdated), texts)


def _fill_in_captions(model: AnyModel, kept: Captions, texts: pa.Array | None) -> AnyModel:
    topics = replace(model.topics, captions=kept)
    least_documents = int(model.settings.get("min_df") or 0)
    captions = caption_topics(topics, model.reader, model.heads, texts, least_documents)
    return replace(model, topics=replace(topics, captions=captions))
