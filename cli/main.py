"""The `faultsweep` command: choose the subcommand, and turn its outcome into an exit status."""

import argparse
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from ..package.errors import InputError
from .interrupts import INTERRUPTED, interruptible

# Each is a module here, with configure(parser) and run(args) -> exit status. Only the one that runs is imported.
COMMANDS = {
    "demo": "run both papers' studies: simulate, train, evaluate, report",
    "locate": "place a real fault from the network's model, with no training",
    "init": "write a commented study that runs as it stands",
    "simulate": "sweep a study into a database",
    "info": "describe a feeder, study, database or model",
    "duty": "give the fault level at each bus, and check which device clears each fault",
    "train": "train a zone, type or locator model on a database",
    "evaluate": "score a model on conditions that it never saw",
    "place": "choose where to add meters",
    "diagnose": "name, and with a model locate, the fault in relay records",
    "export": "write a database's cases as CSV, Parquet or COMTRADE",
    "paper": "repeat an experiment from one of the papers",
    "assets": "asset health: transformers, event logs, machines",
}
TAKE_RECORDS = ("locate", "diagnose")  # any number of them, which may stand on either side of an option


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 a threshold missed, 2 bad input, 130 interrupted."""
    from ..formats.inputs import noting_inputs

    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="faultsweep", description="Sweep a power network's faults into a database, and learn from it."
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if words[:1] == [name]:
            module = import_module(f".{name}", __package__)
            module.configure(command)
            command.set_defaults(run=module.run)
    if words and words[0] in TAKE_RECORDS:
        args = commands.choices[words[0]].parse_intermixed_args(
            words[1:], argparse.Namespace(command=words[0], version=False)
        )
    else:
        args = parser.parse_args(words)
    if args.version:
        from importlib.metadata import version

        print(version("faultsweep"))
        return 0
    if args.command is None:
        parser.print_help(sys.stderr)
        return 2
    try:
        with noting_inputs():
            return args.run(args)
    except (InputError, OSError) as error:
        print(f"faultsweep: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("faultsweep: interrupted.", file=sys.stderr)
        return INTERRUPTED


def script() -> None:
    """`main`, in a process of its own. Until this runs Ctrl-C is Python's to report, so little is imported before."""
    sys.exit(interruptible(_tuned_main))


def _tuned_main() -> int:
    from ..package.memory import keep_freed_memory

    # Importing and compiling make millions of long-lived objects, which the collector would search again and again.
    gc.set_threshold(200_000)
    keep_freed_memory()
    return main()
