"""Merge, drop, split or add topics, or drop words. Numbers are those of MODEL as it is."""

import re
import shlex
from functools import partial
from typing import TYPE_CHECKING, Any

from spark_anchor.cli.arguments import Parser
from spark_anchor.cli.run import Run
from spark_anchor.errors import InputError
from spark_anchor.settings.base import Options, checked, whole
from spark_anchor.settings.base import number as read_number
from spark_anchor.settings.inputs import InputSettings

if TYPE_CHECKING:
    from spark_anchor.api.topic_model import TopicModel

_EDITS = {
    "merge": ("A,B", "make these topics one, with the first one's id and name"),
    "drop": (
        "A,B|junk|KIND",
        "take these topics out of the outputs, or those flagged as junk or as a kind of it",
    ),
    "split": ("TOPIC[:PARTS]", "split this topic in two, or in so many parts; needs INPUT"),
    "add": ('"NAME: WORD ..."', "add a topic from seed words; needs INPUT"),
    "drop_words": ("WORD,WORD", "ignore these words"),
}
_TOPIC_GAP = re.compile(r"[,\s]+")


def add_arguments(parser: Parser) -> None:
    parser.add_model()
    parser.add_inputs("*")
    parser.add_output("MODEL", "folder for an edited copy (default: edit in place)")
    parser.add_argument(
        "--edits", metavar="FILE", help="names, merges and drops, as a report's page downloads them"
    )
    parser.add_switch("--undo", "take back the last edit or rename that was made in place")
    parser.add_switch("--again", "make the last edit once more, on the topics as they are now")
    group = parser.add_argument_group("edits, each of which can be repeated")
    for name, (metavar, text) in _EDITS.items():
        group.add_argument(
            f"--{name.replace('_', '-')}", action="append", metavar=metavar, help=text
        )
    parser.add_settings("input", InputSettings)


def run(run: Run) -> None:
    from spark_anchor.cli.changing import ModelChange

    values = run.values
    asked = {name: _listed(values[name]) for name in _EDITS}
    _check_request(values, asked)
    change = ModelChange(run)
    lines = [f"Model: {change.output}"]
    if values["undo"]:
        change.undo()
    else:
        change.apply(partial(_edited, run, asked), _spell_steps(asked), bool(values["again"]))
        if change.is_in_place:
            lines.append(
                f"To take this back: spark-anchor edit {shlex.quote(change.output)} --undo"
            )
    run.finish(*lines)


def _check_request(values: Options, asked: dict[str, list[str]]) -> None:
    has_edit = any(asked.values()) or values["edits"]
    if values["undo"] and has_edit:
        raise InputError("--undo changes the topics' numbers. Undo first, and then make the edit.")
    if not values["undo"] and not has_edit:
        raise InputError(
            "There is no edit. Give --edits, --merge, --drop, --split, --add, --drop-words or "
            "--undo."
        )
    if values["edits"] and (asked["merge"] or asked["drop"] or asked["split"]):
        raise InputError("--edits changes the topics' numbers. Apply it, and then the other edits.")
    if (asked["split"] or asked["add"]) and not values["inputs"]:
        raise InputError("--split and --add learn from documents. Give an INPUT after MODEL.")
    named = [*asked["merge"], *asked["drop"], *(text.partition(":")[0] for text in asked["split"])]
    touched = [topic for text in named for topic in _topics(text)]
    if twice := [topic for topic in touched if touched.count(topic) > 1]:
        raise InputError(f"Topic {twice[0]} is in two edits. Make one, and then the other.")


def _spell_steps(asked: dict[str, list[str]]) -> list[str]:
    """Give each step of an edit one spelling, whatever the order and the spaces in its flags."""
    # A file of edits names topics by their lasting ids, so it cannot hit other topics next time.
    steps = []
    for text in asked["merge"]:
        steps.append(f"merge {','.join(_topics(text))}")
    for text in asked["drop"]:
        steps += [f"drop {topic}" for topic in _topics(text)]
    for text in asked["split"]:
        steps += [f"split {topic}" for topic in _topics(text.partition(":")[0])]
    for text in asked["add"]:
        steps.append(f"add {' '.join(text.split())}")
    for text in asked["drop_words"]:
        steps += [f"drop the word {word.strip()}" for word in text.split(",") if word.strip()]
    return steps


def _edited(run: Run, asked: dict[str, list[str]], model: "TopicModel") -> "TopicModel":
    from spark_anchor.topics.curation import apply_edits
    from spark_anchor.topics.edits import find_topics_to_drop
    from spark_anchor.train.seeds import parse_seeds

    if path := run.values["edits"]:
        model = apply_edits(model, run.files(path), path)
    merges = [_ids(model, text) for text in asked["merge"]]
    splits = [text.partition(":")[::2] for text in asked["split"]]
    split_ids = [_ids(model, topic, most=1)[0] for topic, _ in splits]
    named = [topic for text in asked["drop"] for topic in _topics(text)]
    # A flagged topic that is merged or split has been given another fate.
    spared = {*split_ids, *(own for ids in merges for own in ids)}
    dropped_ids = model.topic_ids[find_topics_to_drop(model, named)].tolist()
    drops = [own for own in dropped_ids if own not in spared]

    documents = run.read_documents() if asked["split"] or asked["add"] else None
    if asked["drop_words"]:
        words = (word.strip() for text in asked["drop_words"] for word in text.split(","))
        model = model.drop_words(list(filter(None, words)))
    for ids in merges:
        model = model.merge_topics(_numbers(model, ids))
    for number, (_, count) in zip(split_ids, splits, strict=True):
        model = model.split_topic(
            _numbers(model, [number])[0], documents, checked("parts", whole(2), count or 2)
        )
    for text in asked["add"]:
        ((name, seeds),) = parse_seeds(" ".join(text.split())) or [(None, ())]
        model = model.add_topic(seeds, documents, name)
    return model.drop_topics(_numbers(model, drops)) if drops else model


def _topics(text: str) -> list[str]:
    """Return the topics' numbers in one order and one spelling. The model checks them later."""
    topics = set()
    for part in _TOPIC_GAP.split(text.strip(", ")):
        number = read_number(part)
        topics.add(str(int(number)) if number % 1 == 0 else part)
    return sorted(topics)


def _listed(given: Any) -> list[str]:
    """A --config file may hold one edit or a list, and numbers as numbers."""
    edits = given if isinstance(given, list) else [] if given is None else [given]
    return [",".join(map(str, each)) if isinstance(each, list) else str(each) for each in edits]


def _ids(model: "TopicModel", text: str, most: int | None = None) -> list[int]:
    from spark_anchor.topics.naming import check_topic_number

    parts = [text] if most else _TOPIC_GAP.split(text.strip(", "))
    return [
        int(model.topic_ids[check_topic_number(part, model.k)]) for part in dict.fromkeys(parts)
    ]


def _numbers(model: "TopicModel", ids: list[int]) -> list[int]:
    return list(map(model.topic_ids.tolist().index, ids))
