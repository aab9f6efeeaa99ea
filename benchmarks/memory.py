"""Peak memory as Linux counts it, in megabytes."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

# Writing 5 to clear_refs resets the peak. peak_added(f) mirrors the function below.
R_PEAK_ADDED = """
megabytes <- function(key)
  as.numeric(gsub("[^0-9]", "", grep(key, readLines("/proc/self/status"), value = TRUE))) / 1024
peak_added <- function(f) {
  gc(); cat("5", file = "/proc/self/clear_refs"); before <- megabytes("VmRSS"); value <- f()
  list(added = megabytes("VmHWM") - before, value = value)
}
"""


def megabytes(key="VmHWM"):
    return int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def peak_added(function):
    """How far memory rose during the call, and the call's value."""
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    value = function()
    return megabytes() - before, value


def in_new_process(function, *arguments):
    """A new process has no freed memory to hide a peak in."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
