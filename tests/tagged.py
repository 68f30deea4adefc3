"""A small corpus with tags, and an encoder that knows its subjects."""

import numpy as np
import pandas as pd

from tests.planted import Subjects

SUBJECTS = Subjects(8)
OWNERS = ["Cards", "Cards", "Fees", None]  # the category of each subject
TEXTS = SUBJECTS.texts(range(4), 600)
TRUTH = [OWNERS[row % 4] for row in range(len(TEXTS))]
TAGS = [tag if row < 120 else None for row, tag in enumerate(TRUTH)]
TABLE = pd.DataFrame({"id": range(len(TEXTS)), "body": TEXTS, "tag": TAGS, "truth": TRUTH})


def make_encoder():
    """Return a lambda that gives each text the sum of its words' vectors."""
    noise = np.random.default_rng(0)
    vectors = {
        word: np.eye(8)[subject] + noise.normal(0, 0.1, 8)
        for subject in range(4)
        for word in SUBJECTS.words(subject)
    }
    return lambda texts: [
        sum((vectors.get(word, 0) for word in text.split()), np.full(8, 0.01)) for text in texts
    ]
