// Announcing a fight, in words at its post and with a sound.
//
// Both follow from the move alone, which each side sees. They tell nothing of any choice that a
// side had after it (J19).
import { button, clamp, h, remembered } from "./dom.js";
import { SIDES } from "./pieces.js";
import { t } from "./words.js";

const SHOWN_MS = 2500;
const NOTE_SECONDS = 0.12;
const VOLUME = 0.15;
const TUNES = { good: [523, 784], bad: [311, 208], even: [147, 147] }; // Hz

let isMuted = remembered.get("sound") === "off";
let audio = null;

// For the viewer, who without a seat takes the attacker's part.
function outcomeOf({ side, fight }, seat) {
  if (fight === "both") return { tone: "even", text: t("bothDied") };
  const defender = SIDES.find((each) => each !== side);
  const winner = fight === "won" ? side : defender;
  const tone = winner === (SIDES[seat] ?? side) ? "good" : "bad";
  if (seat === null) return { tone, text: t("sideWonFight", { side: t(winner) }) };
  return { tone, text: t(tone === "good" ? "wonFight" : "lostFight") };
}

function overlap(one, other) {
  const [a, b] = [one, other].map((node) => node.getBoundingClientRect());
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

// The words stand over the post, or else under it. `frame` is the board, and `post` the button on
// which the fight took place.
export function announceFight(move, seat, frame, post) {
  const { tone, text } = outcomeOf(move, seat);
  const callout = h("div", { class: ["callout", tone], "data-at": move.target }, text);
  frame.querySelector(`[data-at="${move.target}"]`)?.remove();
  const earlier = [...frame.querySelectorAll(".callout")];
  frame.append(callout);
  post.scrollIntoView({ block: "nearest", inline: "nearest" });

  const over = post.offsetTop - post.offsetHeight / 2 - callout.offsetHeight;
  const under = post.offsetTop + post.offsetHeight / 2;
  const left = clamp(
    post.offsetLeft - callout.offsetWidth / 2,
    0,
    frame.clientWidth - callout.offsetWidth,
  );
  const moveTo = (top) => (callout.style.top = `${(100 * top) / frame.clientHeight}%`);
  callout.style.left = `${(100 * left) / frame.clientWidth}%`;
  moveTo(over);
  const coveredBy = () => earlier.filter((other) => overlap(callout, other));
  const fitsUnder = under + callout.offsetHeight <= frame.clientHeight;
  if (over < 0 || (coveredBy().length && fitsUnder)) moveTo(under);
  for (const other of coveredBy()) other.remove();
  setTimeout(() => callout.remove(), SHOWN_MS);
  if (!isMuted) play(TUNES[tone]);
}

function play(tune) {
  audio ??= new AudioContext();
  audio.resume(); // A browser holds sound back until the person has touched the page.
  tune.forEach((frequency, index) => {
    const start = audio.currentTime + index * NOTE_SECONDS;
    const end = start + 2 * NOTE_SECONDS;
    const note = new OscillatorNode(audio, { type: "triangle", frequency });
    const fade = new GainNode(audio);
    fade.gain.setValueAtTime(VOLUME, start);
    fade.gain.exponentialRampToValueAtTime(VOLUME / 100, end);
    note.connect(fade).connect(audio.destination);
    note.start(start);
    note.stop(end);
  });
}

export function soundButton() {
  function toggle() {
    isMuted = !isMuted;
    remembered.set("sound", isMuted ? "off" : "on");
    translate();
  }
  function translate() {
    node.title = t(isMuted ? "soundOff" : "soundOn");
    node.ariaLabel = t("sound");
    node.ariaPressed = String(!isMuted);
  }
  const node = button("sound", "♪", toggle);
  return { button: node, translate };
}
