"""Give topics names, which the model stores. Starts no JVM."""

from spark_anchor.cli.arguments import Parser
from spark_anchor.cli.run import Run
from spark_anchor.errors import InputError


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
    from spark_anchor.cli.changing import ModelChange

    names = _names(run.values["names"])
    # A rename moves no topic, so a repeat of it does no harm.
    ModelChange(run).apply(lambda model: model.rename_topics(names), steps=[], may_repeat=True)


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
