import json

import pytest

from spark_anchor import InputError, TopicModel
from spark_anchor.cli.main import main
from tests.planted import plant

CORPUS = plant(documents=10)
MODEL = TopicModel.from_topics(CORPUS.topics, CORPUS.words)


def written(folder, *entries):
    (folder / "edits.json").write_text(
        json.dumps({"format": "spark-anchor edits", "topics": entries})
    )
    return folder / "edits.json"


def test_edits_follow_ids_where_numbers_have_moved(tmp_path):
    entries = {"topicId": 3, "mergeInto": 2}, {"topicId": 2, "name": "Sea"}
    edited = MODEL.drop_topics([0]).apply_edits(written(tmp_path, *entries))
    assert list(edited.topic_ids) == [1, 2] and edited.topic_names[1] == "Sea"


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([], "not a file of edits"),
        ([{"topicId": "1", "drop": True}], "cannot be applied"),
        ([{"topicId": 1, "nmae": "Sea"}], "cannot be applied"),
        ([{"topicId": 1, "drop": True, "mergeInto": 2}], "cannot be applied"),
        ([{"topicId": 1, "mergeInto": 9}], "id 9, which the model lacks"),
        ([{"topicId": 1, "mergeInto": 2}, {"topicId": 2, "mergeInto": 1}], "merges into itself"),
        ([{"topicId": 1, "drop": True, "words": ["sea", "ship"]}], "for another model"),
    ],
)
def test_faults_are_explained(tmp_path, entries, message):
    with pytest.raises(InputError, match=message):
        MODEL.apply_edits(written(tmp_path, *entries))


def test_the_command_takes_no_numbers_beside_a_file(tmp_path, capsys):
    MODEL.save(model := str(tmp_path / "model"))
    assert main(["edit", model, "--edits", "edits.json", "--drop", "1"]) == 2
    assert main(["edit", model, "--edits", str(tmp_path / "none.json")]) == 2
    said = capsys.readouterr().err
    assert "changes the topics' numbers" in said and "Cannot read the edits" in said
