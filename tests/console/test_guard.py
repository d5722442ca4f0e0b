"""Who may use a console, and which files it gives out."""

import re
import sys

import psutil
import pytest

from n400lab.console.app import ROUTES
from tests.console.serving import serving
from tests.experiment import live
from tests.support import WINE

SECRET = "not for the browser"
REQUESTS = [
    (method, re.sub(r"{.*?}", "1", path.replace("{mode}", "real").replace("{kind}", "pilot")))
    for method, path, _ in ROUTES
] + [("PUT", "/uploads/12345678/a.bdf"), ("POST", "/close")]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = live.make_study(tmp_path_factory.mktemp("guard"))
    for name in ("secret.txt", "results-old/secret.txt", "results/.cache/secret.txt"):
        (study / name).parent.mkdir(parents=True, exist_ok=True)
        (study / name).write_text(SECRET)
    (study / "results" / "a b.html").write_text("<p>a result")
    return study


@pytest.fixture(scope="module")
def client(study):
    with serving(study) as client:
        yield client


@pytest.mark.skipif(bool(WINE), reason="Wine does not list listening sockets")
def test_it_listens_on_the_loopback_address_alone(client):
    own = [one.laddr for one in psutil.Process().net_connections() if one.status == psutil.CONN_LISTEN]
    assert [ip for ip, port in own if port == client.port] == ["127.0.0.1"]


def test_every_address_needs_the_token_this_host_and_this_origin(client, study):
    before = sorted(study.rglob("*"))
    strangers = [
        {"Cookie": ""},
        {"Cookie": client.cookie[:-1]},
        {"Cookie": client.cookie + "é"},
        {"Host": f"example.invalid:{client.port}"},
        {"Host": f"127.0.0.1.example.invalid:{client.port}"},
        {"Origin": "http://example.invalid"},
        {"Origin": f"http://127.0.0.1:{client.port + 1}"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ]
    for method, path in REQUESTS:
        for headers in strangers:
            answer = client.ask(method, f"{path}?token=", **headers)
            assert (answer.status, answer.headers["Set-Cookie"]) == (403, None), (path, headers)
    assert sorted(study.rglob("*")) == before


def test_the_printed_address_sets_a_cookie_that_scripts_and_other_sites_cannot_use(client):
    answer = client.ask("GET", f"/?{client.query}", Cookie="")
    assert answer.status == 200
    assert {"HttpOnly", "SameSite=Strict"} <= {*answer.headers["Set-Cookie"].split("; ")}
    assert client.ask("GET", "/", Origin=f"http://127.0.0.1:{client.port}").status == 200
    assert client.ask("GET", f"/?{client.query}", Host="example.invalid").status == 403


def test_another_consoles_token_is_refused(client, study):
    with serving(study) as other:
        assert client.ask("GET", f"/?{other.query}", Cookie=other.cookie).status == 403


def test_it_serves_the_results_with_no_right_to_run_scripts_and_no_other_file(client, study):
    answer = client.get("/results/a%20b.html")
    assert answer.text == "<p>a result"
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    assert "script-src" not in answer.headers["Content-Security-Policy"]
    assert 'href="/results/a%20b.html"' in client.get("/").text

    paths = ["../secret.txt", "%2e%2e/secret.txt", "..%2fsecret.txt", "..%5csecret.txt", "../results-old/secret.txt"]
    paths += [".cache/secret.txt", f"/{(study / 'secret.txt').as_posix()}", "%00", "", "x" * 5000]
    if sys.platform != "win32":
        (study / "results" / "link.txt").symlink_to(study / "secret.txt")
        (study / "results" / "up").symlink_to(study)
        paths += ["link.txt", "up/secret.txt"]
    for path in [*(f"/results/{path}" for path in paths), "/secret.txt", "/config.yaml"]:
        answer = client.get(path)
        assert (answer.status, SECRET in answer.text) == (404, False), path


def test_an_upload_cannot_choose_its_place(client, study):
    before = sorted(study.rglob("*"))
    for path in ("12345678/..%5cconfig.yaml", "12345678/..%2fconfig.yaml", "12345678/..", "../a.bdf", "12345678/C:a"):
        assert client.ask("PUT", f"/uploads/{path}", b"x").status in (400, 404), path
    assert sorted(study.rglob("*")) == before
