"""liblsl's settings: the lab's own lsl_api.cfg, if it has one, with what a session needs on top."""

import os
from pathlib import Path

from study.errors import InputError
from study.settings.session import LslSettings

LOOPBACK = "127.0.0.1"
PORTS = {"MulticastPort": 16571, "BasePort": 16572, "PortRange": 32}
# On one computer a stream is found only if its port is in the range, and 32 would do for just three sessions.
MACHINE_PORT_RANGE = 128
# With no addresses, outlets join no multicast group and leave the search port to SearchRelay.
MACHINE_SEARCH = {
    "ResolveScope": "machine",
    "ListenAddress": LOOPBACK,
    "MachineAddresses": "{}",
    "Interfaces": f"{{{LOOPBACK}}}",
}
SCOPES = ("machine", "link", "site", "organization", "global")
Config = dict[str, dict[str, str]]


def lab_config_path() -> Path | None:
    """Return the settings file that any other LSL program would use here: liblsl takes the first of these."""
    places = [os.environ.get("LSLAPICFG", ""), "lsl_api.cfg", "~/lsl_api/lsl_api.cfg", "/etc/lsl_api/lsl_api.cfg"]
    return next((path for place in places if (path := Path(place).expanduser()).is_file()), None)


def session_config(settings: LslSettings) -> Config:
    """Return the lab's settings, changed only where `lsl.scope` or the timing of markers demands it."""
    config = _read(path) if (path := lab_config_path()) else {}
    ports = {name: str(port) for name, port in PORTS.items()} | config.get("ports", {}) | {"IPv6": "disable"}
    if wrong := [name for name in PORTS if not (ports[name].isdecimal() and 0 < int(ports[name]) < 2**16)]:
        raise InputError(f'{path}: {wrong[0]} is "{ports[wrong[0]]}". Make it a whole number from 1 to 65535.')
    lab, search = config.get("lab", {}), config.get("multicast", {})
    if (scope := search.get("ResolveScope", "site")) not in SCOPES:
        raise InputError(
            f'{path}: ResolveScope is "{scope}". Make it one of these, in lower case: {", ".join(SCOPES)}.'
        )
    peers = [LOOPBACK, *map(str.strip, lab.get("KnownPeers", "").strip("{}").split(","))]
    if settings.scope == "machine":
        search, ports["PortRange"] = MACHINE_SEARCH, str(max(int(ports["PortRange"]), MACHINE_PORT_RANGE))
    else:
        search = {} if scope == "machine" else search
        peers += settings.peers
    return config | {
        "ports": ports,
        "multicast": search,
        "lab": lab | {"KnownPeers": "{" + ", ".join(dict.fromkeys(filter(None, peers))) + "}"},
        "tuning": config.get("tuning", {}) | {"ForceDefaultTimestamps": "0"},  # or a marker loses its flip's time
        "log": {"level": "-1"},
    }


def as_text(config: Config) -> str:
    return "".join(
        f"[{section}]\n" + "".join(f"{name} = {value}\n" for name, value in values.items())
        for section, values in config.items()
    )


def _read(path: Path) -> Config:
    """Read a file by liblsl's own rules, which are not configparser's.

    At any fault liblsl drops the whole file. That is refused, since other programs would not share our settings.
    """
    config: Config = {}
    section = ""
    for number, line in enumerate(path.read_text(encoding="utf-8", errors="replace").splitlines(), 1):
        name, equals, value = map(str.strip, line.partition("="))
        if line.startswith(";") or not line.strip():
            continue
        if line.startswith("[") and "]" in line:
            section = line[1 : line.index("]")]
            continue
        if number == 1 and line.startswith(("\ufeff", "\ufffd")):
            fault = "It begins with a byte order mark (BOM). Save the file as UTF-8 without one."
        elif not (name and equals):
            fault = "Write `Name = value` or `[section]` there, or make it a comment by starting it with a semicolon."
        elif not value:
            fault = f"{name} has no value. Delete that line."
        elif name in config.setdefault(section, {}):
            fault = f"{name} is given twice. Delete one."
        else:
            config[section][name] = value
            continue
        raise InputError(f"{path}: LSL cannot read line {number}. {fault}")
    return config
