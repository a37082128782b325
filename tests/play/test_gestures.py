"""Mouse, finger and keyboard in a real browser: one gesture is one decision."""

import contextlib

import pytest

from browsing import FIREFOX, a_turn, centre, hinted_until, key, post, shown, to_dismissals

TABLET = {"width": 820, "height": 1180}
fingers = pytest.mark.skipif(bool(FIREFOX), reason="only Chromium can be sent touches")
every_way = pytest.mark.parametrize(
    "how", ["mouse", pytest.param("touch", marks=fingers), "keyboard"]
)


def twice(page, how, control, between):
    """Says whether the second press, which comes after the first has been answered, was a click."""
    control.focus()
    x, y = centre(control)
    press = {
        "mouse": lambda: page.mouse.click(x, y),
        "touch": lambda: page.touchscreen.tap(x, y),
        "keyboard": lambda: page.keyboard.press("Enter"),
    }[how]
    page.evaluate("() => void (performance.now = () => 1)")  # On any machine, no time passes.
    with between:
        press()
    page.evaluate("addEventListener('click', () => (window.pressed = true), true)")
    press()
    return bool(page.evaluate("window.pressed")), press


@every_way
def test_a_double_gesture_dismisses_one_card_and_a_later_one_counts(page, join, how):
    table = join("republic", "opposer", seed=2, prepare=to_dismissals)
    turn = table.turn
    clicked, press = twice(page, how, page.locator(".court button.card").first, a_turn(page))
    assert (clicked, table.turn) == (False, turn + 1)
    page.evaluate("() => void (performance.now = () => 5000)")
    press()
    assert page.evaluate("window.pressed")


@every_way
def test_a_double_gesture_casts_one_vote(page, join, how):
    to_a_vote = hinted_until(lambda view: view["phase"] == "vote")
    table = join("republic", "impeacher", seed=1, prepare=to_a_vote)
    turn = table.turn
    assert not twice(page, how, key(page, "oppose"), a_turn(page))[0]
    assert table.turn == turn + 1


@every_way
def test_a_double_gesture_answers_one_junqi_choice(page, join, how):
    to_a_promotion = hinted_until(lambda view: (view["choice"] or {}).get("phase") == "promote")
    table = join("junqi", "greedy", preset="double", deployment="random", prepare=to_a_promotion)
    turn = table.turn
    assert not twice(page, how, page.locator(".candidate").first, a_turn(page))[0]
    assert table.turn == turn + 1


@every_way
def test_closing_a_box_twice_presses_nothing_behind_it(page, join, how):
    join("republic", "greedy")
    key(page, "resign").click()
    page.mouse.move(0, 0)
    assert not twice(page, how, key(page, "cancel"), contextlib.nullcontext())[0]


def test_enter_twice_on_a_card_only_picks_it_up(page, join):
    table = join("republic", "greedy")
    card = page.locator(".hand button").first
    assert not twice(page, "keyboard", card, contextlib.nullcontext())[0]
    assert (table.turn, card.get_attribute("aria-pressed")) == (0, "true")


@every_way
def test_a_junqi_button_that_decides_nothing_may_be_pressed_quickly(page, join, how):
    join("junqi", "greedy", preset="classic")
    assert twice(page, how, key(page, "zoomIn"), contextlib.nullcontext())[0]


@pytest.mark.skipif(bool(FIREFOX), reason="animation is off in Firefox's profile")
@pytest.mark.parametrize("how", ["mouse", "touch"])
def test_skipping_the_animation_by_a_double_gesture_presses_nothing(page, join, how):
    table = join("republic", "greedy", seed=2)
    page.emulate_media(reduced_motion="no-preference")
    page.evaluate("() => void (window.setTimeout = () => 0)")  # Only a skip ends a pause.
    card = page.locator(".hand button").first
    card.click()
    page.locator(".offer").first.click()
    page.get_by_text("The others are playing").wait_for()
    (x, y) = centre(page.locator(".hand .card").first)
    screen = page.context.new_cdp_session(page)
    page.evaluate("addEventListener('click', () => (window.pressed = true), true)")
    page.evaluate("() => void (performance.now = () => 1e9)")
    for _ in range(2):
        if how == "mouse":
            page.mouse.move(x, y)
            page.mouse.down()
            shown(page)
            page.mouse.up()
        else:
            touch = {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]}
            screen.send("Input.dispatchTouchEvent", touch)
            shown(page)
            screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert (page.evaluate("window.pressed"), table.turn) == (None, 1)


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
