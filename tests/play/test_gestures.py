"""Mouse, finger and keyboard in a real browser: one gesture is one decision."""

import time

import pytest

from browsing import (
    FIREFOX,
    a_turn,
    centre,
    hinted_until,
    key,
    post,
    reload,
    shown,
    start,
    to_dismissals,
)

TABLET = {"width": 820, "height": 1180}
fingers = pytest.mark.skipif(bool(FIREFOX), reason="only Chromium can be sent touches")
timed = pytest.mark.skipif(bool(FIREFOX), reason="only Chromium can be told when a press came")
every_way = pytest.mark.parametrize("how", ["mouse", "touch", "keyboard"])
QUICK = 0.15  # seconds between the halves of a double click
MEANT = 0.3  # between two decisions of a quick player


class Presser:
    """It presses at one place, at stated times, however slow the machine is."""

    def __init__(self, page, how, control):
        control.focus()
        self._screen = page.context.new_cdp_session(page)
        self._how = how
        self._place = dict(zip("xy", centre(control), strict=True))
        self._time = time.time()

    def press(self, after=0.0, clicks=1):
        """`clicks` is the system's count, which is 2 for the second half of a double click."""
        self._time += after
        enter = {"key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13}
        mouse = {**self._place, "button": "left", "clickCount": clicks}
        command, *events = {
            "mouse": (
                "Mouse",
                {"type": "mousePressed", **mouse},
                {"type": "mouseReleased", **mouse},
            ),
            "touch": (
                "Touch",
                {"type": "touchStart", "touchPoints": [self._place]},
                {"type": "touchEnd", "touchPoints": []},
            ),
            "keyboard": (
                "Key",
                {"type": "keyDown", "text": "\r", **enter},
                {"type": "keyUp", **enter},
            ),
        }[self._how]
        for event in events:
            self._screen.send(f"Input.dispatch{command}Event", event | {"timestamp": self._time})


def two_votes(page, join):
    """A table at which the person's vote is followed by another."""
    to_a_vote = hinted_until(lambda view: view["phase"] == "vote")
    table = join("republic", "impeacher", seed=0, prepare=to_a_vote)
    return table, table.turn


def is_told(page, words):
    page.locator("#toast:popover-open", has_text=words).wait_for()
    return True


@timed
@every_way
def test_a_double_press_casts_one_vote_and_says_so(page, join, how):
    table, turn = two_votes(page, join)
    presser = Presser(page, how, key(page, "oppose"))
    with a_turn(page, moves_pointer=False):
        presser.press()
    assert table.view["phase"] == "vote"
    presser.press(after=QUICK, clicks=2)
    assert is_told(page, "counted once")
    assert table.turn == turn + 1


@timed
def test_a_slow_double_click_is_one_by_the_systems_setting(page, join):
    table, turn = two_votes(page, join)
    presser = Presser(page, "mouse", key(page, "oppose"))
    with a_turn(page, moves_pointer=False):
        presser.press()
    presser.press(after=0.8, clicks=2)
    assert is_told(page, "counted once")
    assert table.turn == turn + 1


@timed
@pytest.mark.parametrize("how", ["mouse", "keyboard"])
def test_a_quick_second_vote_in_the_same_place_counts(page, join, how):
    table, turn = two_votes(page, join)
    presser = Presser(page, how, key(page, "oppose"))
    for after in 0, MEANT:
        with a_turn(page, moves_pointer=False):
            presser.press(after)
    assert table.turn == turn + 2


@pytest.mark.parametrize("width", [1280, 960, 390])
def test_no_card_moves_when_another_is_dismissed(page, join, width):
    page.set_viewport_size({"width": width, "height": 720})
    table = join("republic", "opposer", seed=2, prepare=to_dismissals)
    cards = [action - 324 for action in table.legal() if action < 378]

    def place_of(card):
        return key(page, f"dismiss-{card}").locator("..").bounding_box()

    places = {card: place_of(card) for card in cards}
    for done, card in enumerate(cards, 1):
        with a_turn(page):
            key(page, f"dismiss-{card}").dispatch_event("click")
        for other in cards[done:]:
            assert place_of(other) == places[other]


def test_a_dismissal_made_before_the_last_is_answered_counts(page, join):
    table = join("republic", "opposer", seed=2, prepare=to_dismissals)
    turn = table.turn
    held = []
    page.route("**/actions", lambda route: held.append(route), times=1)
    first, second, *_ = (action for action in table.legal() if action < 378)
    for action in first, second:
        page.mouse.move(0, 0)
        key(page, f"dismiss-{action - 324}").click()
    assert table.turn == turn
    held[0].continue_()
    page.locator(f'main[data-turn="{turn + 2}"]').wait_for()
    assert table.actions[-2:] == [first, second]


def test_a_vote_that_is_changed_too_late_is_not_cast_on_the_next_motion(page, join):
    table, turn = two_votes(page, join)
    held = []
    page.route("**/actions", lambda route: held.append(route), times=1)
    key(page, "oppose").click()
    key(page, "support").click()
    held[0].continue_()
    assert is_told(page, "was not played")
    shown(page)
    assert (table.turn, table.view["phase"]) == (turn + 1, "vote")


def test_a_double_click_on_undo_undoes_twice(page, join):
    table = join("junqi", "greedy", preset="classic")
    first = table.setup
    for _ in range(2):
        with a_turn(page):
            key(page, "mixed").click()
    key(page, "undo").dblclick()
    page.locator('main[data-turn="4"]').wait_for()
    assert table.setup == first


@timed
def test_enter_twice_on_a_card_only_picks_it_up(page, join):
    table = join("republic", "greedy")
    card = page.locator(".hand button").first
    presser = Presser(page, "keyboard", card)
    presser.press()
    presser.press(after=QUICK)
    assert is_told(page, "counted once")
    assert (table.turn, card.get_attribute("aria-pressed")) == (0, "true")


@pytest.mark.skipif(bool(FIREFOX), reason="animation is off in Firefox's profile")
def test_the_press_that_skips_the_animation_presses_nothing(page, join):
    table = join("republic", "greedy", seed=2)
    page.emulate_media(reduced_motion="no-preference")
    page.evaluate(  # Only a skip ends a pause, and only a release ends a press.
        "() => { const set = setTimeout; setTimeout = (f, ms) => (ms > 500 ? 0 : set(f, ms)); }"
    )
    page.locator(".hand button").first.click()
    page.locator(".offer").first.click()
    page.get_by_text("The others are playing").wait_for()
    page.mouse.move(*centre(page.locator(".hand .card").first))
    page.mouse.down()
    page.wait_for_timeout(200)
    assert page.locator(".hand button").count() == 0
    page.mouse.up()
    shown(page)
    assert (page.locator(".offer").count(), table.turn) == (0, 1)


@pytest.mark.skipif(bool(FIREFOX), reason="animation is off in Firefox's profile")
def test_the_enter_that_skips_the_last_pause_casts_no_vote(page, join):
    table, turn = two_votes(page, join)
    page.emulate_media(reduced_motion="no-preference")
    page.evaluate(  # Each pause lasts until the test or a skip ends it.
        """() => {
            const set = setTimeout;
            setTimeout = (then, ms) => (ms === 700 ? void (window.endPause = then) : set(then, ms));
        }"""
    )
    with page.expect_response("**/play-on") as coming:
        key(page, "oppose").click()
    # The next move is asked for as each pause begins.
    while coming.value.json()["thinking"]:
        with page.expect_response("**/play-on") as coming:
            page.evaluate("endPause()")
    page.keyboard.press("Enter")
    shown(page)
    assert (table.turn, table.view["phase"]) == (turn + 1, "vote")


def test_a_double_click_that_swaps_two_pieces_picks_up_neither(page, join):
    table = join("junqi", "greedy")
    post(page, 90).click()
    with a_turn(page):
        post(page, 94).dblclick()
    assert (table.turn, page.locator(".picked").count()) == (1, 0)


def test_a_game_opens_at_its_top_however_far_the_lobby_was_scrolled(page, serve):
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(serve("junqi", ["greedy"], seed=0)[1])
    start(page, idle_result="draw")
    assert page.evaluate("scrollY") == 0


def test_a_click_that_cannot_be_played_says_why(page, join):
    table = join("republic", "opposer", seed=2)
    page.locator(".office").first.click()
    assert is_told(page, "Pick a card")
    page.locator(".hand button").first.click()
    page.locator(".office").first.click()
    assert is_told(page, "fewer cards than the one below")
    to_dismissals(table)
    reload(page)
    page.locator(".court .new").click()
    assert is_told(page, "just appointed stays")


@pytest.mark.parametrize("typed", ["0", "", "1.5"])
def test_a_bad_value_among_the_folded_options_is_shown(page, serve, typed):
    _, address = serve("junqi", ["greedy"], seed=0)
    page.goto(address)
    page.locator("summary").click()
    key(page, "idle_limit").fill(typed)
    page.locator("summary").click()
    page.locator("#problem", has_text="Idle limit must be a whole number").wait_for()
    key(page, "start").click()
    assert page.evaluate("document.activeElement.dataset.key") == "idle_limit"
    on_top = "([x, y]) => document.elementFromPoint(x, y).dataset.key"
    assert page.evaluate(on_top, centre(key(page, "idle_limit"))) == "idle_limit"
    key(page, "idle_limit").fill("5")
    key(page, "start").click()
    shown(page)


def test_a_junqi_piece_that_is_dragged_nowhere_is_put_down(page, join):
    table = join("junqi", "greedy", preset="classic", deployment="random")
    x, y = centre(post(page, next(iter(table.moves()))))
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x, y - 40, steps=3)
    assert page.locator(".picked").count() == 1
    page.mouse.move(x, y, steps=3)
    page.mouse.up()
    assert (page.locator(".picked").count(), table.turn) == (0, 0)


