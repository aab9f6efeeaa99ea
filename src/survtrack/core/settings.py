"""The base of every block of configuration. It imports nothing heavy, since `--help` loads it."""

from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from survtrack.core.errors import InputError, suggestion

T = TypeVar("T")


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return [value] if isinstance(value, int | float) else value


# A list that may also be typed as "a,b".
Several = Annotated[list[T], BeforeValidator(_split_commas)]


class Settings(BaseModel):
    """Immutable and validated. A field with a description is also a command-line option."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggestion(str(key), cls.known_keys())}")
        return values

    @classmethod
    def parsed(cls, values: Any, source: str) -> Self:
        """Validate, and word the first mistake for a user who wrote `source`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            place = ", ".join(filter(None, [source, ".".join(map(str, first["loc"]))]))
            problem = first.get("ctx", {}).get("error") or f"{first['msg']}; got {first['input']!r}."
            raise InputError(f"{place}: {problem}") from None

    @classmethod
    def known_keys(cls) -> list[str]:
        """This block's keys, and as `block.key` those of the blocks within it."""
        keys = list(cls.model_fields)
        for name, field in cls.model_fields.items():
            if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
                keys += [f"{name}.{inner}" for inner in field.annotation.known_keys()]
        return keys
