import tracemalloc
from collections import Counter
from collections.abc import Mapping

import pytest

from spark_anchor import InputError
from spark_anchor.storage.files import ArrowFiles
from spark_anchor.storage.folder import FolderFormat

HEAP = FolderFormat("heap", 1, ("parts",))
FILES, SIZE = ArrowFiles(), 1 << 20


class MadeOnAccess(Mapping):
    def __init__(self, fill):
        self.fill, self.asked = fill, Counter()

    def __getitem__(self, name):
        self.asked[name] += 1
        return self.fill * SIZE

    def __iter__(self):
        return (f"parts/{number}" for number in range(len(self)))

    def __len__(self):
        return 12


def test_parts_are_made_once_and_pass_through_memory_one_at_a_time(tmp_path):
    tracemalloc.start()
    try:
        for fill in (b"a", b"b"):
            parts = MadeOnAccess(fill)
            HEAP.write(FILES, str(tmp_path), {}, parts, overwrite=True)
            assert list(parts.asked.values()) == [1] * 12
            assert [part[:1] for part in HEAP.read(FILES, str(tmp_path))[1].values()] == [fill] * 12
        assert tracemalloc.get_traced_memory()[1] < 4 * SIZE
    finally:
        tracemalloc.stop()


def test_a_part_is_checked_when_it_is_asked_for(tmp_path):
    parts = {"parts/a": b"a", "parts/b": b"b", "parts/c": b"c"}
    HEAP.write(FILES, str(tmp_path), {"n": 3}, parts, overwrite=False)
    (tmp_path / "parts" / "b").write_bytes(b"x")
    (tmp_path / "parts" / "c").unlink()
    manifest, stored = HEAP.read(FILES, str(tmp_path))
    assert (manifest["n"], stored["parts/a"], "parts/b" in stored) == (3, b"a", True)
    for name, fault in (("parts/b", "damaged"), ("parts/c", "missing")):
        with pytest.raises(InputError, match=f"{name} is {fault}"):
            stored[name]


def test_parts_that_are_still_on_disk_can_be_saved_over_their_own_folder(tmp_path):
    HEAP.write(FILES, str(tmp_path), {"n": 1}, {"parts/a": b"a"}, overwrite=False)
    HEAP.write(FILES, str(tmp_path), {"n": 2}, HEAP.read(FILES, str(tmp_path))[1], overwrite=True)
    manifest, stored = HEAP.read(FILES, str(tmp_path))
    assert (manifest["n"], dict(stored)) == (2, {"parts/a": b"a"})
