"""Let a language model name the topics, and then the branches of their tree.

Its names are captions, like the default names that they replace. So they do not hold a topic to its
subject as a user's name does, and a second run asks only about what has no such name yet.
"""

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Generic, NamedTuple

import numpy as np

from spark_anchor.corpus.documents import Documents
from spark_anchor.errors import InputError, SparkAnchorError, TopicWarning
from spark_anchor.report import questions
from spark_anchor.report.chat import Chat, Unanswered
from spark_anchor.report.naming import TERMS, list_passages
from spark_anchor.runtime.progress import log, note, stage
from spark_anchor.settings.language_model import LanguageModel
from spark_anchor.topics.branch_names import identify_branch, list_branches
from spark_anchor.topics.captions import Caption, Members
from spark_anchor.topics.heads import Head, are_akin
from spark_anchor.topics.model import AnyModel, Model
from spark_anchor.topics.tree import Tree, coarsen, find_finest
from spark_anchor.tuning import naming as tuning

_MOST_CHILDREN = 30  # of a branch, the largest first
_NEIGHBOURS = 8
_MOST_FAILURES = 5  # If so many of the first questions fail, so would the rest.


class _Node(NamedTuple):
    """A topic, or a branch of several."""

    members: Members  # in the finest model
    topics: np.ndarray  # their numbers in the model that is being named
    head: Head


