import os
from itertools import count

import pytest

from spark_anchor import InputError
from spark_anchor.storage.files import ArrowFiles
from spark_anchor.storage.staging import FileFormat, staged

PAGE = FileFormat("page", b"<ours>")


class Killed(BaseException):
    pass


class Doomed(ArrowFiles):
    """Makes so many changes, a file at a time, and then none, as if its process had been killed."""

    def __init__(self, changes, is_object_store):
        self.changes, self.is_object_store = changes, is_object_store

    def renames_at_once(self, path):
        return not self.is_object_store

    def write(self, path, content):
        self._step()
        super().write(path, content)

    def delete(self, path):
        for name in self.names(path) if self.kind(path) == "folder" else []:
            self.delete(f"{path}/{name}")
        self._step()
        super().delete(path)

    def move(self, path, new_path):
        if self.is_object_store:
            self.write(new_path, self.read(path))
            self.delete(path)
        else:
            self._step()
            super().move(path, new_path)

    def _step(self):
        self.changes -= 1
        if self.changes < 0:
            raise Killed


def write_folder(files, path, age):
    with staged(files, str(path)) as new:
        for name in ("_MARK", f"part-0-{age}", f"part-1-{age}"):
            files.write(f"{new}/{name}", b"rows")


def whole(age):
    return {"_MARK", "_SUCCESS", f"part-0-{age}", f"part-1-{age}"}


@pytest.mark.parametrize("is_object_store", [False, True])
def test_a_folder_is_never_lost_and_never_has_success_while_it_is_partial(
    tmp_path, is_object_store
):
    healthy, kept = Doomed(float("inf"), is_object_store), []
    for moment in count():
        path = tmp_path / str(moment) / "out"
        write_folder(healthy, path, "old")
        try:
            write_folder(Doomed(moment, is_object_store), path, "new")
            break
        except Killed:
            names = {entry.name for entry in path.glob("*")}
        may_be_partial = is_object_store and "_SUCCESS" not in names
        assert names in (whole("old"), whole("new"), set()) or may_be_partial
        with pytest.raises(ZeroDivisionError), staged(healthy, str(path)):  # the next run fails too
            raise ZeroDivisionError
        kept.append(set(os.listdir(path)))
        assert os.listdir(path.parent) == ["out"]
    assert {frozenset(names) for names in kept} == set(map(frozenset, map(whole, ("old", "new"))))
    assert set(os.listdir(path)) == whole("new")


@pytest.mark.parametrize("is_object_store", [False, True])
def test_a_file_is_always_the_old_or_the_new(tmp_path, is_object_store):
    path, seen = tmp_path / "page.html", set()
    for moment in count():
        PAGE.write(ArrowFiles(), str(path), b"<ours>old", overwrite=True)
        assert os.listdir(tmp_path) == ["page.html"]
        try:
            PAGE.write(Doomed(moment, is_object_store), str(path), b"<ours>new", overwrite=True)
            break
        except Killed:
            seen.add(path.read_bytes())
    assert seen == {b"<ours>old", b"<ours>new"}


def test_a_file_replaces_only_its_own_kind_with_leave(tmp_path):
    (tmp_path / "theirs").write_text("mine")
    (tmp_path / "ours").write_text("<ours>")
    os.mkfifo(tmp_path / "pipe")
    for name, overwrite, inputs, message in [
        ("theirs", True, [], "not a spark-anchor page"),
        ("", True, [], "not a spark-anchor page"),
        ("ours", False, [], "`overwrite`"),
        ("ours", True, [f"{tmp_path}/o*"], "overlaps"),
        ("pipe", True, [], "pipe or a device"),
    ]:
        with pytest.raises(InputError, match=message):
            PAGE.write(ArrowFiles(), str(tmp_path / name), b"<ours>new", overwrite, inputs)
    assert [(tmp_path / name).read_text() for name in ("theirs", "ours")] == ["mine", "<ours>"]


def test_a_link_is_followed_and_odd_names_are_kept(tmp_path):
    real = tmp_path / "a%20b #1?.html"
    (tmp_path / "link").symlink_to(real)
    for path in (str(tmp_path / "link"), real.as_uri(), str(real)):
        PAGE.write(ArrowFiles(), path, f"<ours>{path}".encode(), overwrite=True)
        assert real.read_text() == f"<ours>{path}"
    assert (tmp_path / "link").is_symlink() and len(os.listdir(tmp_path)) == 2
