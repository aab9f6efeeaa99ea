"""Parses the command line, and turns a user's mistake into one message."""

import argparse
import io
import signal
import sys
from collections.abc import Sequence

from survtrack import __version__
from survtrack.cli.commands import (
    compare,
    data,
    explain,
    export,
    folds,
    graphml,
    init,
    inspect,
    metrics,
    models,
    predict,
    pseudo_values,
    report,
    reproduce,
    run,
    ui,
    validate,
)
from survtrack.cli.options import StoreOnce
from survtrack.cli.process import show_messages, tune_process
from survtrack.core.errors import InputError, plain_interrupts
from survtrack.core.trust import trusting

_LOADING_COMMANDS = ("predict", "validate", "explain", "export", "reproduce")
MISTAKE = 2
INTERRUPTED = 130
_COMMANDS = (
    run,
    inspect,
    predict,
    validate,
    export,
    explain,
    report,
    reproduce,
    init,
    compare,
    metrics,
    ui,
    models,
    data,
    folds,
    graphml,
    pseudo_values,
)


def command_parsers(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    """Give the parser its commands."""
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        name = module.__name__.rpartition(".")[2].replace("_", "-")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        command.register("action", None, StoreOnce)
        module.add_arguments(command)
        if name in _LOADING_COMMANDS:
            command.add_argument("--trust", metavar="NAMES", help="the packages whose code a saved model may run")
        command.set_defaults(execute=module.execute)
    return dict(commands.choices)


def main(arguments: Sequence[str] | None = None) -> int:
    """Without `arguments`, they are the process's, and the process is taken to be this command's own."""
    owns_process = arguments is None
    if owns_process:
        tune_process()
    parser = argparse.ArgumentParser(prog="survtrack", description="Compare survival models, honestly.")
    parser.add_argument("--version", action="version", version=f"survtrack {__version__}")
    command_parsers(parser)
    # Overrides may stand anywhere among the options, which argparse leaves over.
    try:
        options, rest = parser.parse_known_args(arguments)
    except InputError as error:
        print(f"survtrack: {error}", file=sys.stderr)
        return MISTAKE
    if rest and ("overrides" not in options or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    options.overrides = [*getattr(options, "overrides", []), *rest]
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the terminal's encoding lacks must not stop a command.
        sys.stdout.reconfigure(errors="backslashreplace")
    options.owns_process = owns_process
    show_messages()
    # A scheduler's request to stop is handled as Ctrl-C is, so that workers end and the study can resume.
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with plain_interrupts(), trusting(vars(options).get("trust") or ""):
            return options.execute(options) or 0
    except (InputError, OSError) as error:
        print(f"survtrack: {error}", file=sys.stderr)
        return MISTAKE
    except KeyboardInterrupt:
        print("survtrack: interrupted. The same command resumes a study.", file=sys.stderr)
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
