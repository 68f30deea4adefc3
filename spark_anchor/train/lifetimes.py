"""After an update's passes: which topics live on, retire or return, and under which ids."""

from dataclasses import replace

import numpy as np

from spark_anchor.errors import TopicWarning
from spark_anchor.infer.tables import Table, dense, scaled, topic_sums, word_sums
from spark_anchor.learn.alignment import DRIFTED, SAME_TOPIC, similarities_to
from spark_anchor.model.history import Words
from spark_anchor.model.state import UNBORN, State, Topic, columns
from spark_anchor.runtime.progress import log
from spark_anchor.settings.updating import UpdateSettings

_MOST_GROWTH, _LEAST_ROOM = 1.5, 10  # of k over the first fit's, as a factor and in topics
_MOST_RETIRED, _PROFILE_WORDS = 1000, 50
_UNMOVED = 0.9  # cosine, which is far quicker to find than similarity
_RETURNING = 0.45  # similarity to a retired topic


def settle(
    state: State,
    before: Table,
    guided: Table,
    faded: float,
    is_quiet: np.ndarray,
    settings: UpdateSettings,
) -> list[TopicWarning]:
    """`before` is the topics before the update, and `guided` after it, had none been let fade.

    A topic has faded if it has fewer tokens than `faded`, `is_quiet` in the input, and was once
    twice as prevalent.
    """
    topics, table, is_still = state.topics, state.table, settings.new_topics == 0
    likeness, retired = _Likeness(state.words, table), list(state.history.retired)
    leaving, named, warned, peaks = [], {}, [], {}
    shares, total = (topic_sums(before) / before.sum()).tolist(), table.sum()
    olds, guides = columns(before), columns(guided)
    for t, topic in enumerate(topics[: before.shape[1]]):
        old = dense(olds[t]).ravel()
        peak = peaks[str(topic.id)] = max(state.history.peaks.get(str(topic.id), 0), shares[t])
        has_shrunk = settings.remember < 1 and topic.size < peak * total / 2
        is_faded = has_shrunk and topic.size < faded and is_quiet[t]
        is_outweighed = topic.size > 2 * settings.remember * old.sum()
        may_have_turned = is_outweighed and _cosine(old, topic.counts) < _UNMOVED
        has_turned = may_have_turned and similarities_to(old, table, only=t)[0] < SAME_TOPIC
        if topic.name or topic.is_dropped or is_still:
            if has_turned and (topic.name or topic.is_dropped):
                topics[t] = replace(topic, cells=old * np.float32(faded / old.sum()))
                topics += [] if is_still else [Topic(UNBORN, topic.cells, 0, row=t)]
            elif is_faded:  # it keeps its words, however little is said of them
                topics[t] = replace(topic, cells=guides[t])
        elif is_faded or has_turned:
            leaving.append(t)
            topics += [] if is_faded else [Topic(UNBORN, topic.cells, 0, row=t)]
            topics[t] = replace(topic, cells=topic.cells * is_faded)
        if topic.name and not topic.is_dropped:
            key = f"{topic.id} {topic.name}"
            named[key] = state.history.named.get(key) or profile(old, state.words)
            if is_faded or has_turned:
                warned.append(
                    f"Topic {topic.name!r} has faded: little of the text is about it now. It stays "
                    "because it has a name. Take the name away, and it will retire."
                )
            elif (similarity := likeness(named[key], t)) < DRIFTED:
                warned.append(
                    f"Topic {topic.name!r} has drifted since it was named (similarity "
                    f"{similarity:.2f}): it is now {_terms(topic, state)}. Rename it, or split it."
                )

    leaving += _joined_twins(state)
    if not is_still:
        leaving += _crowded_out(state, leaving, is_quiet)
    spare = sum(not topic.is_dropped for topic in topics) - 2
    leaving = leaving[: max(spare, 0)]
    for t, topic in enumerate(topics):
        if topic.id == UNBORN and t not in leaving:
            topics[t] = replace(topic, id=_id_for(topic, state, likeness))
            peaks[str(topics[t].id)] = 1  # a burst of one day may go as soon as it is over
    retired += [
        (topics[t].id, profile(dense(olds[t]).ravel(), state.words))
        for t in leaving
        if t < before.shape[1]
    ]
    _remove(state, leaving)
    living = {topic.id for topic in state.topics}
    retired = [entry for entry in retired if entry[0] not in living][-_MOST_RETIRED:]
    state.history = replace(state.history, retired=retired, named=named, peaks=peaks)
    return list(map(TopicWarning, warned))