def swipe(page, *strokes):
    """A finger for each pair of places."""
    screen = page.context.new_cdp_session(page)
    steps = 8
    for step in range(steps + 1):
        points = [
            {"id": at, "x": x + (to_x - x) * step / steps, "y": y + (to_y - y) * step / steps}
            for at, ((x, y), (to_x, to_y)) in enumerate(strokes)
        ]
        kind = "touchMove" if step else "touchStart"
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


@fingers
def test_a_finger_drags_a_junqi_piece_in_the_set_up_and_in_battle(page, join):
    page.set_viewport_size(TABLET)
    table = join("junqi", "greedy")
    front = table.setup.rows[0]
    with a_turn(page):
        swipe(page, (centre(post(page, 90)), centre(post(page, 93))))
    assert (table.setup.rows[0][0], table.setup.rows[0][3]) == (front[3], front[0])
    with a_turn(page):
        key(page, "begin").tap()
    played = len(table.actions)
    (source, (target, *_)) = next(iter(table.moves().items()))
    with a_turn(page):
        swipe(page, (centre(post(page, source)), centre(post(page, target))))
    assert table.actions[played : played + 2] == [source, target]
    while table.view["choice"]:
        with a_turn(page):
            page.locator(".candidate, #prompt button").first.tap()
    post(page, 0).tap()
    key(page, "guess-mine").tap()
    page.locator('[data-post="0"] .guessed').wait_for()


