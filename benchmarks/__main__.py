"""Prints one Markdown table of ratios, all from this run."""

import argparse
import importlib
import os
import pkgutil

from benchmarks import ONE_THREAD
from benchmarks import suites as package


def main():
    suites = [module.name for module in pkgutil.iter_modules(package.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(suites)} (default: all)")
    names = parser.parse_args().suites or suites
    if unknown := set(names) - set(suites):
        parser.error(f"unknown suite: {', '.join(unknown)}")
    print("| Work | Size | Peer | Peer, s | Ours, s | Ratio | Target | Check |\n|---|---|---|--:|--:|--:|--:|---|")
    # The libraries read these as they load, which is when the first suite is imported.
    os.environ.update(ONE_THREAD)
    for name in names:
        for row in importlib.import_module(f"benchmarks.suites.{name}").rows():
            print(row.markdown(), flush=True)


main()
