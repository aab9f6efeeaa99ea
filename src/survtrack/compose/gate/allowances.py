"""What a user may allow that the gate would otherwise refuse. It imports nothing heavy, since `--help` loads it."""

from pydantic import Field

from survtrack.core.settings import Settings


class Allowances(Settings):
    standardise: bool = Field(default=False, description="scale each gene within this table, as another platform needs")
    allow_shift: bool = Field(default=False, description="go on although values lie far from those of training")
    fill_missing: bool = Field(
        default=False, description="impute the model's columns that this table lacks or leaves empty"
    )