def profile(counts: np.ndarray, words: list[str]) -> Words:
    top = np.argsort(-counts, kind="stable")[:_PROFILE_WORDS]
    total = max(float(counts.sum()), 1e-30)
    return {words[word]: float(f"{counts[word] / total:.3g}") for word in top if counts[word] > 0}


def _cosine(one: np.ndarray, other: np.ndarray) -> float:
    return float(one @ other / max(np.linalg.norm(one) * np.linalg.norm(other), 1e-30))


class _Likeness:
    """Of a stored profile to a topic of the table."""

    def __init__(self, words: list[str], table: Table):
        self._index, self._table = {word: number for number, word in enumerate(words)}, table

    def __call__(self, words: Words, topic: int) -> float:
        vector = np.zeros(len(self._index))
        for word in words.keys() & self._index.keys():
            vector[self._index[word]] = words[word]
        left = vector.sum() / max(sum(words.values()), 1e-30)  # the other words are forgotten
        return float(np.sqrt(left) * similarities_to(vector, self._table, only=topic)[0])


def _joined_twins(state: State) -> list[int]:
    """Make one of the new topics that share their words or their documents.

    Returns those that are left empty.
    """
    topics = state.topics
    kept: list[int] = []
    emptied: list[int] = []
    for t in (t for t, topic in enumerate(topics) if topic.id == UNBORN):
        alike = similarities_to(topics[t].counts, state.table)[kept] if kept else np.zeros(1)
        together = state.correlations[topics[t].row, [topics[each].row for each in kept]]
        alike = np.maximum(alike, 2 * together) if kept else alike
        if alike.max() >= DRIFTED:
            twin = kept[alike.argmax()]
            topics[twin] = replace(topics[twin], cells=topics[twin].counts + topics[t].counts)
            topics[t] = replace(topics[t], cells=0 * topics[t].counts)
        (kept if topics[t].size >= 1 else emptied).append(t)
    return emptied


def _crowded_out(state: State, leaving: list[int], is_quiet: np.ndarray) -> list[int]:
    """The smallest topics, as far as k is over its bound. The user's own are never among them."""
    topics, first_k = state.topics, state.history.first_k or 1
    shown = [t for t, topic in enumerate(topics) if t not in leaving and not topic.is_dropped]
    excess = len(shown) - max(int(_MOST_GROWTH * first_k), first_k + _LEAST_ROOM)
    edited = {number for edit in state.history.edits for number in edit.get("topic_ids", ())}
    free = [t for t in shown if topics[t].id not in {UNBORN, *edited} and not topics[t].name]
    return sorted(free, key=lambda t: (not is_quiet[t], topics[t].size))[: max(excess, 0)]


def _id_for(topic: Topic, state: State, likeness: _Likeness) -> int:
    own, taken = list(profile(topic.counts, state.words))[:10], {each.id for each in state.topics}
    similarities = {
        number: likeness(words, topic.row)
        for number, words in state.history.retired
        if number not in taken and not words.keys().isdisjoint(own)
    }
    best = max(similarities, key=similarities.__getitem__, default=None)
    returns = best is not None and similarities[best] >= _RETURNING
    number = best if best is not None and returns else state.new_id()
    log.info(f"  {'Returning' if returns else 'New'} topic, id {number}: {_terms(topic, state)}")
    return number


def _remove(state: State, leaving: list[int]) -> None:
    """What they remembered goes to the topics that share each word."""
    if leaving:
        gone = sum(state.topics[t].counts for t in leaving)
        state.topics = [topic for t, topic in enumerate(state.topics) if t not in leaving]
        left = state.table
        state.set_table(scaled(left, 1 + gone / word_sums(left).clip(1)))


def _terms(topic: Topic, state: State) -> str:
    return ", ".join(list(profile(topic.counts, state.words))[:5])
