"""How long a study has worked, over all the times that it was started."""

import time
from collections import defaultdict
from collections.abc import Hashable


class WorkingTime:
    """`of_part` has the same for each part of the study, such as a model."""

    def __init__(self) -> None:
        self.opened = time.time()
        self.spans: list[tuple[float, float]] = []
        self.of_part: defaultdict[Hashable, WorkingTime] = defaultdict(WorkingTime)

    def add(self, part: Hashable, finished: float, seconds: float) -> None:
        for account in (self, self.of_part[part]):
            account.spans.append((finished - seconds, finished))

    @property
    def last_finished(self) -> float:
        return max((end for _, end in self.spans), default=0.0)

    @property
    def first_started(self) -> float:
        return min((start for start, _ in self.spans), default=self.opened)

    @property
    def summed(self) -> float:
        """As if one worker had done every task."""
        return sum(end - start for start, end in self.spans)

    @property
    def elapsed(self) -> float:
        """The seconds in which a task, or this command, was running. Pauses before a study resumed do not count."""
        total = 0.0
        reached = 0.0
        for start, end in sorted([*self.spans, (self.opened, time.time())]):
            total += max(end - max(start, reached), 0.0)
            reached = max(reached, end)
        return total
