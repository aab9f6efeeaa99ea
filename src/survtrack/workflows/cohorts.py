"""The members of a study of several cohorts. Each is an ordinary study, in a folder of its own."""

from dataclasses import replace

from survtrack.core.cache import fingerprint
from survtrack.core.errors import InputError
from survtrack.core.output.ownership import OwnedFolder
from survtrack.report.cohorts import write_cohorts_report
from survtrack.study.design.config import StudyConfig
from survtrack.study.design.plan import Plan, make_plan
from survtrack.study.grid.cohorts import COHORTS, CohortsResult
from survtrack.study.results.manifest import Record
from survtrack.study.results.reading import StudyResult
from survtrack.tracking.durations import WorkingTime
from survtrack.tracking.locations import without_adopted_run
from survtrack.workflows.run import NotRegisteredError, run_plan


class CohortStudies:
    """`unregistered` says why any model that was to be registered was not."""

    def __init__(self, config: StudyConfig, progress: bool) -> None:
        if config.register_as and not config.tracking.enabled:
            raise InputError("--register-as needs MLflow. Leave out tracking.enabled=false.")
        self.config = config
        self.progress = progress
        self.names = list(config.cohorts)
        self.studies: dict[str, StudyResult] = {}
        self.unregistered: list[str] = []
        self.time = WorkingTime()
        # A mistake in the last cohort must not wait for the others. None is kept, since each may be large.
        seen: dict[str, str] = {}
        hashes = {}
        for name in self.names:
            plan = self._plan(name)
            hashes[name] = plan.fingerprint, [(each.label, each.fingerprint) for each in plan.candidates]
            first = seen.setdefault(plan.cohort.fingerprint, name)
            if first != name:
                raise InputError(f"Cohorts {first!r} and {name!r} hold the same data, which would count twice.")
        self.identity = fingerprint(hashes)

    def __len__(self) -> int:
        return len(self.names)

    def run(self, number: int, files: OwnedFolder) -> None:
        self._run(self.names[number], files, self.config.choose)

    def finish(self, files: OwnedFolder, manifest: Record, notes: list[str]) -> CohortsResult:
        if self.config.register_as and not self.config.choose:
            self._register_winner(CohortsResult.of(files.path, manifest, self.studies, notes).winner, files)
        result = CohortsResult.of(files.path, manifest, self.studies, notes)
        write_cohorts_report(result, files)
        return result

    def log(self, result: CohortsResult) -> None:
        from survtrack.tracking.grid import log_cohorts

        log_cohorts(result, self.config, self.time)

    def _register_winner(self, winner: str | None, files: OwnedFolder) -> None:
        """Each study resumes, and fits only the winner on all rows."""
        is_listed = winner in self.config.models or not self.config.models
        if winner in (None, "km") or not is_listed:
            self.unregistered.append(
                f"Nothing was registered as {self.config.register_as}: the best mean rank is that of "
                f"{winner or 'no model'}. To register a model, run the same command with --choose and its label."
            )
            return
        for name in self.names:
            self._run(name, files, winner)

    def _run(self, name: str, files: OwnedFolder, chosen: str | None) -> None:
        plan = self._plan(name)
        registered = f"{self.config.register_as}-{name}" if self.config.register_as and chosen else None
        plan = replace(plan, config=plan.config.model_copy(update={"choose": chosen, "register_as": registered}))
        folder = files.path / COHORTS / name
        try:
            with without_adopted_run():
                self.studies[name] = run_plan(plan, folder, self.progress)
        except NotRegisteredError as error:
            self.studies[name] = StudyResult(folder)
            self.unregistered.append(str(error))

    def _plan(self, name: str) -> Plan:
        own = {"name": f"{self.config.name}-{name}", "data": self.config.cohorts[name], "cohorts": {}}
        try:
            return make_plan(self.config.model_copy(update=own))
        except InputError as error:
            raise InputError(f"Cohort {name!r}: {error}") from None
