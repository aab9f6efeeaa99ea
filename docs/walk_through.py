"""Runs the walk-throughs as their pages give them, and checks the output that they quote.

With --update, it writes that output into the pages instead, and takes their pictures again. It needs Rscript with R's
survival package, and for pictures Chromium. Each page runs in an empty folder, from top to bottom:

- A block after `<!-- file: NAME -->` is saved under that name.
- In a `console` block, each `$` line is a command. Any lines below it are the whole of its standard output.
- An image after `<!-- picture: PAGE, SELECTOR -->` shows that part of an HTML file, or of the MLflow or Optuna UI.
"""

import argparse
import contextlib
import difflib
import io
import math
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from playwright.sync_api import sync_playwright

DOCS = Path(__file__).resolve().parent
STEP = re.compile(
    r"^<!-- file: (?P<name>\S+) -->\n```\w*\n(?P<content>.*?)^```"
    r"|^```console\n(?P<session>.*?)^```"
    r"|^<!-- picture: (?P<source>\S+), (?P<selector>[^\n]+) -->\n!\[[^]]*\]\((?P<image>[^)]+)\)",
    re.DOTALL | re.MULTILINE,
)
COMMAND = re.compile(r"^\$ (?P<command>(?:[^\n]*\\\n)*[^\n]*)\n(?P<output>(?:(?!\$ )[^\n]*\n)*)", re.MULTILINE)
NUMBER = re.compile(r"[-+]?\d[\d,]*(?:\.\d+)?")
HASH = re.compile(r"(?<![\w.])[0-9a-f]{10,}\b")
LINE_WIDTH = 88
WINDOW = {"width": 900, "height": 700}
UI_WINDOW = {"width": 1200, "height": 680}
# On a first visit, MLflow covers a quarter of the page with its chat panel.
NO_ASSISTANT = "localStorage.setItem('mlflow.assistant.fab.autoOpenedOnFirstLoad_v1', 'true')"


class Walk:
    """One page, as it is followed in a folder."""

    def __init__(self, folder: Path, update: bool) -> None:
        self.folder = folder
        self.update = update
        self.differences: list[str] = []
        # The reader's own tracking server and git identity play no part.
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")}
        self.environment |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DVC_NO_ANALYTICS": "1", "LOGNAME": "you"}
        for role in ("AUTHOR", "COMMITTER"):
            self.environment |= {f"GIT_{role}_NAME": "you", f"GIT_{role}_EMAIL": "you@example.invalid"}

    def follow(self, step: re.Match[str]) -> str:
        """Does the step, and returns its text as it should now stand."""
        if step["name"]:
            (self.folder / step["name"]).write_text(step["content"])
        elif step["session"]:
            return f"```console\n{COMMAND.sub(self._run, step['session'])}```"
        elif self.update:
            self._take_picture(step["source"], step["selector"], DOCS / step["image"])
        return step[0]

    def _run(self, quoted: re.Match[str]) -> str:
        command = quoted["command"]
        print(f"$ {command}", flush=True)
        done = subprocess.run(
            ["bash", "-e", "-c", command], cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{done.stdout}{done.stderr}The command exited with {done.returncode}.")
        if not quoted["output"]:
            return quoted[0]
        output = _wrapped(done.stdout)
        if not agrees(quoted["output"], output):
            self.differences += difflib.unified_diff(
                quoted["output"].splitlines(), output.splitlines(), "quoted", command, lineterm=""
            )
        return f"$ {command}\n{output}"

    def _take_picture(self, source: str, selector: str, image: Path) -> None:
        is_file = source.endswith(".html")
        address = contextlib.nullcontext((self.folder / source).as_uri()) if is_file else self._serving(source)
        with address as url, sync_playwright() as playwright:
            chromium = shutil.which("chromium") or shutil.which("google-chrome")
            browser = playwright.chromium.launch(executable_path=chromium)
            page = browser.new_page(viewport=WINDOW if is_file else UI_WINDOW)
            page.set_default_timeout(300_000)
            page.add_init_script(NO_ASSISTANT)
            page.goto(url)
            part = page.locator(selector).first
            part.wait_for()
            # In a UI, the selector only says when the page has loaded.
            picture = Image.open(io.BytesIO(part.screenshot() if is_file else page.screenshot()))

        picture = picture.convert("RGB")
        if is_file:
            picture = _framed(_top_of(picture) if selector == "body" else picture)
        picture.quantize(128, Image.Quantize.FASTOCTREE).save(image, optimize=True)

    @contextlib.contextmanager
    def _serving(self, source: str) -> Iterator[str]:
        """`source` is a name that `survtrack ui` prints beside an address, and any path to add to it."""
        name, slash, path = source.partition("/")
        with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
            ports = [f"--mlflow-port={first.getsockname()[1]}", f"--optuna-port={second.getsockname()[1]}"]
        with subprocess.Popen(
            ["survtrack", "ui", *ports], cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                yield next(line.split()[1] for line in server.stdout if line.startswith(name)) + slash + path
            finally:
                server.terminate()


def agrees(quoted: str, printed: str) -> bool:
    """The words must be the same, hashes aside. Numbers may differ a little, as they can between processors."""
    quoted, printed = HASH.sub("hash", quoted), HASH.sub("hash", printed)
    if NUMBER.sub("#", quoted).split() != NUMBER.sub("#", printed).split():
        return False
    old, new = ([float(found.replace(",", "")) for found in NUMBER.findall(text)] for text in (quoted, printed))
    return all(math.isclose(a, b, rel_tol=0.01, abs_tol=0.0015) for a, b in zip(old, new, strict=True))


def _top_of(page: Image.Image) -> Image.Image:
    """Its first screen, cut between two lines of text."""
    is_blank = (np.asarray(page)[: WINDOW["height"]] == 255).all(axis=(1, 2))
    return page.crop((0, 0, page.width, int(np.flatnonzero(is_blank)[-1])))


def _framed(picture: Image.Image) -> Image.Image:
    with_margin = ImageOps.expand(picture, border=12, fill="white")
    return ImageOps.expand(with_margin, border=1, fill="silver")


def _wrapped(output: str) -> str:
    """Long sentences are folded to fit the page. Rows of tables, which have runs of spaces, are not."""
    lines = [line.rstrip() for line in output.strip("\n").splitlines()]
    wrapper = textwrap.TextWrapper(LINE_WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
    return "".join((line if "  " in line else wrapper.fill(line)) + "\n" for line in lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pages", nargs="*", type=Path, default=sorted(DOCS.glob("walkthrough-*.md")))
    parser.add_argument("--update", action="store_true", help="write the output and the pictures afresh")
    options = parser.parse_args()
    is_outdated = False
    for page in options.pages:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "project")
            folder.mkdir()
            walk = Walk(folder, options.update)
            text = STEP.sub(walk.follow, page.read_text())
        print(*walk.differences, sep="\n")
        if options.update:
            page.write_text(text)
        elif walk.differences:
            print(f"{page.name} quotes other output. If the change is meant, add --update and read the page again.")
            is_outdated = True
    return int(is_outdated)


if __name__ == "__main__":
    sys.exit(main())
