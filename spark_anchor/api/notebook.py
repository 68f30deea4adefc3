"""How a model shows in a notebook."""

from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel


def topics_html(model: "TopicModel") -> str:
    columns: dict[str, list] = {
        "topic": [str(topic) for topic in range(model.k)],
        "name": model._names,
        "prevalence": [f"{share:.1%}" for share in model.prevalence],
        "anchor": model.anchors,
        "terms": [", ".join(words) for words in model.top_words()],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}

    def row(tag: str, cells: tuple[str | None, ...]) -> str:
        sides = ("right" if name in ("topic", "prevalence") else "left" for name in columns)
        shown = (
            f'<{tag} style="text-align:{side}">{escape(cell or "")}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{''.join(shown)}</tr>"

    body = "".join(row("td", cells) for cells in zip(*columns.values(), strict=True))
    # The classes keep Jupyter from reading text between dollar signs as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-height:40em;overflow:auto">'
        f"<p>{model.k:,} topics over {len(model.vocabulary):,} words</p>"
        f"<table><thead>{row('th', tuple(columns))}</thead><tbody>{body}</tbody></table></div>"
    )
