"""Which of a study's models an analysis explains."""

from pydantic import Field

from survtrack.core.errors import InputError, suggestion
from survtrack.core.settings import Settings, Several
from survtrack.study.design.plan import Plan
from survtrack.workflows.analysis import Finished


class ModelOptions(Settings):
    """With no `models`, the one that the study chose."""

    models: Several[str] = Field(default_factory=list)

    def labels(self, finished: Finished) -> list[str]:
        """A model that failed is left out, as is `km`, which has no columns."""
        return [
            label for label in self.models or [finished.chosen or "km"] if label in finished.results.keys() - {"km"}
        ]


def check(plan: Plan, options: ModelOptions) -> None:
    known = [candidate.label for candidate in plan.candidates if candidate.label != "km"]
    for label in options.models:
        if label not in known:
            raise InputError(f"This study has no model {label!r} with columns to explain. {suggestion(label, known)}")
