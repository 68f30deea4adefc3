"""After an update's passes: which topics live on, retire or return, and under which ids.

A topic has *faded* if little of the text is about it now, and has *turned* if its words are now
another subject's. Either makes it *retire*, unless the user has named it or has *dropped* it. A
dropped topic is hidden, and still takes its words so that no other topic has to. A named one is
held to its subject, as `named.py` explains.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spark_anchor.runtime.progress import log
from spark_anchor.settings.updating import UpdateSettings
from spark_anchor.topics.correlations import select_correlations
from spark_anchor.topics.history import History, Life, Profile, Subject
from spark_anchor.topics.similarity import compare_to_topic, compare_to_topics
from spark_anchor.topics.tables import Table
from spark_anchor.topics.topics import NO_ID, Topics, share_out_alpha
from spark_anchor.train.named import begin_subject, follow_subject, keep_to_subject, must_hold
from spark_anchor.tuning import update as tuning
from spark_anchor.tuning.answers import DRIFTED, SAME_TOPIC


class Movement(NamedTuple):
    """What the passes made of the topics. In all but `before`, new subjects follow the old ones."""

    before: Table
    found: Table  # in the input, at its weight
    after: Table  # the faded memory and the input
    guided: Table  # the same, had no topic been let fade
    correlations: Table
    faded_size: float  # in tokens
    input_share: float  # of `after`
    passes: int


class Outcome(NamedTuple):
    """The topics after an update."""

    topics: Topics
    history: History
    warnings: list[str]


@dataclass
class _Member:
    """A topic whose fate is being decided."""

    id: int
    source: int  # its column in the movement's tables
    size: float
    name: str | None = None
    anchor: str | None = None
    category: str | None = None
    is_dropped: bool = False
    is_leaving: bool = False
    is_held: bool = False  # to the words of its subject
    own_counts: np.ndarray | None = None  # if they are no longer those of its column

    @property
    def is_claimed(self) -> bool:
        """Whether the user has named it, or a category owns it."""
        return bool(self.name or self.category)

    def set_counts(self, counts: np.ndarray) -> None:
        self.own_counts = counts
        self.size = float(counts.sum(dtype=np.float64))


class Lifetimes:
    """Settles one update."""

    def __init__(
        self, topics: Topics, vocabulary: list[str], history: History, settings: UpdateSettings
    ):
        self._shown_k = topics.k
        self._old = topics.restore_dropped()
        self._vocabulary = vocabulary
        self._places = {word: place for place, word in enumerate(vocabulary)}
        self._history = history
        self._remember = settings.remember
        self._is_set_fixed = settings.new_topics == 0  # No topic may come or go.
        self._next_id = topics.next_id
        self._members: list[_Member] = []
        self._lives: dict[str, Life] = {}
        self._named: dict[str, Subject] = {}
        self._released = np.zeros(len(vocabulary), np.float32)  # by the topics that are held
        self._warnings: list[str] = []

    def settle(self, movement: Movement) -> Outcome:
        """Decide each topic's fate."""
        self._movement = movement
        self._input_tokens = movement.found.sum()
        self._input_shares = movement.found.sum_topics() / self._input_tokens
        # What is recent depends on the amount of text, and not on the number of updates.
        self._recency = -math.expm1(-movement.input_share / tuning.RECENT_SHARE)
        old = self._old
        sizes = movement.after.sum_topics()
        self._members = [_Member(NO_ID, topic, size) for topic, size in enumerate(sizes.tolist())]
        old_sizes = movement.before.sum_topics()
        old_members = self._members[: old.k]
        for topic, member in enumerate(old_members):
            member.id = int(old.ids[topic])
            member.name = old.names[topic]
            member.anchor = old.anchors[topic]
            member.category = old.categories[topic]
            member.is_dropped = topic >= self._shown_k
            old_share = float(old_sizes[topic] / old_sizes.sum())
            self._note_life(member, old_share)
            self._review(member, old_sizes[topic], sizes.sum())
        self._join_twins()
        if not self._is_set_fixed:
            self._crowd_out()
        self._keep_two_topics()
        for member in self._members:
            if member.id == NO_ID and not member.is_leaving:
                self._give_id(member)

        living = {member.id for member in self._members if not member.is_leaving}
        retired = self._history.retired + [
            (member.id, make_profile(movement.before.get_topic(member.source), self._vocabulary))
            for member in old_members
            if member.is_leaving
        ]
        retired = [entry for entry in retired if entry[0] not in living][-tuning.MOST_RETIRED :]
        lives = {key: life for key, life in self._lives.items() if int(key) in living}
        history = replace(self._history, retired=retired, named=self._named, lives=lives)
        return Outcome(self._assemble(), history, self._warnings)

    def _note_life(self, member: _Member, old_share: float) -> None:
        """Add this input to what is known of a topic, and of its subject if it has a name."""
        key = str(member.id)
        life = self._history.lives.get(key) or Life(peak=0, recent=old_share, youth=0)
        change = float(self._input_shares[member.source]) - life["recent"]
        self._lives[key] = Life(
            peak=max(life["peak"], old_share),
            recent=life["recent"] + self._recency * change,
            youth=max(life["youth"] - float(self._movement.input_share), 0),
        )
        if member.name:
            key = f"{member.id} {member.name}"
            subject = self._history.named.get(key)
            if subject is None:
                counts = self._movement.before.get_topic(member.source)
                subject = begin_subject(make_profile(counts, self._vocabulary), life["recent"])
            found = self._movement.found.get_topic(member.source) / self._input_tokens
            self._named[key] = follow_subject(subject, found, self._places, self._recency)

    def _review(self, member: _Member, old_size: float, total: float) -> None:
        """Deal with an old topic that has faded, or whose words have turned to another subject."""
        movement = self._movement
        peak_size = self._lives[str(member.id)]["peak"] * total
        has_shrunk = self._remember < 1 and member.size < peak_size / 2
        has_faded = has_shrunk and member.size < movement.faded_size and self._is_quiet(member)
        is_outweighed = member.size > 2 * self._remember * old_size
        has_turned = is_outweighed and self._has_turned(member)
        is_curated = member.is_claimed or member.is_dropped
        must_stay = is_curated or self._is_set_fixed

        if is_curated and has_turned:  # It keeps its old words, and the new subject gets a topic.
            # If no topic may come, the new one leaves at once, and the others take its tokens.
            heir = _Member(NO_ID, member.source, member.size, is_leaving=self._is_set_fixed)
            self._members.append(heir)
            old_counts = movement.before.get_topic(member.source)
            member.set_counts(old_counts * np.float32(movement.faded_size / old_size))
        elif must_stay and has_faded:  # It keeps its words, however few are said.
            member.set_counts(movement.guided.get_topic(member.source))
        elif not must_stay and (has_faded or has_turned):
            member.is_leaving = True
            if not has_faded:  # Its counts go on as a new topic.
                self._members.append(_Member(NO_ID, member.source, member.size))
                member.set_counts(np.zeros(len(self._vocabulary), np.float32))
        if member.name and not (member.category or member.is_dropped):
            self._hold_to_subject(member, has_faded or has_turned)

    def _is_quiet(self, member: _Member) -> bool:
        life = self._lives[str(member.id)]
        mean_share = 1 / self._history.first_k
        limit = min(2 * tuning.FADED_SIZE * mean_share, tuning.QUIET_PEAK_SHARE * life["peak"])
        return life["recent"] < limit

    def _has_turned(self, member: _Member) -> bool:
        then = self._movement.before.get_topic(member.source)
        now = self._movement.after.get_topic(member.source)
        cosine = then @ now / max(np.linalg.norm(then) * np.linalg.norm(now), 1e-30)
        if cosine >= tuning.UNMOVED_COSINE:
            return False
        return compare_to_topic(then, self._movement.after, member.source) < SAME_TOPIC

    def _hold_to_subject(self, member: _Member, has_faded: bool) -> None:
        """Keep a named topic from other subjects while its own is quiet, and say so once."""
        subject = self._named[f"{member.id} {member.name}"]
        member.is_held = has_faded or must_hold(subject, self._lives[str(member.id)]["recent"])
        if member.is_held:
            counts = self._get_counts(member)
            kept = keep_to_subject(subject, counts, self._places, self._movement.faded_size)
            if member.own_counts is None:  # Otherwise what it took has been dealt with.
                self._released += (counts - kept).clip(0)
            member.set_counts(kept)
        if member.is_held and not subject["is_held"]:
            self._warnings.append(
                f"Topic {member.name!r} has faded: little of the text is about its subject now. It "
                "stays because it has a name, and takes only rows on that subject. Take the name "
                "away, and it will retire."
            )
        elif subject["is_held"] and not member.is_held:
            log.info(f"  The subject of topic {member.name!r} is back")
        subject["is_held"] = member.is_held

    def _join_twins(self) -> None:
        """Make one of the new topics that share their words or their documents."""
        kept: list[int] = []
        for number, member in enumerate(self._members):
            if member.id != NO_ID or member.is_leaving:
                continue
            if kept:
                counts = self._get_counts(member)
                by_words = compare_to_topics(counts, self._gather_counts(self._members))[kept]
                correlations = self._movement.correlations.get_topic(member.source)
                by_documents = 2 * correlations[[self._members[each].source for each in kept]]
                likeness = np.maximum(by_words, by_documents)
                if likeness.max() >= DRIFTED:
                    twin = self._members[kept[likeness.argmax()]]
                    twin.set_counts(self._get_counts(twin) + counts)
                    member.set_counts(np.zeros_like(counts))
            if member.size >= 1:
                kept.append(number)
            else:
                member.is_leaving = True

    def _crowd_out(self) -> None:
        """Retire the smallest topics, as far as k is over its bound. The user's own are spared."""
        first_k = self._history.first_k
        bound = max(int(tuning.MOST_GROWTH * first_k), first_k + tuning.LEAST_ROOM)
        shown = self._list_shown()
        spared = {
            NO_ID,
            *(each for edit in self._history.edits for each in edit.get("topic_ids", ())),
        }
        free = [member for member in shown if member.id not in spared and not member.is_claimed]
        free.sort(key=lambda member: (not self._is_quiet(member), member.size))
        for member in free[: max(len(shown) - bound, 0)]:
            member.is_leaving = True

    def _keep_two_topics(self) -> None:
        for member in reversed(self._members[: self._shown_k]):
            if member.is_leaving and len(self._list_shown()) < 2:
                member.is_leaving = False
                if member.size == 0:  # Its counts went on as a new topic.
                    old_counts = self._movement.before.get_topic(member.source)
                    member.set_counts(old_counts * (self._movement.faded_size / old_counts.sum()))

    def _list_shown(self) -> list[_Member]:
        return [member for member in self._members if not (member.is_leaving or member.is_dropped)]

    def _give_id(self, member: _Member) -> None:
        """Give a new topic the id of a retired one that it is like, or else a new id."""
        top_words = list(make_profile(self._get_counts(member), self._vocabulary))[:10]
        taken = {each.id for each in self._members}
        similarities = {
            topic_id: self._compare(profile, member)
            for topic_id, profile in self._history.retired
            if topic_id not in taken and not profile.keys().isdisjoint(top_words)
        }
        if max(similarities.values(), default=0) >= tuning.RETURNING_SIMILARITY:
            member.id = max(similarities, key=similarities.__getitem__)
            log.info(f"  Returning topic, id {member.id}: {self._list_terms(member)}")
        else:
            member.id = self._next_id
            self._next_id += 1
            log.info(f"  New topic, id {member.id}: {self._list_terms(member)}")
        share = float(self._input_shares[member.source])
        self._lives[str(member.id)] = Life(peak=share, recent=share, youth=tuning.YOUTH)

    def _assemble(self) -> Topics:
        """Return the topics that stay. What the others remembered goes to those with each word."""
        staying = [member for member in self._members if not member.is_leaving]
        counts = self._gather_counts(staying)
        orphans = self._released
        if leaving := [member for member in self._members if member.is_leaving]:
            orphans = orphans + self._gather_counts(leaving).sum_words()
        if orphans.any():
            heirs = counts.scale(by_topic=np.array([not member.is_held for member in staying]))
            counts = counts + heirs.scale(by_word=orphans / heirs.sum_words().clip(1))
        alpha = share_out_alpha(self._old.alpha.sum(), counts.sum_topics())
        if np.ptp(self._old.alpha) == 0:  # One value for all stays so.
            alpha = np.full(counts.k, self._old.alpha[0])
        sources = np.array([member.source for member in staying])
        topics = replace(
            self._old,
            counts=counts,
            alpha=alpha,
            correlations=select_correlations(self._movement.correlations, sources),
            ids=np.array([member.id for member in staying]),
            next_id=self._next_id,
            names=[member.name for member in staying],
            anchors=[member.anchor for member in staying],
            categories=[member.category for member in staying],
            cues=self._old.select_cues(np.where(sources < self._old.k, sources, -1)),
        )
        return topics.drop(np.array([member.is_dropped for member in staying]))

    def _get_counts(self, member: _Member) -> np.ndarray:
        if member.own_counts is None:
            return self._movement.after.get_topic(member.source)
        return member.own_counts

    def _gather_counts(self, members: list[_Member]) -> Table:
        table = self._movement.after
        columns = []
        added: list[np.ndarray] = []
        for member in members:
            if member.own_counts is None:
                columns.append(member.source)
            else:
                columns.append(table.k + len(added))
                added.append(member.own_counts)
        if added:
            table = table.append(np.column_stack(added))
        return table.take_topics(columns)

    def _compare(self, profile: Profile, member: _Member) -> float:
        """Return the similarity of a stored profile to a topic. Forgotten words lower it."""
        chances = np.zeros(len(self._vocabulary))
        for word in profile.keys() & self._places.keys():
            chances[self._places[word]] = profile[word]
        remaining = chances.sum() / max(sum(profile.values()), 1e-30)
        return remaining**0.5 * compare_to_topic(chances, self._movement.after, member.source)

    def _list_terms(self, member: _Member) -> str:
        return ", ".join(list(make_profile(self._get_counts(member), self._vocabulary))[:5])


def make_profile(counts: np.ndarray, vocabulary: list[str]) -> Profile:
    """Return a topic's likeliest words, with their probabilities to three digits."""
    top = np.argsort(-counts, kind="stable")[: tuning.PROFILE_WORDS]
    total = max(float(counts.sum()), 1e-30)
    return {
        vocabulary[word]: float(f"{counts[word] / total:.3g}") for word in top if counts[word] > 0
    }
