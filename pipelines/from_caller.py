"""The MLproject's command. MLflow keeps an environment once it is made, so this runs the checkout's source instead."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))
    from survtrack.cli.from_caller import run_as_caller

    sys.exit(run_as_caller(*sys.argv[1:]))
