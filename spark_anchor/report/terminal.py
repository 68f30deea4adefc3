"""What the commands print about a model."""

from typing import Any

import numpy as np
import pyarrow as pa

from spark_anchor.infer.comparison import Comparison
from spark_anchor.infer.evaluation import Evaluation
from spark_anchor.report.tables import Rows, as_csv, as_json, as_table
from spark_anchor.settings.ranking import RankSettings
from spark_anchor.topics.describing import describe_topics
from spark_anchor.topics.model import Model
from spark_anchor.topics.tree import Tree, format_outline, is_level_of_categories


def topics_text(model: Model, form: str = "table", **ranking: Any) -> str:
    rows = describe_topics(model, RankSettings.from_keywords(ranking)).to_pylist()
    if form == "json":
        return as_json(rows)
    if form == "csv":
        names = ["topic", "topicId", "name", "prevalence", "anchor", "terms"]
        names += ["category"] if model.topics.has_categories else []
        return as_csv(rows, [*names, "junk", "junkReason"])
    formats = {"topic": "d", "category": "s", "name": "s", "prevalence": ".1%", "stability": ".2f"}
    formats |= {"junk": "s", "anchor": "s", "terms": "s"}
    if not model.topics.has_categories or is_level_of_categories(model):
        del formats["category"]
    stability = model.summary.get("stability") or [None] * model.k
    for row, own in zip(rows, stability, strict=True):
        row["stability"] = own
        if "category" in formats:  # It has its own column.
            row["name"] = row["name"].removeprefix(f"{row['category']}: ")
    filled = {
        name: spec for name, spec in formats.items() if any(row[name] is not None for row in rows)
    }
    return as_table(rows, filled) + _explain_junk(rows)


def _explain_junk(rows: Rows) -> str:
    flagged = [row for row in rows if row["junk"]]
    if not flagged:
        return ""
    table = as_table(flagged, {"topic": "d", "junk": "s", "junkReason": "s"})
    return f"\n\nThese look like junk. `edit --drop junk` takes them out.\n{table}"


def tree_text(model: Model, form: str = "table", **ranking: Any) -> str:
    nodes = Tree(model).nodes(**ranking)
    if form == "table":
        levels = ", ".join(map(str, Tree(model).levels))
        return f"topic, prevalence and name, at levels of {levels}\n{format_outline(nodes)}"
    rows = nodes.to_pylist()
    if form == "json":
        return as_json(rows)
    return as_csv(rows, ["topic", "level", "parent", "topicId", "name", "prevalence", "terms"])


def changes_text(changes: pa.Table, form: str = "table", only_changed: bool = False) -> str:
    rows = changes.to_pylist()
    if form != "table":
        return as_json(rows) if form == "json" else as_csv(rows, changes.column_names)
    statuses = ["new", "gone", "drifted", "same"]
    tally = ", ".join(f"{sum(row['status'] == each for row in rows)} {each}" for each in statuses)
    rows.sort(key=lambda row: statuses.index(row["status"]))
    rows = [
        row
        | {"then": row["prevalenceThen"], "now": row["prevalenceNow"], "rising": row["risingWords"]}
        for row in rows
        if row["status"] != "same" or not only_changed
    ]
    formats = {"topic": "d", "topicId": "d", "status": "s", "similarity": ".2f", "then": ".1%"}
    table = as_table(rows, formats | {"now": ".1%", "name": "s", "rising": "s"})
    return f"{table}\n\n" * bool(rows) + f"Topics: {tally}"


def differences_text(table: pa.Table, form: str = "table") -> str:
    rows = [
        row | {"start": str(row["start"])} if row.get("start") else row for row in table.to_pylist()
    ]
    if form != "table":
        return as_json(rows) if form == "json" else as_csv(rows, table.column_names)

    if "difference" not in table.column_names:
        return _volumes_text(rows)

    def points(*values: float | None, sign: str = "") -> str | None:
        """A slope can be far below a point."""
        found = [100 * value for value in values if value is not None]
        style = ".2f" if max(map(abs, found), default=1) >= 0.1 else ".2g"
        return " to ".join(f"{value:{sign}{style}}" for value in found) or None

    for row in rows:
        is_baseline = row["difference"] == 0 and row["p"] is None
        row["%"], row["95% interval"] = points(row["prevalence"]), points(row["low"], row["high"])
        row["points"] = "baseline" if is_baseline else points(row["difference"], sign="+")
        ends = row["differenceLow"], row["differenceHigh"]
        row["its interval"] = None if is_baseline else points(*ends, sign="+")
        row[""] = "*" if row["q"] is not None and row["q"] < 0.05 else None
    formats = {"topic": "d", "name": "s", "group": "s", "period": "s", "documents": ",d"}
    if all(row.get("period") in (None, row["group"]) for row in rows):
        del formats["period"]
    if "volume" in table.column_names:
        formats["volume"] = ",.0f"
    formats |= dict.fromkeys(["%", "95% interval", "points", "its interval"], "")
    tested, found = (sum(row[name] is not None for row in rows) for name in ("q", ""))
    return (
        f"{as_table(rows, formats | {'q': '.3f', '': 's'})}\n\n"
        "% is the topic's mean share of a document; points are its difference from the baseline.\n"
        "Fitted topics understate differences, so an interval reaches further on one side.\n"
        f"* q < 0.05, which allows for the many tests: {found:,} of {tested:,} differences."
    )


