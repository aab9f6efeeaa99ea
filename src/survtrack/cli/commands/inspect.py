"""Show what is understood of a table, and fit nothing."""

import argparse
import json
from typing import Any

from survtrack.cli.options import add_data_options, data_config
from survtrack.cohort.config import DataConfig

_MOST_COLUMNS = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", metavar="TABLE", help="a table, or a bundled cohort's name")
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")
    add_data_options(parser, only=DataConfig.model_fields.keys() - {"table"})


def execute(options: argparse.Namespace) -> None:
    config = data_config(options)

    from survtrack.workflows.inspect import inspect_data

    found = inspect_data(config)
    if options.json:
        print(json.dumps(found, indent=2))
        return
    has_outcome = found["events"] is not None
    parts = [_summary(found) if has_outcome else [f"{found['rows']:,} rows."], _columns(found), found["notes"]]
    if not has_outcome:
        tries = [f"  survtrack inspect {options.table} {typed}" for typed in found["suggestions"]]
        none = "No column looks like one; name it with --time and --event, or --left and --right."
        parts.append([f"No outcome is named. {'Perhaps:' if tries else none}", *tries])
    elif found["suggestions"]:
        advice = "Deaths count as censoring, unless the event includes them. If they compete with it, add"
        parts.append([f"{advice} {found['suggestions'][0]}"])
    print("\n\n".join("\n".join(part) for part in parts if part))


def _summary(found: dict[str, Any]) -> list[str]:
    follow_up = found["follow_up"]
    unit = found["time_unit"] or "(no --time-unit given)"
    omics = found["omics"]
    kinds = [f"{count:,} {kind}" for kind, count in found["censoring"].items() if count]
    groups = f" in {found['groups']:,} groups" if found["groups"] else ""
    analysed = f" with {found['rows']:,} rows" if found["rows"] > found["subjects"] else ""
    genes = f" and {omics['features']:,} omics, {omics['missing']:.1%} missing" if omics["features"] else ""
    return [
        f"Subjects   {found['subjects']:,}{analysed}{groups}, from {found['flow'][0]['count']:,} rows",
        *_events(found),
        f"Censoring  {', '.join(kinds + ['delayed entry'] * found['delayed_entry'])}",
        f"Follow-up  median observed {follow_up['median_observed']:.5g}, longest {follow_up['longest']:.5g} {unit}",
        f"Features   {len(found['columns']):,} clinical{genes}",
        *(
            f"Block      {name}: {own['features']:,} features, {own['subjects']:,} subjects"
            for name, own in found["blocks"].items()
        ),
    ]


def _events(found: dict[str, Any]) -> list[str]:
    causes = list(found["causes"].items())
    if not causes:
        return [f"Events     {found['events']:,}"]
    interest, *competing = (f"{count:,} ({name})" for name, count in causes)
    if found["deaths"] is not None:
        _, never_ill = causes[1]
        competing = [f"{never_ill:,} died undiagnosed; {found['deaths'] - never_ill:,} more died after a diagnosis"]
    return [f"Events     {interest}", f"Competing  {', '.join(competing)}"]


def _columns(found: dict[str, Any]) -> list[str]:
    columns = found["columns"]
    rows = found["rows"]
    width = max(len(name) for name in ["Column", *(column["name"] for column in columns[:_MOST_COLUMNS])])
    lines = [
        f"{column['name']:<{width}}  {column['type']:<8}  {column['missing'] / rows:>7.1%}  {column['values'][:70]}"
        for column in columns[:_MOST_COLUMNS]
    ]
    more = [f"and {len(columns) - _MOST_COLUMNS:,} more; --json lists them."] if len(columns) > _MOST_COLUMNS else []
    return [f"{'Column':<{width}}  Type      Missing  Values", *lines, *more] if lines else []
