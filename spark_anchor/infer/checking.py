"""Check a model's categories against the tags of rows that it has not learned from."""

from collections import Counter

import pyarrow as pa

from spark_anchor.corpus.documents import Documents
from spark_anchor.dataset.base import Batches
from spark_anchor.errors import InputError
from spark_anchor.infer.labels import Labeller
from spark_anchor.infer.predictor import Predictor
from spark_anchor.settings.updating import LabelSettings
from spark_anchor.topics.categories import fold_category, list_categories
from spark_anchor.topics.model import Model
from spark_anchor.topics.naming import LONGEST_NAME
from spark_anchor.topics.scorecard import Scorecard, Scores
from spark_anchor.topics.tree import find_finest, require_categories

_MOST_TAGS = 20_000  # A column with more is no list of categories, and would fill the memory.


class CheckedScores(Scores):
    """The figures of a fit, and the tags that are none of the model's categories."""

    unknown_tags: dict[str, int]  # with their rows, which count as wrong


def check_categories(model: Model, documents: Documents) -> CheckedScores:
    """Sort the tagged rows where they are, and compare each one's category with its tag.

    Every row takes its likeliest category, however unsure, as in a fit's cross-validation.
    """
    assert documents.category_column is not None
    require_categories(model)
    path, kind = documents.rows.find(documents.category_column, "--category-col")
    if pa.types.is_nested(kind):
        raise InputError(f"The categories are of type {kind}. Give one tag for a row at most.")
    labeller = Labeller(Predictor(model), LabelSettings(min_confidence=0), documents)
    written = documents.prepare_for_pass(tag=path).merge(_check_partition, labeller, Scorecard())
    if not written.pairs:
        raise InputError("No row has a category. Tag some rows, or leave the categories out.")

    known = list_categories(find_finest(model).model.topics.categories)
    names = {fold_category(name): name for name in known}
    scorecard = Scorecard()
    unknown: Counter[str] = Counter()
    by_size = sorted(written.pairs.items(), key=lambda item: (-item[1], item[0][0]))
    for (tag, category), rows in by_size:
        name = names.setdefault(fold_category(tag), tag)
        scorecard.pairs[name, category] += rows
        unknown[name] += rows
    for name in known:
        del unknown[name]
    return {**scorecard.summarize(), "unknown_tags": dict(unknown.most_common())}


def _check_partition(batches: Batches, labeller: Labeller) -> Scorecard:
    scorecard = Scorecard()
    seen: set[str] = set()
    for batch in batches:
        cells = batch["tag"].cast(pa.large_binary()).fill_null(b"").to_pylist()
        tags = [" ".join(cell.decode(errors="replace").split()) for cell in cells]
        seen.update(tags)
        if len(seen) > _MOST_TAGS or max(map(len, tags), default=0) > LONGEST_NAME:
            raise InputError(
                f"The categories have over {_MOST_TAGS:,} different values, or one of over "
                f"{LONGEST_NAME} characters. Give a column with a short tag for some rows."
            )
        if tagged := [row for row, tag in enumerate(tags) if tag]:
            given = labeller(batch["document"].take(tagged))["category"]
            scorecard.add(filter(None, tags), given.to_pylist())
    return scorecard
