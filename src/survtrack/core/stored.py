"""How a class says what is stored of it. The stored format itself is in `survtrack.storage`."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar


class Stored:
    """The attributes that a class adds to its stored state, each under a key that never changes.

    A key is the attribute's name, less any trailing underscore. To rename an attribute and keep its key, give it as
    `key="new_name_"`. Those in `optional` may be unset.
    """

    def __init__(self, *attributes: str, optional: Sequence[str] = (), **renamed: str) -> None:
        self.keys = {name: name.rstrip("_") for name in (*attributes, *optional)}
        self.keys |= {name: key for key, name in renamed.items()}
        self.optional = set(optional)


class Storable:
    """A class whose state is numbers, text, arrays, other storables, and lists, tuples or dicts of those.

    A dataclass stores its fields, and any other class what `stored` lists. A name that starts with an underscore is
    never stored. A user's class need list nothing: all its other attributes are stored.
    """

    stored: ClassVar[Stored] = Stored()
    # Whether it may also hold other libraries' objects, as any class of a user's may.
    holds_foreign_objects: ClassVar[bool] = False

    @classmethod
    def stored_parameters(cls) -> list[str]:
        """Settings, which are stored by their public names. One that a file lacks takes its default."""
        return []

    @classmethod
    def stored_state(cls) -> Stored:
        """What this class and its bases list, together."""
        fields: list[str] = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
        state = Stored(*(name for name in fields if name not in cls.stored_parameters()))
        for base in reversed(cls.__mro__):
            own = vars(base).get("stored", Stored())
            state.keys |= own.keys
            state.optional |= own.optional
        return state
