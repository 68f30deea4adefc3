"""Find the documents in a folder or a zip that a program wrote beside files of its own."""

import json
import re
from collections import defaultdict

from spark_anchor.errors import InputError
from spark_anchor.readers.sources import Source, Storage
from spark_anchor.text.limits import DOCUMENT_BYTES

Folders = dict[str, dict[str, Source]]  # the files of each folder, by name
# Any other file that is left out is named in a warning.
_ABOUT_EXPORT = {
    *("state.json", "dataset_info.json", "dataset_dict.json"),
    *("channels.json", "users.json", "groups.json", "dms.json", "mpims.json", "canvases.json"),
    *("integration_logs.json", "user.json", "chat.html", "message_feedback.json"),
}


def select_exported(storage: Storage, sources: list[Source]) -> list[Source]:
    """Return the documents' files if one input is a known export, and else all of its files."""
    folders: Folders = defaultdict(dict)
    for source in sources:
        path = f"{source.path}/{source.member}" if source.member else source.path
        folders[path.rpartition("/")[0]][source.file_name] = source
    folders = dict(folders)
    selected = (
        _select_datasets(storage, folders)
        or _select_slack(folders)
        or _select_conversations(folders)
        or _select_messenger(storage, folders)
    )
    for source in sources if selected else ():
        source.is_about_export = source.file_name in _ABOUT_EXPORT
    return selected or sources


def _select_datasets(storage: Storage, folders: Folders) -> list[Source]:
    """Hugging Face's `save_to_disk` lists its shards. Other Arrow files there are caches."""
    selected = []
    for folder, files in folders.items():
        if not {"state.json", "dataset_info.json"} <= files.keys():
            continue
        parent, _, split = folder.rpartition("/")
        for name in _list_shards(storage, files["state.json"]):
            if name not in files:
                raise InputError(f"{folder} lacks its shard {name!r}. Save the data set again.")
            files[name].format = "arrow"
            if "dataset_dict.json" in folders.get(parent, ()):
                files[name].columns = {"split": split}
            selected.append(files[name])
    return selected


def _list_shards(storage: Storage, state: Source) -> list[str]:
    content = storage.first_bytes(state, DOCUMENT_BYTES)
    try:
        return [str(shard["filename"]) for shard in json.loads(content)["_data_files"]]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError(
            f"{state.name} does not list the data set's shards. Save the data set again, or give "
            "a glob such as 'folder/data-*.arrow'."
        ) from None


def _select_slack(folders: Folders) -> list[Source]:
    """Slack writes a folder for each channel, with a file for each day."""
    selected = []
    for folder, files in folders.items():
        parent, _, channel = folder.rpartition("/")
        if "channels.json" not in folders.get(parent, ()):
            continue
        for name, source in files.items():
            if re.fullmatch(r"\d{4}-\d\d-\d\d\.json", name):
                source.format = "slack"
                source.columns = {"channel": channel}
                selected.append(source)
    return selected


def _select_conversations(folders: Folders) -> list[Source]:
    """ChatGPT and Claude write the conversations beside the details of the account."""
    return [
        source
        for files in folders.values()
        if files.keys() & {"user.json", "users.json", "chat.html"}
        for name, source in files.items()
        if re.fullmatch(r"conversations(-\d+)?\.json", name)
    ]


def _select_messenger(storage: Storage, folders: Folders) -> list[Source]:
    """Meta writes a folder for each thread, with its photos."""
    threads = [
        (folder.rpartition("/")[2], source)
        for folder, files in folders.items()
        for name, source in files.items()
        if source.in_folder and re.fullmatch(r"message_\d+\.json", name)
    ]
    if not threads or b'"participants"' not in storage.first_bytes(threads[0][1], 100):
        return []
    for thread, source in threads:
        source.columns = {"thread": thread}
    return [source for _, source in threads]
