"""List the models and selectors, and what each takes."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def execute(options: argparse.Namespace) -> None:
    from survtrack.compose.catalog import MODELS, SELECTORS

    width = max(map(len, ["Selector", *MODELS, *SELECTORS]))
    for kind, entries in (("Model", MODELS), ("Selector", SELECTORS)):
        if entries:
            print(f"{kind:{width}}  Intervals  Entry  What it is")
        for name, cls in entries.items():
            intervals, entry = ("yes" if takes else "no" for takes in (cls.takes_intervals, cls.takes_entry))
            print(f"{name:{width}}  {intervals:9}  {entry:5}  {(cls.__doc__ or '').splitlines()[0]}")
        print()
    print("All take right-censored outcomes. Entry means delayed entry.")