@fingers
def test_two_fingers_zoom_the_junqi_board_and_move_no_piece(page, join):
    page.set_viewport_size(TABLET)
    table = join("junqi", "greedy", preset="double")
    own = post(page, 192)
    other = post(page, 197)
    width = own.bounding_box()["width"]
    (x, y) = centre(own)
    (far, _) = centre(other)
    swipe(page, ((x, y), (2 * x - far, y)), ((far, y), (2 * far - x, y)))
    page.wait_for_function(
        "+document.querySelector('.board').style.getPropertyValue('--zoom') > 2.9"
    )
    assert own.bounding_box()["width"] == pytest.approx(3 * width, rel=0.02)
    assert centre(own)[0] == pytest.approx(2 * x - far, abs=width)
    assert (table.turn, page.evaluate("visualViewport.scale")) == (0, 1)
    x, y = centre(post(page, 135))
    swipe(page, ((x, y), (x - 200, y)))
    page.wait_for_function(
        f"document.querySelector('[data-post=\"135\"]').getBoundingClientRect().right < {x - 100}"
    )


def test_junqis_widest_board_zooms_and_pans_with_a_mouse(page, join):
    page.set_viewport_size(TABLET)
    join("junqi", "greedy", preset="double", deployment="random")
    assert page.evaluate("document.documentElement.scrollWidth") <= TABLET["width"]
    width = post(page, 165).bounding_box()["width"]
    for _ in range(3):
        key(page, "zoomIn").click()
    assert post(page, 165).bounding_box()["width"] > 3 * width
    x, y = centre(post(page, 165))
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 200, y, steps=4)
    page.mouse.up()
    assert centre(post(page, 165))[0] == pytest.approx(x - 200, abs=3)
    assert not page.locator("dialog").is_visible()
