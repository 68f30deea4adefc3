"""Records whose derived values are made on first use."""

from dataclasses import fields


class PickledAsFields:
    """A dataclass that leaves its cached properties behind when it is pickled or broadcast."""

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
