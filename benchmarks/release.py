"""The first release's source, which some suites run beside this one's."""

import io
import subprocess
import tarfile
from pathlib import Path

RELEASE = "5b4dd33"
ROOT = Path(__file__).parents[1]


def released_source(folder):
    """Unpacks it from git into `folder`, and gives the path from which its `survtrack` is imported."""
    packed = subprocess.run(["git", "archive", RELEASE, "src", "conf"], cwd=ROOT, check=True, capture_output=True)
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return Path(folder, "src")
