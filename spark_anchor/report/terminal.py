"""What the commands print about a model."""

from typing import Any

import pyarrow as pa

from spark_anchor.fit.sweep import Sweep
from spark_anchor.model.comparison import Comparison
from spark_anchor.model.evaluation import Evaluation
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.report.tables import as_csv, as_json, as_table


def topics_text(model: TopicModel, form: str = "table", **ranking: Any) -> str:
    rows = model.describe_topics(**ranking).to_pylist()
    if form == "json":
        return as_json(rows)
    if form == "csv":
        return as_csv(rows, ["topic", "topicId", "name", "prevalence", "anchor", "terms"])
    formats = {"topic": "d", "name": "s", "prevalence": ".1%", "anchor": "s", "terms": "s"}
    for row, name in zip(rows, model._names, strict=True):
        row["name"] = name  # a name that is only the first terms again would be clutter
    return as_table(rows, {n: f for n, f in formats.items() if any(r[n] is not None for r in rows)})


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


def evaluation_text(scores: Evaluation) -> str:
    formats = {"topic": "d", "prevalence": ".1%", "npmi": ".3f", "umass": ".2f"}
    table = as_table(scores.topics.to_pylist(), formats | {"exclusivity": ".2f", "terms": "s"})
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


def sweep_text(sweep: Sweep) -> str:
    formats = {"k": "d", "perplexity": ",.1f", "npmi": ".3f", "diversity": ".2f"}
    table = as_table(sweep.scores.to_pylist(), formats | {"near_duplicates": "d"})
    return f"{table}\n\nRecommended: -k {sweep.recommended_k}, since {sweep.reason}."


def corpus_text(summary: dict[str, Any]) -> str:
    return (
        f"Documents: {summary['documents']:,} used, {summary['skipped_documents']:,} skipped "
        f"(fewer than two known words), {summary['duplicate_documents']:,} duplicates left out\n"
        f"Words: {summary['words']:,} in the vocabulary, {summary['tokens']:,} tokens"
    )


def seconds_text(seconds: dict[str, float]) -> str:
    stages = ", ".join(f"{stage} {spent:.1f} s" for stage, spent in seconds.items())
    return f"Time: {stages}; {sum(seconds.values()):.1f} s in all"
