"""The code of a user's model, which is part of its tasks' identity."""

from dataclasses import dataclass

from survtrack.compose.catalog import MODELS
from survtrack.compose.own_models import ELSEWHERE, import_path
from survtrack.core.user_code import code_of
from survtrack.models.base import SurvivalModel
from survtrack.models.own.identity import identity_of


@dataclass(frozen=True)
class OwnCode:
    """`files_hash` covers what `modules` hold and import, and `hash` the model's settings and any code in no file."""

    modules: tuple[str, ...]
    files_hash: str
    hash: str

    def is_what_runs_here(self) -> bool:
        return code_of(self.modules).hash() == self.files_hash


def own_code(name: str, model: SurvivalModel) -> OwnCode | None:
    """None for a model of survtrack's."""
    name = name.rpartition("+")[2]
    if name in (*MODELS, ELSEWHERE):
        return None
    identity = identity_of(model)
    # The module that was named may only put the model together.
    named = (import_path(name) or "").partition(":")[0]
    modules = (*identity.modules, named)
    return OwnCode(modules, code_of(modules).hash(), identity.hash)
