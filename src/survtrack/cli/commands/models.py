"""List the models and selectors, and what each takes."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def execute(options: argparse.Namespace) -> None:
    from survtrack.compose.catalog import MODELS, SELECTORS, model_class, selector_class
    from survtrack.compose.own_models import plugged_in

    width = max(map(len, ["Selector", *MODELS, *SELECTORS]))
    for kind, names, class_of in (("Model", MODELS, model_class), ("Selector", SELECTORS, selector_class)):
        print(f"{kind:{width}}  Intervals  Entry  Illness-death  What it is")
        for name in names:
            step = class_of(name)
            intervals = "yes" if step.takes_intervals else "no"
            entry = "yes" if step.takes_entry else "no"
            illness = "yes" if step.takes_illness_death else "no"
            print(f"{name:{width}}  {intervals:9}  {entry:5}  {illness:13}  {step.summary_line()}.")
        print()
    for name, path in plugged_in().items():
        print(f"{name:{width}}  From an installed package: {path}")
    print("All take right-censored outcomes and competing risks. Entry means delayed entry.")
    print("Illness-death means an illness that is found only at visits, in subjects who may die.")