class Naming(Generic[AnyModel]):
    """The naming of one model. However it ends, `model` has the names that were finished."""

    def __init__(self, model: AnyModel, settings: LanguageModel):
        self._model = model
        self._llm = settings.llm
        self._key_env = settings.key_env
        self._chat = Chat(settings)
        self._finest = find_finest(model)
        self._written: dict[Members, Caption] = {}
        self._failures: list[str] = []
        self._levels: list[list[_Node]] = []  # from the topics up
        self._names: dict[Members, str] = {}  # as they are now
        for size in reversed(Tree(model).levels):
            self._add_level(size)
        self._wanted = self._find_wanted()

    @property
    def named(self) -> int:
        """How many names the language model has given."""
        return len(self._written)

    @property
    def model(self) -> AnyModel:
        """The model with the names so far."""
        finest = self._finest.model
        # An update may have undone a branch that was named before it.
        kept = {
            members: caption
            for members, caption in finest.captions.items()
            if len(members) == 1 or members in self._names
        }
        fine = replace(finest, topics=replace(finest.topics, captions=kept | self._written))
        if self._model.finer is None:
            return replace(self._model, topics=fine.topics)
        own = dict(self._model.captions)
        for topic_id, node in zip(self._model.topic_ids.tolist(), self._levels[0], strict=True):
            own[topic_id,] = self._written.get(node.members, own[topic_id,])
        topics = replace(self._model.topics, captions=own)
        return replace(self._model, topics=topics, finer=self._finest._replace(model=fine))

    def run(self, documents: Documents | None) -> str | None:
        """Ask for each name that is wanted. Return a warning if some replies were of no use."""
        if not self._wanted:
            log.info(f"Every topic and branch has a name from you or from {self._llm}")
            return None
        topics = sum(node.members in self._wanted for node in self._levels[0])
        passages = list_passages(self._model, documents if topics else None)
        self._announce(topics, any(passages))
        with stage("name", "Asking for names"):
            for node, question in self._list_questions(passages):
                self._ask(node, question)
                if len(self._failures) >= _MOST_FAILURES and not self._has_worked:
                    break
        if not self._has_worked:
            raise InputError(
                f"{self._failures[-1]}. No name came of it. Check --endpoint and --llm."
            )
        if not self._failures:
            return None
        return (
            f"{len(self._failures):,} of {len(self._wanted):,} topics and branches keep their "
            f"default names. {self._failures[-1]}. Name the model again to ask only for those."
        )

    def describe_stop(self, cause: BaseException) -> str:
        """Say why the naming stopped early, and how to go on."""
        reason = str(cause).rstrip(".") if isinstance(cause, SparkAnchorError) else "Interrupted"
        return (
            f"{reason}. The model has {self.named:,} of the {len(self._wanted):,} names. Name it "
            "again to ask only for the rest."
        )

    @property
    def _has_worked(self) -> bool:
        """Whether the language model has given any name, now or in an earlier run."""
        authors = (caption.author for caption in self._finest.model.captions.values())
        return bool(self._written) or self._llm in authors

    def _add_level(self, size: int) -> None:
        level = coarsen(self._model, size)
        groups = Tree(self._model).groups(size)
        fine_branches = list_branches(groups[self._finest.groups])
        nodes = []
        for group, (topics, name) in enumerate(
            zip(list_branches(groups), level.topic_names, strict=True)
        ):
            members = identify_branch(self._finest.model, fine_branches[group])
            nodes.append(_Node(members, topics, level.heads[group]))
            self._names.setdefault(members, name)
        self._levels.append(nodes)

    def _find_wanted(self) -> set[Members]:
        """Return what has a name neither from the user nor from this language model."""
        captions = self._finest.model.captions
        done = {members for members, caption in captions.items() if caption.author == self._llm}
        done.update(self._levels[0][topic].members for topic in _list_named_by_user(self._model))
        return self._names.keys() - done

    def _announce(self, topics: int, has_passages: bool) -> None:
        key = f"with the key in {self._key_env}" if self._chat.has_key else "with no key"
        passages = "no passages"
        if has_passages:
            passages = (
                f"up to 5 passages of the input, of {questions.PASSAGE_CHARACTERS} characters"
            )
        log.info(f"Sending to {self._llm} at {self._chat.place}, {key}:")
        log.info(f"  for each of {topics:,} topics, {TERMS} terms, nearby names and {passages}")
        branches = len(self._wanted) - topics
        log.info(f"  for each of {branches:,} branches, {TERMS} terms and the names of its topics")

    def _list_questions(self, passages: list[list[str]]) -> Iterator[tuple[_Node, str]]:
        """Yield each question in turn. It holds the names that the earlier ones got."""
        topics = self._levels[0]
        siblings = self._levels[1] if len(self._levels) > 1 else []
        families = {topic: branch.topics for branch in siblings for topic in branch.topics}
        for topic, node in enumerate(topics):
            if node.members in self._wanted:
                others = (topics[other].members for other in families.get(topic, ()))
                named = [self._names[other] for other in others if not self._is_waiting(other)]
                terms = node.head.terms[:TERMS]
                yield node, questions.ask_about_topic(terms, passages[topic], named[:_NEIGHBOURS])
        for below, level in zip(self._levels, self._levels[1:], strict=False):
            parents = {topic: node.members for node in level for topic in node.topics}
            children: dict[Members, list[Members]] = {}
            for child in below:
                children.setdefault(parents[child.topics[0]], []).append(child.members)
            for node in level:
                own = children[node.members]
                if len(own) > 1 and node.members in self._wanted:  # An only child is the branch.
                    names = [self._names[child] for child in own[:_MOST_CHILDREN]]
                    yield node, questions.ask_about_branch(node.head.terms[:TERMS], names)

    def _is_waiting(self, members: Members) -> bool:
        return members in self._wanted and members not in self._written

    def _ask(self, node: _Node, question: str) -> None:
        try:
            name = self._fetch_name(question)
            self._refuse_name_of_part(name, node)
        except Unanswered as failure:
            self._failures.append(str(failure))
            return
        taken = {text.casefold() for key, text in self._names.items() if key != node.members}
        name = next(each for each in _vary(name, node.head) if each.casefold() not in taken)
        best = np.argsort(-node.head.scores, kind="stable")[: tuning.NAME_TERMS]
        terms = tuple(node.head.terms[place] for place in best)
        self._written[node.members] = Caption(name, terms, self._llm)
        self._names[node.members] = name
        log.info(f"  {self.named:,} of {len(self._wanted):,}: {name}")
        note("counts", names=self.named)

    def _refuse_name_of_part(self, name: str, node: _Node) -> None:
        own = set(node.members)
        for members, text in self._names.items():
            if text.casefold() == name.casefold() and own > set(members):
                raise Unanswered(f"The reply names a branch as one of its topics: {name!r}")

    def _fetch_name(self, question: str) -> str:
        try:
            return questions.read_name(self._chat.ask(questions.INSTRUCTIONS, question))
        except Unanswered:
            reply = self._chat.ask(questions.INSTRUCTIONS, question + questions.REMINDER)
            return questions.read_name(reply)


def name_by_language_model(
    model: AnyModel, settings: LanguageModel, documents: Documents | None
) -> AnyModel:
    """Return the named model. If the naming stops part of the way, warn and return that part."""
    naming = Naming(model, settings)
    try:
        warning = naming.run(documents)
    except (SparkAnchorError, KeyboardInterrupt) as stop:
        if not naming.named:
            raise
        warning = naming.describe_stop(stop)
    if warning:
        warnings.warn(warning, TopicWarning, stacklevel=3)
    return naming.model


def _list_named_by_user(model: Model) -> list[int]:
    """Return the topics that have a name of the user's, or are the only one of a category."""
    sizes = Counter(model.topic_categories)
    pairs = enumerate(zip(model.topics.names, model.topic_categories, strict=True))
    return [topic for topic, (name, owner) in pairs if name or (owner and sizes[owner] == 1)]


def _vary(name: str, head: Head) -> Iterator[str]:
    """Yield a name, and then variants that a term of the topic or a number tells apart."""
    yield name
    ranked = (head.terms[place] for place in np.argsort(-head.scores, kind="stable"))
    for mark in (term for term in ranked if not are_akin(term, [name])):
        if len(varied := f"{name} ({mark})") <= questions.NAME_CHARACTERS:
            yield varied
    for number in count(2):
        yield f"{name} ({number})"
