"""The report as one HTML file. The corpus reaches it only as JSON, which scripts show as text."""

import base64
import hashlib
import html
import json
from importlib import resources
from string import Template

from spark_anchor.report.findings import Findings
from spark_anchor.report.page_data import gather_page_data
from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.settings.report import ReportSettings
from spark_anchor.topics.model import Model

# They become one script, in this order.
_SCRIPTS = (
    *("base", "estimates", "lists", "charts", "downloads", "edits", "search", "table", "tree"),
    *("map_labels", "map", "matrix", "categories", "changes", "curation", "figures", "topic"),
    *("about", "navigation", "main"),
)


def write_page(model: Model, findings: Findings, settings: ReportSettings) -> str:
    """Return the HTML of the page."""
    with single_threaded_blas():
        content = gather_page_data(model, findings, settings)
    data = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    script = "\n".join(['"use strict";', *(_read_asset(f"{name}.js") for name in _SCRIPTS)])
    return Template(_read_asset("page.html")).substitute(
        script=script,
        title=html.escape(settings.title),
        hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=_read_asset("page.css"),
        data=data.replace("<", "\\u003c"),  # so that no text can end or prolong its script element
    )


def _read_asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")
