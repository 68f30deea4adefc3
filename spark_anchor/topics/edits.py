"""The edits that need no documents. Each leaves the other topics' words, ids and names alone.

A split and an added topic make passes, and are in `train/edits.py`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from spark_anchor.errors import InputError
from spark_anchor.settings.base import checked, strings
from spark_anchor.text.lookup import require_words
from spark_anchor.text.reader import Reader
from spark_anchor.topics.anchors import refresh_anchors
from spark_anchor.topics.captioning import find_captions_with, forget_captions
from spark_anchor.topics.history import Edit
from spark_anchor.topics.junk import ANY_JUNK, KINDS
from spark_anchor.topics.model import AnyModel, Model, derive_model
from spark_anchor.topics.naming import check_name, check_topic_number
from spark_anchor.topics.topics import Topics


def rename_topics(model: AnyModel, changes: Mapping[int, str | None]) -> AnyModel:
    """Return the model with new names for some topics, by number."""
    if not isinstance(changes, Mapping):
        raise InputError('Give the names by topic number, as in {0: "Trade", 3: "Navy"}.')
    names = list(model.topics.names)
    for given, name in changes.items():
        topic = check_topic_number(given, model.k)
        names[topic] = None if name is None else check_name(name, topic)
    return replace(model, topics=replace(model.topics.pin(), names=names))


def merge_topics(model: AnyModel, given: Iterable[int]) -> AnyModel:
    """Return the model with these topics as one, which has the first one's id and place."""
    numbers = _check_numbers(model, given)
    if len(numbers) < 2:
        raise InputError("A merge needs two or more different topics, as in 3,7.")
    targets = np.arange(model.k)
    targets[numbers] = numbers[0]
    leaders, groups = np.unique(targets, return_inverse=True)
    topics = model.topics.group(groups, leaders)
    names = list(topics.names)
    names[groups[numbers[0]]] = _find_first(model.topics.names, numbers)
    categories = list(topics.categories)
    categories[groups[numbers[0]]] = _find_first(model.topics.categories, numbers)
    topics = replace(topics, names=names, categories=categories)
    edit = Edit(edit="merge", topic_ids=model.topic_ids[numbers].tolist())
    captions = forget_captions(model.captions, edit["topic_ids"])
    return derive_model(model, topics, model.history.record(edit), model.reader, captions)


def drop_topics(model: AnyModel, given: Iterable[int | str]) -> AnyModel:
    """Return the model with these topics set aside. They are numbers, kinds of junk, or "junk"."""
    numbers = find_topics_to_drop(model, given)
    if not 0 < len(numbers) < model.k:
        raise InputError(f"Drop at least one topic, and fewer than all {model.k}.")
    topics = model.topics.pin().drop(np.isin(np.arange(model.k), numbers))
    edit = Edit(edit="drop", topic_ids=model.topic_ids[numbers].tolist())
    return derive_model(model, topics, model.history.record(edit), model.reader)


def find_topics_to_drop(model: Model, given: Iterable[int | str]) -> list[int]:
    """Return the numbers of these topics, and of those that are flagged as these kinds of junk."""
    listed = _list(given)
    kinds = [each for each in listed if isinstance(each, str) and each.isalpha()]
    numbers = _check_numbers(model, [each for each in listed if each not in kinds])
    for kind in kinds:
        if kind not in (ANY_JUNK, *KINDS):
            raise InputError(
                f"There is no topic {kind!r}. Give a topic's number, {ANY_JUNK!r}, or one kind of "
                f"junk: {', '.join(KINDS)}."
            )
        flags = enumerate(model.topic_junk)
        numbers += [topic for topic, flag in flags if flag and kind in (ANY_JUNK, flag.kind)]
    if kinds and not numbers:
        raise InputError(
            f"No topic is flagged as {' or '.join(kinds)}, so there is nothing to drop. Give "
            "topics by their numbers."
        )
    return list(dict.fromkeys(numbers))


def drop_words(model: AnyModel, words: str | Iterable[str]) -> AnyModel:
    """Return the model without these words."""
    places = list(dict.fromkeys(require_words(model.reader, check_words(words))))
    is_kept = ~np.isin(np.arange(len(model.vocabulary)), places)
    emptied = np.flatnonzero(model.topics.probabilities.average(is_kept) == 0)
    if len(emptied):
        raise InputError(f"Topic {emptied[0]} would have no word left. Drop the topic instead.")
    edit = Edit(edit="drop words", words=[model.vocabulary[place] for place in places])
    history = model.history.record(edit)
    topics, vocabulary = keep_words(model.topics.pin(), model.vocabulary, is_kept, history.is_fixed)
    topics = refresh_anchors(topics, vocabulary, changed=np.zeros(model.k, bool))
    reader = Reader.for_vocabulary(model.reader.tokenizer, vocabulary, history.dropped_words)
    outdated = find_captions_with(model.captions, model.reader, places)
    captions = {members: own for members, own in model.captions.items() if members not in outdated}
    return derive_model(model, topics, history, reader, captions)


def keep_words(
    topics: Topics, vocabulary: list[str], is_kept: np.ndarray, is_fixed: bool
) -> tuple[Topics, list[str]]:
    """Take the other words out. In a fixed vocabulary they keep their places, with no tokens."""
    if is_fixed:
        return topics.take_words(np.where(is_kept, np.arange(len(is_kept)), -1)), vocabulary
    kept = np.flatnonzero(is_kept)
    return topics.take_words(kept), [vocabulary[word] for word in kept]


def check_words(words: str | Iterable[str]) -> tuple[str, ...]:
    """Return the words that an edit was given, and refuse none."""
    listed = checked("words", strings, words)
    if not listed:
        raise InputError("There are no words. Give at least one.")
    return listed


def _find_first(names: list[str | None], numbers: list[int]) -> str | None:
    return next(filter(None, (names[number] for number in numbers)), None)


def _check_numbers(model: Model, given: object) -> list[int]:
    return list(dict.fromkeys(check_topic_number(topic, model.k) for topic in _list(given)))


def _list(given: object) -> list[object]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    return list(given) if is_list else [given]  # type: ignore[call-overload]
