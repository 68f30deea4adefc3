"""A finished report: a page to save or to show in a notebook, and its tables."""

import html
import os

import numpy as np
import pandas as pd

from spark_anchor.report.about import describe_methods
from spark_anchor.report.findings import Breakdown, Findings
from spark_anchor.report.page import write_page
from spark_anchor.settings.ranking import RankSettings
from spark_anchor.settings.report import ReportSettings
from spark_anchor.storage.files import ArrowFiles, current_files, scheme
from spark_anchor.storage.staging import FileFormat
from spark_anchor.topics.describing import describe_topics
from spark_anchor.topics.model import Model

REPORT = FileFormat("report", b'<meta name="generator" content="spark-anchor')


class Report:
    """Get one from `report_topics` or `AnchorLDAModel.report`. Its tables are pandas DataFrames."""

    def __init__(
        self,
        model: Model,
        findings: Findings,
        settings: ReportSettings,
    ):
        self._model = model
        self._findings = findings
        self._settings = settings
        self._files_for = current_files()

    @property
    def corpus_counts(self) -> dict[str, int]:
        """The numbers of documents and tokens that the report has read."""
        return dict(self._findings.corpus)

    @property
    def topics(self) -> pd.DataFrame:
        """A row for each topic: topic, topicId, name, anchor, prevalence, npmi and terms."""
        described = describe_topics(self._model, RankSettings())
        coherence = self._findings.coherence
        return (
            described.select(["topic", "topicId", "name", "anchor"])
            .to_pandas()
            .assign(
                prevalence=self._findings.prevalence,
                npmi=np.nan if coherence is None else coherence,
                terms=described["terms"].to_pylist(),
            )
        )

    @property
    def correlations(self) -> pd.DataFrame:
        """Topics x topics: how their shares go together across documents."""
        topics = pd.RangeIndex(self._model.k, name="topic")
        return pd.DataFrame(self._findings.correlations.compute_rows(), topics, topics)

    @property
    def typical_documents(self) -> pd.DataFrame:
        """A few rows for each topic: topic, share, id, time and group if asked for, and text."""
        rows = [
            {"topic": topic, "share": example.share, **example.about, "text": example.text}
            for topic, examples in enumerate(self._findings.examples)
            for example in examples
        ]
        return pd.DataFrame(rows, columns=None if rows else ["topic", "share", "id", "text"])

    @property
    def over_time(self) -> pd.DataFrame:
        """A row for each period and topic: period, start, documents, topic, name, prevalence."""
        table = self._make_long_table("period", self._findings.over_time)
        timeline = self._findings.timeline
        starts = dict(zip(timeline.labels, timeline.starts, strict=False)) if timeline else {}
        table.insert(1, "start", [starts.get(period) for period in table["period"]])
        return table

    @property
    def by_group(self) -> pd.DataFrame:
        """A row for each group and topic: group, documents, topic, name, prevalence."""
        return self._make_long_table("group", self._findings.by_group)

    @property
    def intervals(self) -> pd.DataFrame:
        """The page's figures by period and group, as `compare` gives them, with their intervals."""
        axes = {"time": self._findings.over_time, "group": self._findings.by_group}
        columns = ["by", "label", "documents", "topic", "name", "prevalence", "low", "high"]
        tables = []
        for by, breakdown in axes.items():
            if breakdown:
                ends = {"low": breakdown.trends.low.ravel(), "high": breakdown.trends.high.ravel()}
                tables.append(
                    self._make_long_table("label", breakdown).assign(by=by, **ends)[columns]
                )
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)

    @property
    def differences(self) -> pd.DataFrame:
        """Each group's difference from the baseline, with its interval and q, as in `compare`."""
        by_group = self._findings.by_group
        found = by_group.trends.differences if by_group else None
        if found is None:
            names = ["difference", "differenceLow", "differenceHigh", "q"]
            return self._make_long_table("group", None).assign(**dict.fromkeys(names, np.nan))
        return self.by_group.assign(
            difference=found.values.ravel(),
            differenceLow=found.low.ravel(),
            differenceHigh=found.high.ravel(),
            q=found.q.ravel(),
        )

    @property
    def methods(self) -> str:
        """A paragraph on how the model and the figures were made, for a paper."""
        return describe_methods(self._model, self._findings, self._settings)

    def to_html(self) -> str:
        """Return the page, which is one file with no outside links."""
        return write_page(self._model, self._findings, self._settings)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the page.

        Args:
            path: The file. A plain path is on this machine, where a browser can open it.
            overwrite: Whether to replace a report that is there.
        """
        path = os.fspath(path)
        files = ArrowFiles() if scheme(path) in ("", "file") else self._files_for(path)
        REPORT.write(files, path, self.to_html().encode(), overwrite)

    def __repr__(self) -> str:
        return f"Report(k={self._model.k}, documents={self._findings.corpus.get('documents', 0)})"

    def _repr_html_(self) -> str:
        return (
            '<iframe title="Topics" sandbox="allow-scripts allow-downloads" style="width:100%;'
            f'height:720px;border:1px solid #8884" srcdoc="{html.escape(self.to_html())}"></iframe>'
        )

    def _make_long_table(self, name: str, breakdown: Breakdown | None) -> pd.DataFrame:
        k = self._model.k
        if breakdown is None:
            return pd.DataFrame(columns=[name, "documents", "topic", "name", "prevalence"])
        size = len(breakdown.labels)
        return pd.DataFrame(
            {
                name: [label for label in breakdown.labels for _ in range(k)],
                "documents": breakdown.documents.repeat(k),
                "topic": np.tile(np.arange(k), size),
                "name": self._model.topic_names * size,
                "prevalence": breakdown.trends.prevalence.flatten(),
            }
        )
