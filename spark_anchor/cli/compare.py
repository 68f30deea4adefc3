"""Compare the topics' prevalence between groups or periods, with 95% intervals."""

from pathlib import PurePath

from spark_anchor.cli.arguments import Parser
from spark_anchor.cli.run import Run
from spark_anchor.cli.topics import show
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import stage
from spark_anchor.settings.base import flag
from spark_anchor.settings.comparing import CompareSettings
from spark_anchor.settings.inputs import InputSettings

_FORMS = {".csv": "csv", ".json": "json", ".txt": "table"}
_TOP_WORDS = 15


def add_arguments(parser: Parser) -> None:
    parser.add_model(with_level=True)
    parser.add_inputs()
    parser.add_form("table", "csv", "json")
    parser.add_output("FILE", "write the result there, as its ending says, such as .csv or .xlsx")
    parser.add_settings("comparison", CompareSettings)
    parser.add_argument(
        "--words", metavar="TOPIC", help="give the words that each group favours in this topic"
    )
    parser.add_settings("input", InputSettings)


def run(run: Run) -> None:
    from spark_anchor.dataset.local import LocalDataset
    from spark_anchor.effects.comparing import check_comparison, compared
    from spark_anchor.effects.words import favoured_words
    from spark_anchor.report.terminal import differences_text, favoured_words_text
    from spark_anchor.writers import check_output, write_rows

    values = run.values
    output = run.values["output"] or ""
    settings = CompareSettings.picked_from(values)
    overwrite = bool(values["overwrite"])
    others = [name for name in settings.names() if name != "by" and getattr(settings, name)]
    if values["words"] is not None and others:
        raise InputError(f"--words compares the groups of --by alone. Leave out {flag(others[0])}.")
    if values["words"] is not None and settings.by is None:
        raise InputError("--words compares groups. Name their column with --by.")
    ending = PurePath(output).suffix.lower()
    form = values["as"] or (_FORMS.get(ending) if ending else "table")
    if form is None:
        check_output(output, [values["model"], *values["inputs"]], overwrite)
    model = run.model()
    check_comparison(model, settings)
    documents = run.read_documents()
    with stage("compare", "Comparing"):
        if values["words"] is None:
            table = compared(model, documents, settings)
            as_text = differences_text
        else:
            table = favoured_words(model, documents, str(settings.by), values["words"], _TOP_WORDS)
            as_text = favoured_words_text
    if form is None:
        write_rows(LocalDataset.of(table), output, overwrite=overwrite)
    else:
        show(run, as_text(table, form), [values["model"]])
    run.finish(*[f"Comparison: {output}"] * bool(output))
