"""How the console words the options that errors speak of."""

from n400lab.cli import CommandReporter
from study.reporting import Reporter

# The options that answer a refusal of a report or an import, as the buttons that set them.
ANSWERS = {
    "skip_broken": "Leave those sessions out",
    "pool": "Pool the sessions",
    "paused": "The recording was paused",
    "replace": "Replace the earlier recording",
    "triggers": "Use these triggers",
}
BUTTONS = ANSWERS | {"resume": "Resume"}
FIELDS = {"subject": "ID", "session": "session number"}


class ConsoleReporter(Reporter):
    """Names the console's button or field for an option, or else the command line's flag."""

    def spell(self, option: str, value: object) -> str:
        if option in BUTTONS:
            return f'"{BUTTONS[option]}"'
        if option in FIELDS:
            return FIELDS[option] if value is None else f'the {FIELDS[option]} "{value}"'
        return f"`{CommandReporter().spell(option, value)}` in a terminal"
