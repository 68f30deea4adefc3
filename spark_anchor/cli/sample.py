"""Write a sample of the rows, in a chosen mix of topics or categories."""

from spark_anchor.cli.arguments import Parser, require
from spark_anchor.cli.run import Run
from spark_anchor.cli.transform import add_output_columns
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import note, stage
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.settings.sampling import SampleSettings

_COLUMNS = {"topic": "d", "name": "s", "corpus": ",d", "target": ",d", "taken": ",d", "short": ",d"}


def add_arguments(parser: Parser) -> None:
    parser.add_model(with_level=True)
    parser.add_inputs()
    add_output_columns(parser)
    parser.add_settings("sample", SampleSettings)
    parser.add_argument(
        "--mix",
        metavar="even|FILE",
        help="the same share for each topic (the default), or a file of shares: JSON, or CSV with "
        "the columns topic and share",
    )
    parser.add_settings("input", InputSettings)


def run(run: Run) -> None:
    from spark_anchor.infer.labels import add_labels
    from spark_anchor.infer.predictor import Predictor
    from spark_anchor.report.tables import as_table
    from spark_anchor.sampling.drawing import draw_sample
    from spark_anchor.sampling.mix import check_mix

    require(run.values, "size", "10000")
    output = require(run.values, "output", "sample.parquet")
    settings = SampleSettings.picked_from(run.values)
    mix = check_mix(run.model(), _read_mix(run))
    documents = run.read_for_output(output)
    with draw_sample(documents, mix, settings) as sample, stage("write", "Writing"):
        prefix = run.values["output_prefix"] or ""
        rows = add_labels(Predictor(mix.model), sample.documents, settings, prefix)
        written = run.write_rows(rows, output)["rows"]
    topics = sample.list_topics()
    note("outputs", sample=output)
    note("counts", short_topics=len(sample.short))
    note("rows", by_topic=topics)
    run.console.result(f"{as_table(topics, _COLUMNS)}\n\nThe figures are {settings.unit}.")
    run.finish(
        f"Documents: {written:,} written to {output}",
        f"With no label, and so not drawn from: {sample.in_corpus[-1]:,} of "
        f"{sample.in_corpus.sum():,} {settings.unit}",
    )


def _read_mix(run: Run) -> str | dict[str, float]:
    """A --config file may hold the shares themselves."""
    from spark_anchor.sampling.mix import EVEN, parse_mix

    given = run.values["mix"] or EVEN
    if given == EVEN or not isinstance(given, str):
        return given
    run.protect([given])
    try:
        return parse_mix(run.files(given).read(given), given)
    except OSError:
        raise InputError(f"Cannot read --mix {given}. Give even, or a file of shares.") from None
