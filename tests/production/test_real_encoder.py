"""A real sentence-transformers model, which is downloaded on first use."""

import subprocess
import sys
from itertools import product

import pandas as pd
import pytest

from spark_anchor import AnchorLDA, TopicModel

pytestmark = pytest.mark.slow
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# A subject's two wordings share no word but function words.
WORDINGS = {
    "phone": [("phone", "stolen", "thief"), ("mobile", "robbed", "burglar")],
    "food": [("dinner", "tasty", "restaurant"), ("supper", "delicious", "cafe")],
    "illness": [("doctor", "sick", "fever"), ("physician", "unwell", "flu")],
}
FRAMES = "my {} was {} by the {}", "is the {} {} with a {}", "that {} is so {}, as is this {}"
ENDS = [" ".join(words) for words in product(["", "again", "too"], ["", "now", "here", "then"])]
TABLE = pd.DataFrame(
    [
        (f"{frame.format(*words)} {end}", subject)
        for subject, wordings in WORDINGS.items()
        for words, frame, end in product(wordings, FRAMES, ENDS)
    ],
    columns=["text", "subject"],
)


def assert_subjects_are_topics(model):
    found = model.label(TABLE["text"])["topicId"]
    assert found.groupby(TABLE["subject"]).nunique().tolist() == [1, 1, 1]
    assert found.nunique() == 3


def test_the_command_teaches_synonyms_and_its_model_needs_no_torch(tmp_path):
    TABLE.to_csv(tmp_path / "in.csv", index=False)
    fit = ["fit", "in.csv", "-k", "3", "--encoder", ENCODER, "--output", "model"]
    done = subprocess.run(
        [sys.executable, "-m", "spark_anchor", *fit], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and "documents encoded" in done.stderr, done.stderr
    assert_subjects_are_topics(TopicModel.load(tmp_path / "model"))
    without_torch = (
        "import sys; sys.modules['torch'] = sys.modules['sentence_transformers'] = None\n"
        "from spark_anchor import TopicModel\n"
        "TopicModel.load('model').update(['a stolen phone'] * 3).label(['my mobile'])"
    )
    subprocess.run([sys.executable, "-c", without_torch], cwd=tmp_path, check=True)


def test_on_spark_only_the_executors_load_the_encoder(spark):
    model = AnchorLDA(k=3, inputCol="text", encoder=ENCODER).fit(spark.createDataFrame(TABLE))
    assert_subjects_are_topics(model.topicModel)
    assert "torch" not in sys.modules
