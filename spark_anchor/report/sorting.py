"""What the commands print about categories, and about the rows that each label was given."""

from collections import Counter
from collections.abc import Mapping

from spark_anchor.infer.checking import CheckedScores
from spark_anchor.report.tables import Rows, as_table
from spark_anchor.topics.scorecard import Scores

_MOST_LINES = 100  # of a table in a terminal. The run's summary has all.
_MOST_NAMED = 10  # tags in a sentence


def format_accuracy(scores: Scores, how: str) -> str:
    """Return the accuracy, which was measured as `how` says, and the commonest mistakes."""
    lines = [
        f"Accuracy: {scores['accuracy']:.1%} of {scores['tagged_rows']:,} tagged rows, {how}; "
        f"{scores['unsorted']:.1%} got no category"
    ]
    if scores["confused"]:
        rows: Rows = [
            {"rows": each["rows"], "tagged": each["category"], "sorted as": each["mistaken_for"]}
            for each in scores["confused"]
        ]
        lines += ["Most confused:", as_table(rows, {"rows": ",d", "tagged": "s", "sorted as": "s"})]
    return "\n".join(lines)


def format_check(scores: CheckedScores) -> str:
    """Return each category's recall and precision, the accuracy, and any unknown tags."""
    rows: Rows = [dict(each) for each in scores["by_category"]]
    rows.sort(key=lambda row: -row["rows"])
    formats = {"category": "s", "rows": ",d", "recall": ".1%", "precision": ".1%"}
    lines = [as_table(rows[:_MOST_LINES], formats)]
    if len(rows) > _MOST_LINES:
        lines.append(f"and {len(rows) - _MOST_LINES:,} more, which --as json lists")
    lines += ["", format_accuracy(scores, "each with its likeliest category")]
    if unknown := scores["unknown_tags"]:
        named = [f"{tag!r} ({count:,})" for tag, count in unknown.items()]
        if len(named) > _MOST_NAMED:
            named[_MOST_NAMED:] = [f"and {len(named) - _MOST_NAMED:,} more"]
        lines.append(f"Tags that the model lacks, whose rows count as wrong: {', '.join(named)}")
    return "\n".join(lines)


def list_label_rows(rows: Mapping[int | None, int], names: list[str]) -> Rows:
    """Return each topic's `label` and `rows`, the largest first, and last the rows with none."""
    order = sorted(range(len(names)), key=lambda topic: -rows.get(topic, 0))
    listed: Rows = [{"topic": at, "label": names[at], "rows": rows.get(at, 0)} for at in order]
    return [*listed, {"topic": None, "label": None, "rows": rows.get(None, 0)}]


def list_category_rows(rows: Counter[str | None], categories: list[str]) -> Rows:
    """Return each `category` and its `rows`, the largest first, and last the rows with none."""
    order = sorted(categories, key=lambda name: (-rows[name], name))
    return [{"category": name, "rows": rows[name]} for name in (*order, None)]


def format_row_counts(listed: Rows, column: str) -> str:
    """Return a table of one of those lists. In a long one, the small entries share a line."""
    *named, rest = listed
    total = max(sum(row["rows"] for row in listed), 1)
    if small := named[_MOST_LINES:]:
        others = {column: f"({len(small):,} more)", "rows": sum(row["rows"] for row in small)}
        named[_MOST_LINES:] = [rest | others]
    rows = [*named, rest | {column: f"(no {column})"}]
    formats = {"rows": ",d", "share": ".1%", "topic": "d", column: "s"}
    if "topic" not in rest:
        del formats["topic"]
    return as_table([row | {"share": row["rows"] / total} for row in rows], formats)
