"""A model and its corpus as the data of pyLDAvis."""

from typing import TYPE_CHECKING, Any

import numpy as np

from spark_anchor.corpus.documents import Documents
from spark_anchor.errors import InputError
from spark_anchor.model.evaluation import Scorer

try:
    import pyLDAvis
except ImportError:
    raise InputError("This needs pyLDAvis. Run `pip install pyLDAvis`.") from None

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel

_LEAST = 1e-12  # pyLDAvis takes the logarithms of probabilities and shares


class _FromZero(pyLDAvis.PreparedData):
    def to_dict(self) -> dict[str, Any]:
        """The page finds the circles of a word by counting from 1, whatever their labels."""
        content = super().to_dict()
        content["token.table"]["Topic"] = (self.token_table["Topic"] + 1).tolist()
        return content


def prepared(model: "TopicModel", documents: Documents, options: dict[str, Any]) -> Any:
    """pyLDAvis only sums the documents' mixtures, so the whole corpus is given as one."""
    tokens = Scorer(model, documents).summed(documents)["tokens"]
    if tokens.sum() < 0.5:
        raise InputError("The documents hold no word that the model knows. Give its own corpus.")
    shares, topics = tokens / tokens.sum() + _LEAST, model.topic_word + _LEAST
    options = {"sort_topics": False, "start_index": 0, "n_jobs": 1, **options}
    frequencies = tokens @ topics
    data = pyLDAvis.prepare(
        topics, shares[None], [tokens.sum()], model.vocabulary, frequencies, **options
    )
    # Its scaling may leave imaginary parts of rounding error, which JSON refuses.
    for axis in "xy":
        data.topic_coordinates[axis] = np.real(data.topic_coordinates[axis])
    return _FromZero(*data) if options["start_index"] == 0 else data
