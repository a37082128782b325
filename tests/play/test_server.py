import base64
import json

import pytest

from browsing import serving
from hiddenranks._play.session_store import MOST_TABLES, SessionStore
from hiddenranks.envs.registry import make_game
from setups import jql

httpx = pytest.importorskip("httpx")
pytest.importorskip("fastapi")
NEW = {"opponents": ["greedy"] * 3}


@pytest.fixture
def client(request):
    game = "junqi" if "junqi" in request.node.name else "republic"
    with (
        serving(SessionStore(make_game(game), ["greedy"], seat=0, seed=0)) as address,
        httpx.Client(base_url=f"{address}/api/", trust_env=False) as opened,
    ):
        yield opened


def begin(client, body=NEW):
    state = client.post("games", json=body).json()
    return f"games/{state['id']}", state


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.invalid"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(client, headers):
    assert client.get("lobby", headers=headers).status_code == 403
    assert client.post("games", json=NEW, headers=headers).status_code == 403
    own = {"Origin": str(client.base_url).removesuffix("/api/")}
    assert client.post("games", json=NEW, headers=own).status_code == 200


def test_the_page_names_no_path_or_module(client, trained):
    for name in ("heuristic", "own_agents:Seeded", str(trained("republic"))):
        reply = client.post("games", json={"opponents": [name] * 3})
        assert (reply.status_code, reply.json()["error"][:16]) == (400, "unknown opponent")
    assert client.get(f"{client.base_url}"[:-4] + "static/..%2Fapp.py").status_code == 404


def test_requests_and_games_are_capped(client):
    kind = {"Content-Type": "application/json"}
    assert client.post("games", content=b" " * 140_000, headers=kind).status_code == 413
    assert client.post("games", content=iter([b" " * 70_000] * 2), headers=kind).status_code == 413
    assert client.post("games", content=json.dumps(NEW)).status_code == 415
    paths = [begin(client)[0] for _ in range(MOST_TABLES)]
    assert client.post("games", json=NEW).status_code == 429
    client.post(f"{paths[5]}/resign", json={"turn": 0})
    assert client.post("games", json=NEW).status_code == 200
    assert [client.get(paths[at]).status_code for at in (0, 5)] == [200, 404]


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ({"turn": 7, "actions": [0]}, 409, "has moved on"),
        ({"turn": 0, "actions": [383]}, 400, "the decision now is to appoint"),
        ({"turn": 0, "actions": [10**30]}, 400, "actions run from 0 to 383"),
        ({"turn": 0, "actions": ["a"]}, 400, "actions[0] must be"),
        ({"turn": 0}, 400, "actions is missing"),
        ([], 400, "must be a table"),
    ],
)
def test_a_stale_or_illegal_click_changes_nothing(client, body, status, message):
    path, _ = begin(client)
    before = client.get(path).json()
    reply = client.post(f"{path}/actions", json=body)
    assert reply.status_code == status
    assert message in reply.json()["error"]
    assert client.get(path).json() == before


def test_the_reply_to_a_move_waits_for_the_beat(client, monkeypatch):
    path, state = begin(client)
    clock = iter([10.0, 10.05])
    waits = []
    monkeypatch.setattr("hiddenranks._play.web.turns.monotonic", lambda: next(clock))
    monkeypatch.setattr("hiddenranks._play.web.turns.sleep", waits.append)
    client.post(f"{path}/actions", json={"turn": 0, "actions": state["legal"][:1]})
    assert waits == [pytest.approx(0.03)]


def test_the_record_and_the_review_wait_for_the_end(client):
    path, state = begin(client)
    asks = [
        f"records/{state['id']}",
        *(f"reviews/{state['id']}/{who}" for who in ("referee", "1/0")),
    ]
    assert [client.get(each).status_code for each in asks] == [400] * 3
    client.post(f"{path}/resign", json={"turn": 0})
    assert [client.get(each).status_code for each in asks] == [200] * 3


def test_a_junqi_setup_is_swapped_loaded_and_saved(client):
    path, _ = begin(
        client, {"rules": {"deployment": "players"}, "seat": 1, "opponents": ["greedy"]}
    )
    files = [base64.b64encode(jql()).decode()]
    client.post(
        f"{path}/load", json={"turn": 0, "files": files, "arms": ["paper", "rock", "scissors"]}
    )
    refused = client.post(f"{path}/swap", json={"turn": 1, "posts": [13, 89]}).json()["error"]
    assert refused == "the paper flag on row 1, column 1 must stand in a headquarters (J4)"
    client.post(f"{path}/swap", json={"turn": 1, "posts": [89, 85]})
    saved = client.get(f"{path}/setup/1")
    assert (saved.content, "1-paper.jql" in saved.headers["Content-Disposition"]) == (
        jql((0, 4)),
        True,
    )
    as_path = [base64.b64encode(b"README.md").decode()]
    assert "is no piece" in client.post(f"{path}/load", json={"turn": 2, "files": as_path}).text
    assert client.post(f"{path}/begin", json={"turn": 2}).json()["view"]["moves"] == 1
    assert "has begun" in client.post(f"{path}/swap", json={"turn": 3, "posts": [89, 85]}).text
