// The page's copy of a game in progress. The server holds all of it, so in doubt we ask again.
import * as api from "./api.js";
import { prefersCalm } from "./dom.js";
import { released } from "./gestures.js";
import { report, toast } from "./notices.js";
import { t } from "./words.js";

const GLANCE_MS = 250;

export class Session {
  answer = []; // the log's lines on the person's latest decision
  problem = null; // why the game cannot go on until the person tries again
  closed = false;

  #requests = []; // the one under way, and those that the person has made meanwhile
  #pause = null; // It ends once the latest move has been on the screen for long enough.
  #endPause = null;
  #pauseEnded = -Infinity;
  #isSkipping = false;
  #listener;

  // `listener` has the `pace` of the moves in ms, and is told when to `redraw` and `showEnd`.
  constructor(id, state, listener) {
    this.path = `games/${id}`;
    this.state = state;
    this.log = state.log;
    this.#listener = listener;
  }

  get busy() {
    return this.#requests.length > 0;
  }

  get isAsked() {
    return !this.state.thinking && !this.state.end && !this.problem;
  }

  act(actions) {
    const isRepeat = this.#requests.some(({ body }) => `${body.actions}` === `${actions}`);
    if (isRepeat) toast(t("doubled"));
    else this.request("actions", { actions, stepwise: true });
  }

  // Ask for a change of the game. Requests go one at a time, in order.
  request(what, body = {}) {
    this.#requests.push({ what, body });
    if (this.#requests.length === 1) this.#work();
  }

  // Catch up with the server, and have any opponents move.
  resume() {
    this.request("play-on");
  }

  // Show the opponents' moves without pauses. False if there was none to cut short.
  skip() {
    this.#isSkipping = true;
    const wasPausing = this.#endPause !== null;
    this.#endPause?.();
    return wasPausing;
  }

  // Whether the question has only just taken the place of an animation, which a key may be meant
  // to skip.
  get hasJustAsked() {
    return performance.now() - this.#pauseEnded < GLANCE_MS;
  }

  async #work() {
    this.#listener.setBusy();
    while (this.busy) {
      const isSameTurn = await this.#carryOut(this.#requests[0]);
      this.#requests.shift();
      if (this.busy && !isSameTurn) {
        this.#requests = [];
        toast(t("tooEarly"));
      }
    }
    if (this.closed) return;
    await released();
    this.#listener.redraw();
    if (this.state.end) this.#listener.showEnd();
  }

  // True if the person is still in the turn in which they made the request.
  async #carryOut({ what, body }) {
    this.problem = null;
    this.#isSkipping = false;
    try {
      const wasAccepted = await this.#send(what, body);
      const isSameTurn = wasAccepted && this.isAsked;
      // One move at a time, so that each shows while the next is thought out.
      while (this.state.thinking && !this.closed) await this.#send("play-on");
      await this.#pause;
      return isSameTurn;
    } catch (error) {
      this.problem = error.message;
      return false;
    }
  }

  // False if the server refused it. The page may have been behind, so it then catches up.
  async #send(what, body = {}) {
    const isOwn = what !== "play-on";
    let reply;
    let wasAccepted = true;
    try {
      reply = await api.post(`${this.path}/${what}`, { turn: this.state.turn, ...body });
    } catch (error) {
      const isStale = error.status === api.STALE;
      if (!isStale && !(isOwn && error.status === api.REFUSED)) throw error;
      const hadArrived = isStale && error.wasResent;
      if (isOwn && !hadArrived) report(error);
      reply = await api.get(this.path);
      wasAccepted = false;
    }
    const lines = reply.frames.flatMap((frame) => frame.lines);
    const log = reply.log ?? [...this.log, ...lines].slice(0, reply.logged);
    const hasMissedLines = log.length < reply.logged;
    if (hasMissedLines) reply = await api.get(this.path);

    await this.#pause;
    await released();
    if (reply.saved === false && this.state.saved !== false) toast(t("notSaved"));
    if (isOwn && what !== "guess") this.answer = what === "actions" ? lines : [];
    this.state = reply;
    this.log = reply.log ?? log;
    this.#listener.redraw();
    if (lines.length && !this.isAsked) this.#startPause();
    return wasAccepted;
  }

  #startPause() {
    if (this.#isSkipping || this.closed || prefersCalm()) return;
    this.#pause = new Promise((done) => {
      const timer = setTimeout(() => this.#endPause(), this.#listener.pace);
      this.#endPause = () => {
        clearTimeout(timer);
        this.#endPause = null;
        this.#pauseEnded = performance.now();
        done();
      };
    });
  }
}
