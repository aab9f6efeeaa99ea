"""How a file's bytes and cells are to be read."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from survtrack.core.settings import Settings

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def split_names(value: Any) -> Any:
    """A comma within brackets, as in `Race recode (W, B, AI, API)`, is part of the name."""
    if not isinstance(value, str):
        return _as_list(value)
    return [name.strip() for name in re.split(r",(?![^(]*\))", value) if name.strip()]


NameList = Annotated[list[str], BeforeValidator(split_names)]
Filters = Annotated[list[str], BeforeValidator(_as_list)]


class ReadOptions(Settings):
    missing: NameList = Field(
        default=[], description="more spellings of missing, such as 999, or age=999 for one column"
    )
    sheet: str | None = Field(default=None, description="the table's sheet, R object or file within an archive")
    encoding: str | None = Field(default=None, description="the text encoding, such as cp1251")
    sep: str | None = Field(default=None, description="the character between fields, or `tab` or `space`")
    decimal: Literal[".", ","] | None = Field(default=None, description="the decimal mark")
    date_order: Literal["dmy", "mdy"] | None = Field(default=None, description="dmy or mdy, for dates like 01/02/2024")

    @field_validator("sep")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        sep = _SEPARATOR_NAMES.get(value or "", value)
        if sep is not None and (len(sep) != 1 or not sep.isascii() or sep.isalnum() or sep in '"\r\n'):
            raise ValueError("give one punctuation character, or `tab` or `space`.")
        return sep