def _volumes_text(rows: Rows) -> str:
    for row in rows:
        row["%"] = 100 * row["prevalence"]
        row["95% interval"] = row["its interval"] = None
        if row["low"] is not None:
            row["95% interval"] = f"{100 * row['low']:.2f} to {100 * row['high']:.2f}"
            row["its interval"] = f"{row['volumeLow']:,.0f} to {row['volumeHigh']:,.0f}"
    formats = {"topic": "d", "name": "s", "%": ".2f", "95% interval": "", "volume": ",.0f"}
    return (
        f"{as_table(rows, formats | {'its interval': ''})}\n\n"
        f"% is the mean share of a document, and volume is that share of all "
        f"{rows[0]['documents']:,} documents."
    )


def favoured_words_text(table: pa.Table, form: str = "table") -> str:
    rows = table.to_pylist()
    if form != "table":
        return as_json(rows) if form == "json" else as_csv(rows, table.column_names)
    formats = {"group": "s", "word": "s", "tokens": ",.0f", "rate": ".2%", "otherRate": ".2%"}
    return as_table(rows, formats | {"z": ".1f", "q": ".3f"})


def evaluation_text(scores: Evaluation) -> str:
    formats = {"topic": "d", "prevalence": ".1%", "npmi": ".3f", "umass": ".2f"}
    formats |= {"exclusivity": ".2f", "stability": ".2f", "recurs": ".0%", "terms": "s"}
    shown = {name: spec for name, spec in formats.items() if name in scores.topics.column_names}
    table = as_table(scores.topics.to_pylist(), shown)
    return (
        f"{table}\n\n"
        f"documents    {scores.documents:,} ({scores.known_tokens:,} known tokens, "
        f"{scores.unknown_tokens:,} unknown)\n"
        f"perplexity   {scores.perplexity:,.1f} (lower is better; for the rest, higher)\n"
        f"npmi         {scores.npmi:.3f}\n"
        f"umass        {scores.umass:.2f}\n"
        f"exclusivity  {scores.exclusivity:.2f}\n"
        f"diversity    {scores.diversity:.2f}"
    )


def comparison_text(result: Comparison) -> str:
    perplexity = "no word in common"
    if result.perplexity is not None:
        perplexity = f"perplexity {result.perplexity:,.1f} against {result.other_perplexity:,.1f}"
    return (
        f"check        {'passed' if result.passed else 'FAILED'}: {perplexity}; "
        f"{result.known_tokens:,} known tokens against {result.other_known_tokens:,}; "
        f"tolerance {result.tolerance:.1%}"
    )


def sweep_text(scores: pa.Table, recommended_k: int, reason: str) -> str:
    """Beside a score, a bar draws its curve: the longer, the better."""
    rows = scores.to_pylist()
    formats = {"k": "d"}
    for at, (name, spec) in enumerate(
        {"perplexity": ",.1f", "npmi": ".3f", "stability": ".2f"}.items()
    ):
        values = scores[name].to_numpy() * (-1 if name == "perplexity" else 1)
        lengths = np.interp(values, (values.min() - 1e-9, values.max()), (1, 10))
        formats |= {name: spec, " " * at: "s"}
        for row, length in zip(rows, lengths, strict=True):
            row[" " * at] = "#" * round(length)
    table = as_table(rows, formats | {"diversity": ".2f", "near_duplicates": "d"})
    return f"{table}\n\nRecommended: -k {recommended_k}, since {reason}."


def corpus_text(summary: dict[str, Any]) -> str:
    return (
        f"Documents: {summary['documents']:,} used, {summary['skipped_documents']:,} skipped "
        f"(fewer than two known words), {summary['duplicate_documents']:,} duplicates left out\n"
        f"Words: {summary['words']:,} in the vocabulary, {summary['tokens']:,} tokens"
    )


def seconds_text(seconds: dict[str, float]) -> str:
    stages = ", ".join(f"{stage} {spent:.1f} s" for stage, spent in seconds.items())
    return f"Time: {stages}; {sum(seconds.values()):.1f} s in all"
