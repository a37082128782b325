"""What Junqi's players expect of a client, in a real browser."""

import pytest

from browsing import a_turn, centre, follow_hint, key, post, reload, start
from hiddenranks._play.named_setups import NamedSetups
from hiddenranks.envs import InputError
from hiddenranks.envs.junqi_v0 import Setup
from junqi_board import duel
from setups import jql

# It notes each sound and each announcement, and keeps the announcements up.
LISTEN = """() => {
    window.heard = [];
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (...given) {
        heard.push(this.frequency.value);
        start.apply(this, given);
    };
    const set = setTimeout;
    window.setTimeout = (then, ms) => (ms > 2000 ? 0 : set(then, ms));
}"""


def at_position(board):
    def prepare(table):
        table._env = board.env
        table.view = board.env.view("player_0")

    return prepare


def attack(page, join, attacker, defender, others=None):
    """Red's piece on a6 attacks a7. Blue does not get to reply."""
    board = duel(attacker, defender, others or {})
    table = join("junqi", "greedy", deployment="random", prepare=at_position(board))
    page.evaluate(LISTEN)
    page.route("**/play-on", lambda route: None)
    post(page, 90).click()
    post(page, 75).click()
    page.locator(".callout").wait_for()
    return table


@pytest.mark.parametrize(
    ("defender", "words", "tune"),
    [
        ("rock captain", "You won", [523, 784]),
        ("rock general", "You lost", [311, 208]),
        ("rock major", "Both died", [147, 147]),
    ],
)
def test_a_fight_is_announced_at_its_post_with_its_sound(page, join, defender, words, tune):
    attack(page, join, "rock major", defender)
    callout = page.locator(".callout")
    said, place = callout.bounding_box(), post(page, 75).bounding_box()
    assert (callout.inner_text(), page.evaluate("heard")) == (words, tune)
    assert said["x"] <= centre(post(page, 75))[0] <= said["x"] + said["width"]
    assert said["y"] + said["height"] == pytest.approx(place["y"], abs=2)


def test_j19_the_page_is_the_same_whether_or_not_the_opponent_had_a_choice(page, join):
    """Blue's winner promotes a junior of its own arm, and has none in the other game."""
    told = []
    decisions = []
    requests = []
    page.on("request", lambda each: each.method == "POST" and requests.append(each.post_data))
    for arm in "paper", "scissors":
        others = {(0, 8): f"blue {arm} major", (0, 4): None}
        table = attack(page, join, "rock major", "paper general", others)
        told.append((page.locator("main").inner_html(), page.evaluate("heard"), requests.copy()))
        decisions.append(len(table.actions))
        requests.clear()
    assert told[0] == told[1]
    assert decisions[0] == decisions[1] + 1


def test_the_sound_stays_off_once_it_is_turned_off(page, join):
    table = join("junqi", "greedy", preset="classic", deployment="random")
    key(page, "sound").click()
    reload(page)
    page.evaluate(LISTEN)
    while not table.view["losses"]:
        follow_hint(page)
    assert (page.locator(".callout").count() > 0, page.evaluate("heard")) == (True, [])
    assert key(page, "sound").get_attribute("aria-pressed") == "false"


def marked(page, place, selector=".guessed"):
    page.locator(f'[data-post="{place}"] {selector}').wait_for()


def test_one_key_or_one_stroke_marks_a_piece(page, join):
    table = join("junqi", "greedy", deployment="random")
    post(page, 75).hover()
    page.keyboard.press("8")
    marked(page, 75)
    page.keyboard.press("p")
    marked(page, 75, ".paper")

    post(page, 76).hover()
    page.mouse.down(button="right")
    page.mouse.move(*centre(key(page, "guess-bomb")))
    page.mouse.up(button="right")
    marked(page, 76)
    assert table.guesses == {75: {"arm": "paper", "kind": "marshal"}, 76: {"kind": "bomb"}}
    assert not page.locator("dialog").is_visible()

    for name in "ArrowUp", "x":  # From the middle of the person's front row.
        page.locator("[data-post][tabindex='0']").focus()
        page.keyboard.press(name)
    marked(page, 82)
    assert table.guesses[82] == {"kind": "mine"}


