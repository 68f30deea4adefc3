"""An input, from its paths to its chosen columns: the steps that both engines share."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import pyarrow as pa

from spark_anchor.errors import InputError
from spark_anchor.readers.bags import BAGS, MATRICES, matrix_shape, read_vocabulary
from spark_anchor.readers.columnar import COLUMNAR
from spark_anchor.readers.columns import Field, Sample, find_column, text_fields, visible
from spark_anchor.readers.formats import assign_formats, doubt_about_lines
from spark_anchor.readers.parsing import PARSERS, Layout, Plan, Survey
from spark_anchor.readers.records import DOCUMENT, PLACE, SOURCE, Reading
from spark_anchor.readers.sources import Source, Storage, list_sources, partition_columns
from spark_anchor.readers.table_folders import refuse_parts_of_tables
from spark_anchor.runtime.progress import log, note
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.storage.files import Files, explained, overlapping
from spark_anchor.storage.staging import staged

_DESCRIPTIONS = {
    "lines": "one document a line",
    "files": "one document a file",
    "mallet": "MALLET lines of id, label and text",
    "jsonl": "JSON",
    "xlsx": "an Excel workbook",
    "ldac": "LDA-C",
    "mm": "Matrix Market",
    "parquet": "Parquet",
    "pubmed": "PubMed records",
    "wos": "Web of Science records",
    "bibtex": "BibTeX",
    "mbox": "a mailbox",
    "eml": "one message a file",
    "slack": "a Slack export",
    "cues": "subtitles, one document a cue",
    "subtitles": "subtitles, one document a file",
    "arrow": "Arrow",
    "stata": "Stata data",
    "xls": "an Excel workbook",
    "html": "an HTML table",
}


class Choice(NamedTuple):
    fields: list[Field]  # that hold the documents
    id_column: str | None
    vocabulary: list[str] | None

    @property
    def column(self) -> str:
        """DOCUMENT if the fields must first be joined or unnested."""
        first = self.fields[0]
        is_column = len(self.fields) == 1 and len(first.path) == 1 and not first.is_nested
        return first.name if is_column and first.kind else DOCUMENT


class Input:
    """Making one lists the files and tells their formats. It writes and logs nothing."""

    def __init__(self, files: Files, paths: list[str], settings: InputSettings):
        if not paths:
            raise InputError("There is no input. Give the path of a file or a folder.")
        self.paths = paths
        self.settings = settings
        self.storage = Storage(files)
        self.width: int | None = None  # how many words a bag-of-words file numbers
        self.rejected = 0
        self._layouts: dict[frozenset[str], str] = {}  # lower-case columns -> a file with them
        self._json_paths: set[tuple[str, ...]] = set()
        # Lines wait here, so that a run which fails leaves the last one's rejects alone.
        self._rejects = tempfile.SpooledTemporaryFile(1 << 20)  # noqa: SIM115
        weakref.finalize(self, self._rejects.close)  # also if the input fails, or is never read
        self._check_rejects()
        self.vocabulary = None
        words = settings.vocabulary
        if words:
            with explained(f"Cannot read --vocabulary {words}"):
                self.vocabulary = read_vocabulary(self.storage, words, settings.encoding)
        if settings.format and settings.format not in (*PARSERS, *COLUMNAR):  # names, not files
            self.sources = [Source(p, 0, 0, name=p, format=settings.format) for p in paths]
            self._listed = self.sources
            if settings.format == "avro":  # bare files too, though only Spark lists them
                refuse_parts_of_tables(self.storage.of, map(self.storage.absolute, paths))
        else:
            self._listed = list_sources(self.storage, paths)
            if words and len(self._listed) > 1:  # it may lie in the folder of the counts
                self._listed = [s for s in self._listed if s.path != self.storage.absolute(words)]
            self.sources = assign_formats(self.storage, self._listed, settings)
        formats = {source.format for source in self.sources}
        if formats & set(BAGS) and len(formats) > 1:
            raise InputError(
                f"The inputs are {' and '.join(sorted(formats))}, but a bag-of-words file goes "
                "only with others of its format. Give its words with --vocabulary, not as an input."
            )

    def needs_spark(self) -> str | None:
        """What in it only Spark can read or filter."""
        for source in self.sources:
            if source.format not in (*PARSERS, *COLUMNAR):
                return f"{source.name} as {source.format}"
        for folder in {source.folder for source in self.sources if source.format in COLUMNAR}:
            if folder and self.storage.entry(f"{folder}/_spark_metadata"):
                return f"the output of a stream, {folder}"
        return "the rows that meet --where" if self.settings.where else None

    def plan(self, sources: list[Source]) -> Plan:
        plan = Plan(list(sources), self.settings, len(self.vocabulary or ()) or None)
        for at, source in enumerate(sources if sources[0].format in MATRICES else ()):
            with self.storage.opened(source) as stream:
                reading = Reading(source, stream, self.settings, words=plan.words)
                shape = matrix_shape(reading, reading.filled_lines())
            plan.sources[at] = replace(source, shape=shape)
        return plan

    def groups(self) -> Iterator[tuple[list[Source], pa.RecordBatch]]:
        """Runs of sources for one reader, and what each source adds to its rows."""
        count = 0
        is_one_file = len(self.sources) == 1 and not self.sources[0].in_folder
        for _, run in groupby(self.sources, lambda s: s.format in PARSERS or s.format):
            group = list(run)
            starts = ["" if is_one_file else f"{source.name}:" for source in group]
            own = {PLACE: starts, SOURCE: range(count, count := count + len(group))}
            yield group, pa.RecordBatch.from_pydict(partition_columns(group) | own)

    def announce(self, sources: list[Source], notes: Iterable[str] = ()) -> None:
        kinds = dict.fromkeys(source.format for source in sources)
        formats = " and ".join(dict.fromkeys(_DESCRIPTIONS.get(k, k.upper()) for k in kinds))
        what = sources[0].name if len(sources) == 1 else f"{len(sources):,} files"
        log.info(f"Reading {what} as {formats}" + (f": {'; '.join(notes)}" if notes else ""))
        if not self.settings.format and ("files" in kinds or ("lines" in kinds and sources[1:])):
            other = "lines" if "files" in kinds else "files"
            log.info(f"  For {_DESCRIPTIONS[other]}, pass --format {other}")
        if not self.settings.format and kinds.keys() & {"cues", "subtitles"}:
            other = "cues" if "subtitles" in kinds else "subtitles"
            log.info(f"  For {_DESCRIPTIONS[other]}, pass --format {other}")

    def accept(
        self, plan: Plan, survey: Survey, facts: pa.RecordBatch, rejects: Iterable[str]
    ) -> Layout:
        """Log what a survey found, and stop at its first fault or set its `rejects` aside."""
        self.announce(plan.sources, survey.notes)
        for passed, times in survey.tallies.items():
            log.info(f"  Passed over {passed}: {times:,}")
        if survey.faults and not self.settings.rejects:
            fix = "Mend it, or set such records aside with --rejects FILE."
            raise InputError(f"{plan.first_fault(survey)} {fix}")
        for source in [source for source in plan.sources if source.format == "lines"][:3]:
            if doubt := doubt_about_lines(self.storage.first_bytes(source), source, self.settings):
                log.warning(doubt)
        if survey.whole_sources != (count := len(plan.sources)):
            raise InputError(f"Spark gave {survey.whole_sources:,} of {count:,} files. Run again.")
        for line in rejects if survey.rejected else ():
            self._rejects.write(line.encode())
        self.rejected += survey.rejected
        for names, at in survey.layouts.items():
            self.add_layout([*names, *facts.schema.names], plan.sources[at].name)
        layout = Layout(plan, survey, facts)
        self._json_paths |= layout.json_paths
        self.width = layout.width if DOCUMENT in layout.schema.names else None
        return layout

    def add_layout(self, columns: list[str], file: str) -> None:
        self._layouts.setdefault(frozenset(map(str.lower, visible(columns))), file)

    def finish(self, schema: pa.Schema, sample: Sample) -> Choice:
        """Choose among the columns of all that was read, and write the rejects."""
        settings = self.settings
        columns = visible(schema.names)
        id_column = None
        kept = set(map(id, self.sources))
        if others := [s.name for s in self._listed if id(s) not in kept and not s.is_about_export]:
            more = f" and {len(others) - 3:,} more" if others[3:] else ""
            log.warning(
                f"Not read, as they are not data in this format: {', '.join(others[:3])}{more}"
            )
        if not columns and self.width is None:
            self._write_rejects()
            raise InputError(f"There are no documents in {', '.join(self.paths)}. Check the input.")
        if settings.id_col or "id" in map(str.lower, columns):
            id_column = find_column(settings.id_col or "id", columns, "--id-col")
        if self.width is None:
            reserved = [*filter(None, [id_column]), *settings.reserved_columns]
            fields = text_fields(schema, settings.text_col, reserved, sample, self._json_paths)
            self._require_everywhere(fields)
        elif settings.text_col:
            raise InputError("A bag-of-words file has no columns. Leave out --text-col.")
        else:
            fields = [Field((DOCUMENT,), schema.field(DOCUMENT).type)]
        if self.vocabulary and fields[0].kind != "counts":
            raise InputError(
                "--vocabulary names the words of a bag-of-words input, but this one holds text. "
                "Leave it out, or name the input's format with --format."
            )
        if self.vocabulary and self.width and (spare := self.vocabulary[self.width :]):
            log.warning(
                f"The input has {self.width:,} words, so the rest of --vocabulary is not used, "
                f"from {spare[0]!r} on."
            )
        self._write_rejects()
        return Choice(fields, id_column, self.vocabulary and self.vocabulary[: self.width])

    def _require_everywhere(self, fields: list[Field]) -> None:
        """A file whose text is under another name would give empty documents, in silence."""
        for columns, file in self._layouts.items():
            if not columns & {field.path[0].lower() for field in fields}:
                raise InputError(
                    f"{file} has no column {'.'.join(fields[0].path)!r}, only "
                    f"{', '.join(sorted(columns))}. Rename its column of text, or give "
                    "--text-col once for each name."
                )

    def _check_rejects(self) -> None:
        files = self.storage.files
        path = self.settings.rejects
        if path is None:
            return
        if source := overlapping(files, path, self.paths):
            raise InputError(f"--rejects {path} overlaps the input {source}. Choose another path.")
        with explained(f"Cannot write --rejects {path}"):
            kind = files.kind(path)
            start = files.read(path, 10_000) if kind == "file" else b""
        is_ours = start.startswith(b'{"file": ') and b', "reason": ' in start
        if kind == "folder" or (start and not is_ours):
            raise InputError(
                f"--rejects {path} exists, and is no earlier file of rejects. Choose another path."
            )

    def _write_rejects(self) -> None:
        if (path := self.settings.rejects) is None:
            self._rejects.close()
            return
        with self._rejects as waiting, staged(self.storage.files, path) as new:
            waiting.seek(0)
            self.storage.files.write(new, iter(lambda: waiting.read(1 << 20), b""))
        note("outputs", rejects=path)
        note("counts", malformed_records=self.rejected)
        if self.rejected:
            records = "record" if self.rejected == 1 else "records"
            log.warning(f"{self.rejected:,} malformed {records} set aside in {path}")
