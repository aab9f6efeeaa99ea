"""The base of every step that learns: declared parameters, a search space, and storage."""

import dataclasses
import functools
import typing
from collections.abc import Mapping
from typing import Any, ClassVar, Self, dataclass_transform

import pydantic
from pydantic_core import core_schema
from sklearn.base import BaseEstimator

from survtrack.core.errors import InputError, suggestion
from survtrack.core.space import Dimension
from survtrack.core.storage import Storable


@dataclass_transform(kw_only_default=True, eq_default=False)
class Estimator(Storable, BaseEstimator):
    """A scikit-learn estimator whose parameters are annotated class attributes.

    The annotation is the valid range, as in `alpha: NonNegativeFloat = 0.0`.
    """

    search_space: ClassVar[Mapping[str, Dimension]] = {}
    # Cheaper settings that apply only while the search compares configurations.
    search_shortcuts: ClassVar[Mapping[str, Any]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        dataclasses.dataclass(cls, eq=False, repr=False, kw_only=True)

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: Any, _handler: Any) -> Any:
        """As another estimator's parameter, an estimator is checked for its class alone."""
        return core_schema.is_instance_schema(cls)

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> Self:
        """Build from a user's settings, converted to the declared types."""
        return cls(**{name: cls.checked(name, value) for name, value in params.items()})

    @classmethod
    def checked(cls, name: str, value: Any) -> Any:
        validators = _validators(typing.cast(type, cls))
        if name not in validators:
            raise InputError(f"{cls.__name__} has no parameter {name!r}. {suggestion(name, [*validators])}")
        try:
            return validators[name].validate_python(value)
        except pydantic.ValidationError as error:
            raise InputError(f"{cls.__name__}: {name}={value!r}. {error.errors()[0]['msg']}.") from None

    def check_params(self) -> None:
        for name, value in self.get_params(deep=False).items():
            self.checked(name, value)


@functools.cache
def _validators(cls: Any) -> dict[str, pydantic.TypeAdapter]:
    hints = typing.get_type_hints(cls, include_extras=True)
    return {f.name: pydantic.TypeAdapter(hints[f.name]) for f in dataclasses.fields(cls)}