def test_a_guessed_arm_goes_when_the_arm_is_shown_and_the_rest_can_be_cleared(page, join):
    board = duel("rock major", "paper general", {})
    table = join("junqi", "greedy", deployment="random", prepare=at_position(board))
    table.guess(75, {"arm": "scissors", "kind": "mine"})
    table.act([90, 75])
    (place,) = table.guesses
    assert table.guesses[place] == {"kind": "mine"}
    reload(page)
    post(page, place).click()
    key(page, "clear").click()
    page.locator(".guessed").wait_for(state="detached")
    assert table.guesses == {}


def test_changes_of_the_set_up_are_undone_and_redone(page, join):
    table = join("junqi", "greedy")
    versions = [table.setup]
    assert key(page, "undo").is_disabled()
    with a_turn(page):
        post(page, 90).click()
        post(page, 94).click()
    versions.append(table.setup)
    with a_turn(page):
        key(page, "sectors").click()
    versions.append(table.setup)
    assert len(set(versions)) == 3
    reload(page)
    for keys, version in ("Control+z", 1), ("Control+z", 0), ("Control+y", 1):
        with a_turn(page):
            page.keyboard.press(keys)
        assert table.setup == versions[version]
    with a_turn(page):
        key(page, "redo").click()
    assert (table.setup, key(page, "redo").is_disabled()) == (versions[2], True)
    with a_turn(page):
        key(page, "undo").click()
    with a_turn(page):
        key(page, "begin").click()
    assert Setup.from_view(table.record_so_far().env(0).view("player_0")) == versions[1]


def test_a_set_up_is_saved_under_a_name_and_offered_at_the_next_game(page, serve, tmp_path):
    def sit(seed, **choices):
        store, address = serve("junqi", ["greedy"], seed=seed, setups=tmp_path)
        page.goto(address)
        start(page, **choices)
        return store.table(page.url.split("/")[-1])

    def save_as(name):
        key(page, "save-as").click()
        key(page, "name").fill(name)
        key(page, "save").click()

    saved = sit(0).setup
    save_as("左翼 raid")
    key(page, "named-左翼 raid").wait_for()
    sit(1, preset="classic")
    assert page.locator("#named").count() == 0

    table = sit(2, seat=1)
    other = table.setup
    with a_turn(page):
        key(page, "named-左翼 raid").click()
    assert table.setup == saved != other
    with a_turn(page):
        key(page, "undo").click()
    save_as("左翼 RAID")
    key(page, "cancel").filter(has_not=page.locator("form")).wait_for()
    assert Setup.load(tmp_path / "左翼 raid.txt") == saved
    key(page, "confirm").click()
    page.locator("#toast", has_text="Saved as").wait_for()
    assert Setup.load(tmp_path / "左翼 raid.txt") == other

    key(page, "save-as").click()
    key(page, "delete-左翼 raid").click()
    key(page, "confirm").click()
    page.locator("#named").wait_for(state="detached")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["", " ", "../up", "a/b", "a\\b", ".", "<b>", "x" * 41])
def test_a_set_ups_name_is_never_a_path(tmp_path, name):
    with pytest.raises(InputError, match="a set-up's name is 1 to 40"):
        NamedSetups(tmp_path / "kept").save(name, Setup.from_jql([jql()]), replace=False)
    assert list(tmp_path.iterdir()) == []


def test_a_set_up_for_another_board_is_never_replaced(tmp_path):
    narrow, wide = (Setup.from_jql([jql()] * sectors) for sectors in (1, 3))
    NamedSetups(tmp_path).save("mine", narrow, replace=False)
    with pytest.raises(InputError, match="for another board"):
        NamedSetups(tmp_path).save("mine", wide, replace=True)
    assert NamedSetups(tmp_path).load("mine") == narrow


def test_a_damaged_set_up_is_named_and_the_others_are_still_offered(tmp_path, capsys):
    setup = Setup.from_jql([jql()])
    (tmp_path / "Mine.TXT").write_text("\ufeff" + setup.to_text().lower(), newline="\r\n")
    (tmp_path / "broken.txt").write_text("R1")
    assert NamedSetups(tmp_path).names(like=setup) == ["Mine"]
    assert NamedSetups(tmp_path).load("mine") == setup
    assert "broken.txt" in capsys.readouterr().err
