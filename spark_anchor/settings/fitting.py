"""Options of the sketch and of the fit."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from spark_anchor.errors import InputError
from spark_anchor.settings.base import (
    Settings,
    auto_or,
    one_of,
    option,
    positive,
    seed_option,
    strings,
    switch,
    whole,
)
from spark_anchor.settings.teaching import EncoderSettings
from spark_anchor.settings.words import WordSettings

DENSE_TOPICS = 256  # a fit of more starts from broad topics, and keeps its tables sparse
_MOST_UNREFINED = 5000
topic_count = whole(2, 10_000)
MOST_POOLED = 10_000  # topics of all runs, each of which is compared with each
SeedLists = tuple[tuple[str | None, tuple[str, ...]], ...]  # each topic's name and words


def topic_counts(value: object) -> tuple[int, ...]:
    if isinstance(value, str):
        value = value.split(",")
    try:
        sizes = sorted(set(map(topic_count, value if isinstance(value, Iterable) else [value])))
        if sizes:
            return tuple(sizes)
    except ValueError:
        pass
    raise ValueError("a list of whole numbers from 2 to 10000, such as 10,20,50")


def seed_lists(value: object) -> str | SeedLists:
    """A file's path, a mapping from names to words, or a list of lists of words."""
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    try:
        if isinstance(value, Mapping):
            return tuple((str(name), strings(words)) for name, words in value.items())
        if isinstance(value, Iterable):
            return tuple(_seed_list(topic) for topic in value)
    except ValueError:
        pass
    raise ValueError("a file, a dict from topic names to words, or a list of lists of words")


def _seed_list(topic: Any) -> tuple[str | None, tuple[str, ...]]:
    named = isinstance(topic, tuple | list) and len(topic) == 2 and not isinstance(topic[1], str)
    return (topic[0], strings(topic[1])) if named else (None, strings(topic))


@dataclass(frozen=True, kw_only=True)
class SketchSettings(WordSettings):
    method: str = option(
        "rectified",
        one_of("rectified", "plain"),
        "rectified|plain",
        "plain is the published anchor method, kept as a reference",
    )
    projection: str | None = option(
        None,
        auto_or(one_of("striped", "fixed", "sparse", "gaussian", "none")),
        "striped|fixed|sparse|gaussian|none",
        "the random projection (default: striped, or none if there are fewer words than "
        "dimensions)",
    )
    dimensions: int | None = option(
        None,
        auto_or(whole(2, 65536)),
        "S",
        "columns of the sketch (default: 1,024, or with no passes 4k if that is more)",
    )
    density: float = option(0.01, positive(1), "SHARE", "share of the projection that is not zero")
    keep_duplicates: bool = option(
        False, switch, "", "count every copy of a repeated document, as plain always does"
    )
    task_memory: int = option(
        550,
        whole(1),
        "MB",
        "most that a sketching task's accumulator may take; a larger sketch takes more passes",
    )
    seed: int = seed_option()

    @property
    def drop_duplicates(self) -> bool:
        return self.method != "plain" and not self.keep_duplicates

    @property
    def drop_near_duplicates(self) -> bool:
        return self.drop_duplicates and super().drop_near_duplicates


@dataclass(frozen=True, kw_only=True)
class StoredSketchSettings(SketchSettings):
    sample_memory: float = option(
        100.0,
        positive(2000),
        "MB",
        "most that the sample of documents in a sketch may take, at 8 bytes for each distinct "
        "word of a document",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.projection == "none":
            raise InputError(
                "A stored sketch needs a projection, or it could not be merged with one of other "
                "words. Leave out --projection none."
            )


@dataclass(frozen=True, kw_only=True)
class MergeSettings(Settings):
    vocab_size: int | None = option(
        None,
        auto_or(whole(2)),
        "N",
        "keep at most this many words, those in the most documents (default: 250,000, or as many "
        "as the largest of the sketches has)",
    )


@dataclass(frozen=True, kw_only=True)
class FitSettings(EncoderSettings, SketchSettings):
    k: int = option(10, topic_count, "K", "number of topics")
    refine_passes: int | None = option(
        None,
        auto_or(whole(0, 10_000)),
        "auto|N",
        "passes over the counts after the sketch (default: auto, until a held-out slice stops "
        "improving; 0 for plain)",
    )
    topics_per_document: str | None = option(
        None,
        auto_or(one_of("one", "several")),
        "auto|one|several",
        "whether a document is about one thing (default: auto, which gives short documents one "
        "topic unless mixtures predict them clearly better)",
    )
    min_anchor_df: int | None = option(
        None,
        auto_or(whole(1)),
        "N",
        "an anchor must occur in this many documents (default: 0.3% of them, within 10 to 150)",
    )
    clean_up: bool = option(
        False, switch, "", "choose each anchor a second time, given all the others"
    )
    seed_words: str | SeedLists | None = option(
        None, seed_lists, "FILE", "topics to look for, one a line, as `name: word word ...`"
    )
    runs: int = option(
        1,
        whole(1, 1000),
        "N",
        "fit with so many seeds, and keep the topics that the fits agree on; 10 gives much the "
        "same topics for any seed",
    )
    encoder_rows: int | None = option(
        None,
        auto_or(whole(20, 1_000_000)),
        "auto|N",
        "documents that the encoder reads (default: 20,000, or fewer if they are long)",
    )

    @property
    def passes(self) -> int | None:
        """None is auto."""
        return 0 if self.refine_passes is None and self.method == "plain" else self.refine_passes

    @property
    def are_words_encoded(self) -> bool:
        return self.encoder is not None

    @property
    def has_many_topics(self) -> bool:
        """Whether the fit grows its topics from a few broad ones."""
        return self.k > DENSE_TOPICS and self.passes != 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.runs > 1 and self.runs * self.k > MOST_POOLED:
            raise InputError(
                f"A consensus takes at most {MOST_POOLED:,} topics in all its runs, not "
                f"{self.runs * self.k:,}. Lower --runs or -k."
            )
        if self.runs > 1 and self.passes == 0:
            raise InputError(
                "A consensus needs passes. Leave out --runs, or set --refine-passes to 1 or more."
            )
        if self.k > _MOST_UNREFINED and not self.has_many_topics:
            raise InputError(
                f"Only passes make more than {_MOST_UNREFINED:,} topics. Lower -k, or leave out "
                "--refine-passes 0 and --method plain."
            )
        least = DENSE_TOPICS if self.has_many_topics else self.k
        if self.projection != "none" and self.dimensions and self.dimensions < least:
            raise InputError(
                f"k={self.k} topics cannot be told apart in {self.dimensions} dimensions. "
                "Raise --dimensions to several times k, or leave it out."
            )
