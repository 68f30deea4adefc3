"""Merge, drop, split or add topics, or drop words. Numbers are those of MODEL as it is."""

import re
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

from spark_anchor.cli.arguments import Parser
from spark_anchor.cli.run import Run
from spark_anchor.errors import InputError
from spark_anchor.settings.base import checked, whole
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.storage.files import overlapping
from spark_anchor.storage.staging import exclusive

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel

_EDITS = {
    "merge": ("A,B", "make these topics one, with the first one's id and name"),
    "drop": ("A,B", "take these topics out of the outputs"),
    "split": ("TOPIC[:PARTS]", "split this topic in two, or in so many parts; needs INPUT"),
    "add": ('"NAME: WORD ..."', "add a topic from seed words; needs INPUT"),
    "drop_words": ("WORD,WORD", "ignore these words"),
}


def add_arguments(parser: Parser) -> None:
    parser.add_model()
    parser.add_inputs("*")
    parser.add_output("MODEL", "folder for an edited copy (default: edit in place)")
    parser.add_argument(
        "--edits", metavar="FILE", help="names, merges and drops, as a report's page downloads them"
    )
    group = parser.add_argument_group("edits, each of which can be repeated")
    for name, (metavar, text) in _EDITS.items():
        group.add_argument(
            f"--{name.replace('_', '-')}", action="append", metavar=metavar, help=text
        )
    parser.add_settings("input", InputSettings)


def run(run: Run) -> None:
    values = run.values
    asked = {name: _listed(values[name]) for name in _EDITS}
    if not any(asked.values()) and not values["edits"]:
        raise InputError(
            "There is no edit. Give --edits, --merge, --drop, --split, --add or --drop-words."
        )
    if values["edits"] and (asked["merge"] or asked["drop"] or asked["split"]):
        raise InputError("--edits changes the topics' numbers. Apply it, and then the other edits.")
    if (asked["split"] or asked["add"]) and not values["inputs"]:
        raise InputError("--split and --add learn from documents. Give an INPUT after MODEL.")
    output = change_model(run, partial(_edited, run, asked))
    run.finish(f"Model: {output}")


def change_model(run: Run, change: Callable[["TopicModel"], "TopicModel"]) -> str:
    """Store the changed model at --output, or in place with other runs kept out. Returns where."""
    from spark_anchor.model.stored import MODEL, read_model, write_model
    from spark_anchor.model.topic_model import TopicModel
    from spark_anchor.report.terminal import topics_text

    source, output = run.values["model"], run.values["output"]
    overwrite, output = not output or bool(run.values["overwrite"]), output or source
    files = run.files(source)
    MODEL.read_manifest(files, source)  # nothing is written to what is no model
    MODEL.check_target(run.files(output), output, overwrite)
    with exclusive(files, source) if overlapping(files, output, [source]) else nullcontext():
        model, parts = read_model(TopicModel, files, source)  # with a Pipeline's metadata
        write_model(model := change(model), run.files(output), output, overwrite, parts)
    run.console.result(topics_text(model))
    return output


def _edited(run: Run, asked: dict[str, list[str]], model: "TopicModel") -> "TopicModel":
    from spark_anchor.fit.seeds import parse_seeds
    from spark_anchor.model.curation import with_edits

    if path := run.values["edits"]:
        model = with_edits(model, run.files(path), path)
    merges = [_ids(model, text) for text in asked["merge"]]
    drops = [number for text in asked["drop"] for number in _ids(model, text)]
    splits = [text.partition(":")[::2] for text in asked["split"]]
    split_ids = [_ids(model, topic, most=1)[0] for topic, _ in splits]
    touched = [*(number for ids in merges for number in ids), *drops, *split_ids]
    if twice := [number for number in touched if touched.count(number) > 1]:
        raise InputError(
            f"Topic {_numbers(model, twice)[0]} is in two edits. Make one, and then the other."
        )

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


def _listed(given: Any) -> list[str]:
    """A --config file may hold one edit or a list, and numbers as numbers."""
    edits = given if isinstance(given, list) else [] if given is None else [given]
    return [",".join(map(str, each)) if isinstance(each, list) else str(each) for each in edits]


def _ids(model: "TopicModel", text: str, most: int | None = None) -> list[int]:
    from spark_anchor.model.naming import topic_number

    parts = [text] if most else re.split(r"[,\s]+", text.strip(", "))
    return [int(model.topic_ids[topic_number(part, model.k)]) for part in dict.fromkeys(parts)]


def _numbers(model: "TopicModel", ids: list[int]) -> list[int]:
    return list(map(model.topic_ids.tolist().index, ids))
