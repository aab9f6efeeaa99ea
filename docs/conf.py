"""Builds the manual as a site: make docs"""

import runpy
from pathlib import Path

from sphinx.application import Sphinx

import survtrack

project = "survtrack"
release = survtrack.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
pygments_style = "tango"  # It sets a command apart from its output.
html_show_copyright = False
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_default_options = {"exclude-members": "set_fit_request"}
default_role = "code"

runpy.run_path(str(Path(__file__).with_name("write_reference.py")), run_name="__main__")


def _follow_copied_pages(app: Sphinx, page: str, source: list[str]) -> None:
    """Links are written for the repository. In the site, the benchmarks' pages are copies under reference/."""
    source[0] = source[0].replace("](../benchmarks/", "](/reference/benchmarks/").replace("](../docs/", "](/")


def setup(app: Sphinx) -> None:
    app.connect("source-read", _follow_copied_pages)
