"""Give topics names, which the model stores. Starts no JVM."""

from contextlib import nullcontext

from spark_anchor.cli.arguments import Parser
from spark_anchor.cli.run import Run
from spark_anchor.errors import InputError
from spark_anchor.storage.files import overlapping
from spark_anchor.storage.staging import exclusive


def add_arguments(parser: Parser) -> None:
    parser.add_model()
    parser.add_argument(
        "names",
        nargs="+",
        metavar="TOPIC=NAME",
        help='a topic\'s number and its name, as in 3="Foreign trade"; 3= takes the name away',
    )
    parser.add_output("MODEL", "folder for a renamed copy (default: rename in place)")


def run(run: Run) -> None:
    from spark_anchor.model.stored import MODEL, read_model, write_model
    from spark_anchor.model.topic_model import TopicModel
    from spark_anchor.report.terminal import topics_text

    source, output, names = run.values["model"], run.values["output"], _names(run.values["names"])
    overwrite, output = not output or bool(run.values["overwrite"]), output or source
    files = run.files(source)
    MODEL.read_manifest(files, source)  # nothing is written to what is no model
    with exclusive(files, source) if overlapping(files, output, [source]) else nullcontext():
        model, parts = read_model(TopicModel, files, source)  # with a Pipeline's metadata
        model = model.rename_topics(names)
        write_model(model, run.files(output), output, overwrite, parts)
    run.console.result(topics_text(model))


def _names(pairs: list[str]) -> dict[int, str | None]:
    names: dict[int, str | None] = {}
    for pair in pairs:
        topic, equals, name = pair.partition("=")
        if not (equals and topic.strip().isdecimal()):
            raise InputError(
                f"{pair!r} is not TOPIC=NAME. Give a topic's number, and quote a name that has "
                'spaces, as in 3="Foreign trade".'
            )
        if int(topic) in names:
            raise InputError(f"Topic {int(topic)} is named twice. Give it one name.")
        names[int(topic)] = name
    return names
