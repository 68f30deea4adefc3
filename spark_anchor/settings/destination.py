"""An output that Spark's own writers make: a catalog table, partitions, or another data source."""

from dataclasses import dataclass

from spark_anchor.errors import InputError
from spark_anchor.settings.base import Options, checked, strings

FILE_FORMATS = ("parquet", "orc", "json", "avro")  # Spark's own, whose partitions are folders


@dataclass(frozen=True)
class Destination:
    """What --output means beside --output-format, --partition-by or --output-option."""

    name: str  # of a table, or a path
    format: str  # "table", or a data source
    partition_columns: list[str]
    constants: dict[str, str]  # the partition columns that have one value in all rows
    options: dict[str, str]  # for the data source
    overwrite: bool

    @classmethod
    def from_options(cls, values: Options) -> "Destination | None":
        """Return the destination that a command's options name, or None for a plain output."""
        if not any(map(values.get, ("output_format", "partition_by", "output_option"))):
            return None
        columns = []
        constants = {}
        for item in checked("partition_by", strings, values.get("partition_by") or []) or ():
            column, is_constant, value = item.partition("=")
            if not column or (is_constant and not value):
                raise InputError(f"--partition-by takes COLUMN or COLUMN=VALUE, not {item!r}.")
            columns.append(column)
            if is_constant:
                constants[column] = value
        given = values.get("output_option") or []
        pairs = [
            str(item).partition("=") for item in ([given] if isinstance(given, str) else given)
        ]
        if not all(key and sign for key, sign, _ in pairs):
            raise InputError("--output-option takes KEY=VALUE, such as compression=zstd.")
        destination = cls(
            name=values.get("output") or "",
            format=str(values.get("output_format") or "parquet"),
            partition_columns=columns,
            constants=constants,
            options={key: value for key, _, value in pairs},
            overwrite=bool(values.get("overwrite")),
        )
        destination._check()
        return destination

    @property
    def is_table(self) -> bool:
        """Whether it is a table of the catalog."""
        return self.format == "table"

    @property
    def is_folder(self) -> bool:
        """Whether it is a folder that can be read back, and replaced a partition at a time."""
        return self.format in (*FILE_FORMATS, "delta")

    def _check(self) -> None:
        is_sheet = self.name.lower().endswith((".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson"))
        if self.format == "csv" or (is_sheet and self.is_folder):
            raise InputError(
                "A CSV, JSON Lines or xlsx output is one file, with no --output-format, "
                "--partition-by or --output-option. Leave those out, or name a folder of Parquet."
            )
        if self.partition_columns and not (self.is_table or self.is_folder):
            raise InputError(
                f"The source {self.format} may not replace single partitions. Register the output "
                "in the catalog, and give its name with --output-format table."
            )
