"""Results saved as they come, so that a stopped run goes on where it was."""

import json
import time

import pandas as pd


class Ledger:
    def __init__(self, path):
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        self.rows = [json.loads(line) for line in path.read_text().splitlines()]

    def run(self, function, **arguments):
        """Save what `function` returns beside its arguments, unless that is already done."""
        if any(arguments.items() <= row.items() for row in self.rows):
            return
        began = time.process_time()
        self.rows.append(arguments | function(**arguments) | {"seconds": time.process_time() - began})
        with self.path.open("a") as file:
            print(json.dumps(self.rows[-1]), file=file)

    @property
    def table(self):
        return pd.DataFrame(self.rows)
