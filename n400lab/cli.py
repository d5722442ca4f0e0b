"""The `n400lab` command. Its subcommands import what they need only when they run."""

import atexit
import codecs
import gc
import io
import sys
from typing import Annotated

import typer

from n400lab.commands import analyze, console, fit, lists, power, recordings, semantics, session, simulate, surprise
from study.errors import InputError, describe_os_error
from study.reporting import TerminalReporter, reporting_to

# The keyword arguments whose flags have other names.
FLAGS = {"columns": "column", "item_columns": "item-column", "covariates": "covariate", "full_map": "map"}
LIVE_COMMANDS = {"run", "check", "companion", "open", "demo"}  # rarer, longer pauses could cost them a frame
PLAIN_SIGNS = {"−": "-", "–": "-", "≤": "<=", "≥": ">=", "≠": "!=", "≈": "~", "→": "->", "′": "'", "×": "x"} | {
    "µ": "u", "μ": "u", "±": "+/-", "°": " deg", "²": "^2", "…": "...", "τ": "tau", "χ": "chi", "Δ": "delta ",
}  # fmt: skip

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for group in (simulate, lists, console, session, recordings, analyze, surprise, fit, power):
    app.add_typer(group.app)
app.add_typer(semantics.app, name="semantics")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("n400lab"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version and exit.", callback=_print_version)
    ] = False,
) -> None:
    """Test whether the N400 tracks Bayesian surprise. New here? Try `n400lab demo`."""


class CommandReporter(TerminalReporter):
    """Spells options as the command line's flags."""

    def spell(self, option: str, value: object) -> str:
        flag = "--" + FLAGS.get(option, option).replace("_", "-")
        if isinstance(value, dict):
            return " ".join(f"{flag} {ours}={theirs}" for ours, theirs in value.items())
        if isinstance(value, list):
            return f"{flag} {','.join(map(str, value))}"
        return flag if value is None or value is True else f"{flag} {value}"


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """Write what an output's encoding lacks, as that of a pipe on Windows does, so that its meaning is kept."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    return PLAIN_SIGNS.get(character) or character.encode("ascii", "backslashreplace").decode(), error.start + 1


@reporting_to(CommandReporter())
def main() -> None:
    """Run a command; bad input ends it with one message and exit code 2."""
    codecs.register_error("spell_out", _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spell_out")
    if LIVE_COMMANDS.isdisjoint(sys.argv[1:2]):
        # Searching the libraries' objects for garbage, as they load and again at the exit, costs most of a second.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    try:
        app(prog_name="n400lab")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.filename is None:
            raise
        print(f"Error: {describe_os_error(error)}", file=sys.stderr)
        sys.exit(2)
