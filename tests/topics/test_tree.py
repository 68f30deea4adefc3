import csv
import json
from itertools import pairwise

import numpy as np
import pyarrow.parquet as pq
import pytest

from spark_anchor import InputError, TopicModel
from spark_anchor.cli.main import main
from tests.planted import plant
from tests.train.test_many import corpus, fitted

CORPUS = plant(k=12, documents=200)
FAMILIES = np.arange(12) % 3
# Half of each topic is that of its family.
MODEL = TopicModel.from_topics(
    CORPUS.topics + CORPUS.topics[FAMILIES] * 0.7, CORPUS.words, np.geomspace(0.09, 0.11, 12)
)


def mixtures(model, documents):
    return np.array(model.infer(documents)["topicDistribution"].to_pylist())


def test_families_are_found_and_levels_are_nested():
    assert MODEL.tree.levels == [3, 12]
    assert len(set(zip(MODEL.tree.groups(3), FAMILIES, strict=True))) == 3
    levels = [MODEL.tree.groups(k) for k in range(1, 13)]
    for k, (broad, fine) in enumerate(pairwise(levels), 2):
        assert len(set(fine)) == len(set(zip(broad, fine, strict=True))) == k
    np.testing.assert_allclose(MODEL.coarsen(7).coarsen(4).topic_word, MODEL.coarsen(4).topic_word)
    for wrong in 0, 13, 2.5, "few":
        with pytest.raises(InputError, match="from 1 to 12"):
            MODEL.coarsen(wrong)


@pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")
@pytest.mark.parametrize(("each", "k"), [(0, 3), (1, 20), (4, 280)])
def test_broad_mixtures_are_sums_also_once_stored(each, k, tmp_path):
    fine = (fitted(each) if each else MODEL).drop_topics([1])
    documents = corpus(each, 40)[0] if each else CORPUS.texts
    fine.coarsen(k).save(tmp_path / "broad")
    members = np.eye(k)[fine.tree.groups(k)]
    for broad in fine.coarsen(k), TopicModel.load(tmp_path / "broad"):
        np.testing.assert_allclose(mixtures(broad, documents), mixtures(fine, documents) @ members)
        np.testing.assert_allclose(broad.prevalence, fine.prevalence @ members)
        overall = fine.prevalence @ fine.topic_word
        np.testing.assert_allclose(broad.prevalence @ broad.topic_word, overall, rtol=1e-5)
        assert broad.label(documents, 0)["topTopic"].max() < k
        assert (
            broad.merge_topics([0, 1]).infer(documents)["topicDistribution"][0].values[k - 2 :][0]
        )


def test_a_name_goes_up_only_with_a_topic_that_stays_alone():
    named = MODEL.rename_topics(dict.fromkeys(range(12), "Mine"))
    assert named.coarsen(11).topic_names.count("Mine") == 10
    assert "Mine" not in named.coarsen(3).topic_names


def test_the_commands_show_and_apply_the_tree(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    MODEL.save("model")
    (tmp_path / "in.txt").write_text("\n".join(CORPUS.texts))
    assert main(["topics", "model", "--tree"]) == 0
    lines = capsys.readouterr().out.splitlines()[1:]
    assert [line.startswith("3.") for line in lines] == [True, False, False, False, False] * 3
    assert main(["topics", "model", "--tree", "--as", "json"]) == 0
    leaves = [row for row in json.loads(capsys.readouterr().out) if row["level"] == 12]
    assert all(MODEL.tree.groups(3)[row["topic"]] == row["parent"] for row in leaves)
    assert main(["topics", "model", "--level", "99"]) == 2

    broad = mixtures(MODEL.coarsen(3), CORPUS.texts)
    for output in "out", "out.csv":
        line = ["transform", "model", "in.txt", "--level", "3", "--top-shares", "2"]
        assert main([*line, "--output", output]) == 0
    table = pq.read_table("out")
    np.testing.assert_allclose(table["topShares"].to_pylist(), np.sort(broad)[:, :0:-1])
    with open("out.csv", encoding="utf-8-sig") as file:
        assert [int(row["topTopic_1"]) for row in csv.DictReader(file)] == list(
            broad.argmax(axis=1)
        )
