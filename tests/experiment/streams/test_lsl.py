import re
import socket
import uuid
from contextlib import closing

import pytest

from experiment.presentation.event_log import EventLog
from experiment.streams import lsl
from experiment.streams.announcement import Announcement
from experiment.streams.lsl_config import session_config
from experiment.streams.search_relay import SearchRelay
from study.errors import InputError
from study.log import as_marker
from study.plans import read_plan
from study.sessions import create_session
from study.settings import load_settings
from study.settings.session import LslSettings
from study.triggers import MARKER_STREAM
from tests.experiment import live

LAB_FILE = (
    "; Booth 2\r\n[ports]\r\nBasePort = 17000\r\nPortRange = 16\r\n\r\n[multicast]\r\nResolveScope = link\r\n"
    "[lab]\r\n  KnownPeers = {amp-pc, 10.0.0.7}\r\n  SessionID = Booth2\r\n[tuning]\r\nForceDefaultTimestamps = 1\r\n"
    "[ports]\r\nIPv6 = allow\r\n"
)


@pytest.fixture
def lab_file(tmp_path, monkeypatch):
    monkeypatch.setenv("LSLAPICFG", str(tmp_path / "lab.cfg"))
    return tmp_path / "lab.cfg"


def test_default_scope_names_no_address_but_loopback(lab_file):
    lab_file.write_text("[multicast]\nResolveScope = site\nSiteAddresses = {239.255.172.215}\n")
    config = session_config(LslSettings(peers=["10.0.0.7"]))
    assert (config["multicast"]["ResolveScope"], config["ports"]["IPv6"]) == ("machine", "disable")
    assert {*re.findall(r"\d+(?:\.\d+){3}", str(config))} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("scope", "searched", "peers"),
    [("machine", "machine", "{127.0.0.1, amp-pc, 10.0.0.7}"), ("lab", "link", "{127.0.0.1, amp-pc, 10.0.0.7, office}")],
)
def test_labs_own_settings_are_kept_but_for_the_scope_and_the_stamps(lab_file, scope, searched, peers):
    lab_file.write_bytes(LAB_FILE.encode())
    config = session_config(LslSettings(scope=scope, peers=["office"]))
    assert config["lab"] == {"KnownPeers": peers, "SessionID": "Booth2"}
    assert (config["ports"]["BasePort"], config["multicast"]["ResolveScope"]) == ("17000", searched)
    assert config["tuning"]["ForceDefaultTimestamps"] == "0"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\ufeff[lab]\nSessionID = a\n", "BOM"),
        ("[lab]\nSessionID a\n", "line 2"),
        ("# Booth 2\n[lab]\nSessionID = a\n", "semicolon"),
        ("[lab]\nSessionID = a\nSessionID = b\n", "SessionID"),
        ("[lab]\nSessionID =\n", "SessionID has no value"),
        ("[multicast]\nResolveScope = Link\n", 'ResolveScope is "Link"'),
        ("[ports]\nBasePort = high\n", 'BasePort is "high"'),
    ],
)
def test_settings_that_liblsl_would_drop_are_refused_with_their_cause(lab_file, text, cause):
    lab_file.write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=r"lab\.cfg") as refusal:
        session_config(LslSettings())
    assert cause in str(refusal.value)


def test_search_at_the_shared_port_is_answered_by_a_stream_that_is_not_the_newest():
    lsl.configure(LslSettings())
    name = uuid.uuid4().hex
    outlets = [lsl.event_outlet(name, part, "int32", kind="Status", labels=["x"]) for part in ("older", "newer")]
    with closing(SearchRelay(session_config(LslSettings()))), socket.socket(type=socket.SOCK_DGRAM) as searcher:
        searcher.bind(("127.0.0.1", 0))
        searcher.settimeout(live.PATIENCE)
        query = f"LSL:shortinfo\r\nname='{name}'\r\n{searcher.getsockname()[1]} 1\r\n"
        searcher.sendto(query.encode(), ("127.0.0.1", 16571))
        answers = b"".join(searcher.recv(2**16) for _ in outlets)
    assert b":older" in answers
    assert b":newer" in answers


@pytest.mark.parametrize(
    ("record", "public"),
    [
        ({"type": "note", "text": "See sessions/sub-Quixote"}, {}),
        ({"type": "key", "key": "q", "trial": 1}, {"key": "other", "trial": 1}),
        ({"type": "key", "key": "f", "trial": 1}, {"key": "f", "trial": 1}),
        ({"type": "stimulus", "text": "owl", "columns": {"picture": "C:/Quixote/owl.png"}}, {"text": "owl"}),
        ({"type": "start", "format": 1, "amplifier": "Quixote's"}, {"format": 1}),
    ],
)
def test_marker_holds_no_free_text_own_column_or_stray_key(record, public):
    assert as_marker(record | {"time": 1, "seq": 2}, ["f"]) == {"type": record["type"], "time": 1, "seq": 2} | public


def test_announcement_reaches_this_computer_and_leaves_no_file_behind(tmp_path, monkeypatch):
    study = live.make_study(tmp_path / "study", 5)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    settings, plan = load_settings(study), read_plan(study / "plan.tsv")
    lsl.configure(settings.lsl)
    session = create_session(study, "Quixote", 1, "real", settings=settings, plan=plan, seed=1)
    announcement = Announcement(info=session.info, settings=settings, amplifier=None)
    with closing(EventLog(session.log_path, announcement, [], [])):
        (markers,) = lsl.connect_own([MARKER_STREAM], session.info.id)
        assert "Quixote" not in markers.info().as_xml()
        assert Announcement.read(markers) == announcement.model_copy(update={"folder": session.folder.resolve()})
        del markers
    assert list(tmp_path.iterdir()) == [study]
