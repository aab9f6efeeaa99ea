"""Fail if a metric has moved from its committed value: python check_metrics.py COMMITTED.json NEW.json"""

import json
import math
import sys
from pathlib import Path

# Networks train in float32, so another processor can stop them at another epoch.
RELATIVE_TOLERANCES: dict[str, float] = {"km": 1e-4, "cox": 1e-4, "gtsurvival": 0.02}


def read(path: str) -> dict[tuple[str, str], float]:
    means = json.loads(Path(path).read_text())
    return {(model, metric): value for model, scores in means.items() for metric, value in scores.items()}


def main(committed_path: str, new_path: str) -> int:
    committed, new = read(committed_path), read(new_path)
    moved = 0
    for model, metric in sorted(committed | new):
        before, after = (values.get((model, metric), math.nan) for values in (committed, new))
        if not math.isclose(before, after, rel_tol=RELATIVE_TOLERANCES.get(model, 0.02)):
            print(f"{model} {metric} moved from {before} to {after}")
            moved += 1
    print(f"{moved} of {len(committed | new)} metrics moved beyond tolerance.")
    return int(moved > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
