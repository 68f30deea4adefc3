"""The keywords of public functions, for editors. `make generated` writes this file."""

from typing import Any, TypedDict
