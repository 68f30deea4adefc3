"""AnchorLDA, which takes the place of pyspark.ml.clustering.LDA."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from pyspark.ml import Estimator
from pyspark.ml.param import TypeConverters
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame

from spark_anchor.infer.solver import alpha_per_topic
from spark_anchor.ml.model import AnchorLDAModel
from spark_anchor.ml.params import SharedParams, declare, declare_settings, warn_once
from spark_anchor.model.sweep import Sweep
from spark_anchor.progress import Stages
from spark_anchor.settings.base import checked
from spark_anchor.settings.fitting import FitSettings, topic_counts
from spark_anchor.settings.inference import InferenceSettings, concentration
from spark_anchor.spark.fitting import FrameFit


class AnchorLDA(
    Estimator[AnchorLDAModel], SharedParams, DefaultParamsReadable, DefaultParamsWritable
):
    """Fit topics to a column of text, tokens or count Vectors.

    >>> model = AnchorLDA(k=50, inputCol="text").fit(frame)

    Parameters are the command line's options in camelCase, and all those of MLlib's LDA;
    `explainParams()` lists them.
    """

    def __init__(self, **params: Any):
        super().__init__()
        self.setParams(**params)

    def sweep(self, dataset: DataFrame, k: Iterable[int]) -> Sweep:
        """Score each value in `k` from one sketch, on held-out documents, and recommend one."""
        sizes = checked("k", topic_counts, k)
        return self._frame_fit(dataset, self._settings(FitSettings, k=sizes[-1])).sweep(sizes)

    def _fit(self, dataset: DataFrame) -> AnchorLDAModel:
        settings = self._settings(FitSettings)
        if alpha := self._settings(InferenceSettings).alpha:
            alpha_per_topic(alpha, settings.k)  # a wrong length is refused before the fit
        fixed_alpha = self._fixed_alpha(settings.k)
        topics = self._frame_fit(dataset, settings).model()
        if fixed_alpha is not None:
            topics = replace(topics, alpha=fixed_alpha)
        model = AnchorLDAModel(topics)._resetUid(self.uid)
        for param in model.params:
            if self.hasParam(param.name) and self.isSet(param.name):
                model._set(**{param.name: self.getOrDefault(param.name)})
        return model

    def _frame_fit(self, dataset: DataFrame, settings: FitSettings) -> FrameFit:
        column = self._input_column(dataset.columns)
        return FrameFit(dataset, column, self._value("vocabulary"), settings, Stages())

    def _fixed_alpha(self, k: int) -> np.ndarray | None:
        given = self._value("docConcentration")
        if self._value("optimizeDocConcentration"):
            if given:
                warn_once(
                    "docConcentration",
                    "docConcentration has no effect while optimizeDocConcentration is true: "
                    "alpha is learned.",
                )
            return None
        return alpha_per_topic(checked("alpha", concentration, given or 1 / k), k)


declare_settings(AnchorLDA, FitSettings)
declare(
    AnchorLDA,
    "vocabulary",
    "the words behind count Vectors' indices, or the only words to count in text",
    TypeConverters.toListString,
)
