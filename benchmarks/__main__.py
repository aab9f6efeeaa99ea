"""Prints one Markdown table of ratios, all from this run."""

import argparse

from threadpoolctl import threadpool_limits

from survtrack.core.discovery import modules_of


def main():
    suites = {module.__name__.rpartition(".")[2]: module for module in modules_of("benchmarks.suites")}
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(suites)} (default: all)")
    names = parser.parse_args().suites or list(suites)
    if unknown := set(names) - set(suites):
        parser.error(f"unknown suite: {', '.join(unknown)}")
    print("| Work | Size | Peer | Peer, s | Ours, s | Ratio | Target | Check |\n|---|---|---|--:|--:|--:|--:|---|")
    with threadpool_limits(1):
        for name in names:
            for row in suites[name].rows():
                print(row.markdown(), flush=True)


main()
