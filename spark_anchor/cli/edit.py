"""Merge, drop, split or add topics, or drop words. Numbers are those of MODEL as it is."""

import re
from typing import TYPE_CHECKING, Any

from spark_anchor.cli.arguments import Parser
from spark_anchor.cli.run import Run
from spark_anchor.errors import InputError
from spark_anchor.settings.base import checked, whole
from spark_anchor.settings.inputs import InputSettings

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
    from spark_anchor.fit.seeds import parse_seeds
    from spark_anchor.model.curation import with_edits
    from spark_anchor.model.stored import MODEL, read_model, write_model
    from spark_anchor.model.topic_model import TopicModel
    from spark_anchor.report.terminal import topics_text

    values, source = run.values, run.values["model"]
    asked = {name: _listed(values[name]) for name in _EDITS}
    if not any(asked.values()) and not values["edits"]:
        raise InputError(
            "There is no edit. Give --edits, --merge, --drop, --split, --add or --drop-words."
        )
    if values["edits"] and (asked["merge"] or asked["drop"] or asked["split"]):
        raise InputError("--edits changes the topics' numbers. Apply it, and then the other edits.")
    reads = bool(asked["split"] or asked["add"])
    if reads and not values["inputs"]:
        raise InputError("--split and --add learn from documents. Give an INPUT after MODEL.")
    output, overwrite = (
        values["output"] or source,
        not values["output"] or bool(values["overwrite"]),
    )
    MODEL.check_target(run.files(output), output, overwrite)
    model, parts = read_model(TopicModel, run.files(source), source)
    if path := values["edits"]:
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

    documents = run.read_documents() if reads else None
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
    if drops:
        model = model.drop_topics(_numbers(model, drops))
    write_model(model, run.files(output), output, overwrite, parts)  # with a Pipeline's metadata
    run.console.result(topics_text(model))
    run.finish(f"Model: {output}")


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
