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
from survtrack.core.stored import Storable


@dataclass_transform(kw_only_default=True, eq_default=False)
class Estimator(Storable, BaseEstimator):
    """A scikit-learn estimator whose parameters are annotated class attributes.

    The annotation is the valid range, as in `alpha: NonNegativeFloat = 0.0`.
    """

    search_space: ClassVar[Mapping[str, Dimension]] = {}
    # Cheaper settings that apply only while the search compares configurations.
    search_shortcuts: ClassVar[Mapping[str, Any]] = {}
    # Named sets of parameters, such as a paper's.
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # Without a docstring it would be given its whole signature, which a report would then print.
        cls.__doc__ = cls.__doc__ or f"{cls.__name__}."
        dataclasses.dataclass(cls, eq=False, repr=False, kw_only=True)

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: Any, _handler: Any) -> Any:
        """As another estimator's parameter, an estimator is checked for its class alone."""
        return core_schema.is_instance_schema(cls)

    @classmethod
    @functools.cache
    def _get_param_names(cls) -> list[str]:
        """scikit-learn reads the signature again for each clone, of which a search makes thousands."""
        return super()._get_param_names()

    @classmethod
    def stored_parameters(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(typing.cast(Any, cls))]

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> Self:
        """Build from a user's settings, converted to the declared types. They override those of any `preset`."""
        values = cls.preset(params.get("preset")) | {name: value for name, value in params.items() if name != "preset"}
        return cls(**{name: cls.checked(name, value) for name, value in values.items()})

    @classmethod
    def preset(cls, name: str | None) -> dict[str, Any]:
        if name is not None and name not in cls.presets:
            remedy = suggestion(str(name), list(cls.presets)) if cls.presets else "It has none."
            raise InputError(f"{cls.__name__} has no preset {name!r}. {remedy}")
        return {} if name is None else dict(cls.presets[name])

    @classmethod
    def checked(cls, name: str, value: Any) -> Any:
        validators = _validators(typing.cast(type, cls))
        if name not in validators:
            raise InputError(f"{cls.__name__} has no parameter {name!r}. {suggestion(name, [*validators])}")
        try:
            return validators[name].validate_python(value)
        except pydantic.ValidationError as error:
            raise InputError(f"{cls.__name__}: {name}={value!r}. {error.errors()[0]['msg']}.") from None

    def assign(self, name: str, value: Any) -> None:
        """Set one parameter, converted to its declared type."""
        setattr(self, name, self.checked(name, value))

    def check_params(self) -> None:
        for name, value in self.get_params(deep=False).items():
            self.checked(name, value)


@functools.cache
def _validators(cls: Any) -> dict[str, pydantic.TypeAdapter]:
    hints = typing.get_type_hints(cls, include_extras=True)
    return {f.name: pydantic.TypeAdapter(hints[f.name]) for f in dataclasses.fields(cls)}
