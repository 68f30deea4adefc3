"""How a model shows in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape

from spark_anchor.topics.describing import list_top_words
from spark_anchor.topics.model import Model

_NUMERIC = "topic", "prevalence"


def render_topics(model: Model) -> str:
    """Return a table of the topics as HTML, without the columns that would be empty."""
    columns: dict[str, Sequence[str | None]] = {
        "topic": [str(topic) for topic in range(model.k)],
        "name": model.topic_names,
        "prevalence": [f"{share:.1%}" for share in model.prevalence],
        "anchor": model.anchors,
        "terms": [", ".join(words) for words in list_top_words(model, 10)],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}

    def render_row(tag: str, cells: Iterable[str | None]) -> str:
        shown = ""
        for name, cell in zip(columns, cells, strict=True):
            side = "right" if name in _NUMERIC else "left"
            shown += f'<{tag} style="text-align:{side}">{escape(cell or "")}</{tag}>'
        return f"<tr>{shown}</tr>"

    body = "".join(render_row("td", cells) for cells in zip(*columns.values(), strict=True))
    # The classes keep Jupyter from reading text between dollar signs as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-height:40em;overflow:auto">'
        f"<p>{model.k:,} topics over {len(model.vocabulary):,} words</p>"
        f"<table><thead>{render_row('th', columns)}</thead><tbody>{body}</tbody></table></div>"
    )
