"""A real server on 127.0.0.1, a real browser, and a person who clicks."""

import contextlib
import os
import shutil
import socket
import threading

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
FIREFOX = os.environ.get("FIREFOX")
PATIENCE_MS = 120_000  # The first move may compile.


def launch(playwright):
    if not FIREFOX:
        return playwright.chromium.launch(executable_path=chromium(), args=QUIET)
    return playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=shutil.which(FIREFOX),
        firefox_user_prefs={"ui.prefersReducedMotion": 1, "network.dns.disabled": True},
    )


def chromium():
    names = os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"
    return next(filter(None, map(shutil.which, names)), None)


@contextlib.contextmanager
def serving(source, port=0):
    import uvicorn

    from hiddenranks._play.web.app import make_app

    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        server = uvicorn.Server(
            uvicorn.Config(make_app(source, port), log_level="error", lifespan="off")
        )
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.should_exit = True
            thread.join()


def key(page, name):
    return page.locator(f'[data-key="{name}"]')


def post(page, number):
    return page.locator(f'[data-post="{number}"]')


def _wait_for(page, selector):
    """Return as soon as it is on the page. Playwright's own wait may look only twice a second."""
    page.evaluate(
        """([selector, patience]) => new Promise((found, failed) => {
            const look = () => document.querySelector(selector) && (watch.disconnect(), found());
            const watch = new MutationObserver(look);
            watch.observe(document, { subtree: true, childList: true, attributes: true });
            AbortSignal.timeout(patience).onabort = () => failed(new Error(`no ${selector}`));
            look();
        })""",
        [selector, PATIENCE_MS],
    )


@contextlib.contextmanager
def a_turn(page, moves_pointer=True):
    """Wait until what is done inside has been played and shown."""
    turn = int(page.locator("main").get_attribute("data-turn"))
    if moves_pointer:  # Or a quick click in the same place would be half of a double click.
        page.mouse.move(0, 0)
    yield
    _wait_for(page, f'main[data-turn="{turn + 1}"][aria-busy="false"]')


def start(page, **choices):
    if choices:
        page.locator("summary").click()
    for name, value in choices.items():
        field = key(page, name.replace("opponent_", "opponent-"))
        if isinstance(value, bool):
            field.set_checked(value)
        elif name in ("idle_limit", "cards", "chips") or name.startswith("pay-"):
            field.fill(str(value))
        else:
            field.select_option(str(value))
    key(page, "start").click()
    shown(page)


def shown(page):
    _wait_for(page, 'main.table[aria-busy="false"]')


def reload(page):
    page.reload()
    shown(page)


def back(page):
    """In Firefox, Playwright's `go_back` waits for a load, which a change of `#` never brings."""
    page.evaluate(
        "new Promise((done) => (addEventListener('hashchange', () => done()), history.back()))"
    )


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def to_dismissals(table):
    """Play on until several cards may be dismissed."""
    while not (table.view["phase"] == "dismiss" and sum(x < 378 for x in table.legal()) > 2):
        table.act(table.legal()[-1:])


def to_impeachment(table):
    """Make the court contradict itself at the next chance, and repair it."""
    while 379 not in table.legal():
        aids = table.presenter.aids(table.game, table.view, table.legal())
        if "fines" in aids:
            table.act([max(aids["fines"], key=aids["fines"].get)])
        else:
            table.act([324 + aids["repair"][0]] if aids else table.legal()[-1:])


def hinted_until(reached):
    """A function that plays a table's hints until `reached(view)`."""

    def play(table):
        while not reached(table.view):
            table.act(table.hint()["choices"][0]["actions"])

    return play


def follow_hint(page):
    key(page, "hint").click()
    with a_turn(page):
        key(page, "hint-0").click()


def is_over(page):
    return page.locator("#result").is_visible()
