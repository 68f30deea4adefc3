"""A model and its corpus as the data of pyLDAvis."""

from typing import Any

import numpy as np

from spark_anchor.corpus.documents import Documents
from spark_anchor.errors import InputError
from spark_anchor.infer.evaluation import QualityScorer
from spark_anchor.settings.base import Options
from spark_anchor.topics.model import Model

try:
    import pyLDAvis
except ImportError:
    raise InputError("This needs pyLDAvis. Run `pip install pyLDAvis`.") from None

_LEAST = 1e-12  # pyLDAvis takes the logarithms of probabilities and shares


class _FromZero(pyLDAvis.PreparedData):
    def to_dict(self) -> dict[str, Any]:
        """The page finds the circles of a word by counting from 1, whatever their labels."""
        content = super().to_dict()
        content["token.table"]["Topic"] = (self.token_table["Topic"] + 1).tolist()
        return content


def prepare_pyldavis(model: Model, documents: Documents, options: Options) -> pyLDAvis.PreparedData:
    """Return its data. It only sums the documents' mixtures, so the corpus is given as one."""
    tokens = QualityScorer(model, documents).add_up(documents)["tokens"]
    if tokens.sum() < 0.5:
        raise InputError("The documents hold no word that the model knows. Give its own corpus.")
    shares = tokens / tokens.sum() + _LEAST
    topics = model.topics.probabilities.to_array() + _LEAST
    options = {"sort_topics": False, "start_index": 0, "n_jobs": 1, **options}
    frequencies = tokens @ topics
    data = pyLDAvis.prepare(
        topics, shares[None], [tokens.sum()], model.vocabulary, frequencies, **options
    )
    # Its scaling may leave imaginary parts of rounding error, which JSON refuses.
    for axis in "xy":
        data.topic_coordinates[axis] = np.real(data.topic_coordinates[axis])
    return _FromZero(*data) if options["start_index"] == 0 else data
