// Requests to the server. One that does not get through is sent again until it does.
//
// That is safe for a move, since it names the turn that it was made in: if the first one did
// arrive, the second is refused as stale.
import { byId, h, put, sleep } from "./dom.js";
import { cause } from "./refusals.js";
import { t } from "./words.js";

export const REFUSED = 400;
export const STALE = 409;
export const NAME_TAKEN = 412;

const RETRY_MS = 1000;
const MOST_FAULTS = 3; // answers in a row that report a fault in the server
const DOWNLOAD_MS = 10_000;

const waiting = new Set(); // the requests that have failed, and are to be sent again

export function showConnection() {
  const banner = put(byId("connection"), t("offline"));
  banner.hidden = waiting.size === 0;
}

// Null if the connection failed, before or during the answer.
async function attempt(path, options) {
  try {
    const response = await fetch(`/api/${path}`, options);
    return { response, body: await response.arrayBuffer() };
  } catch {
    return null;
  }
}

async function persist(path, options) {
  const ticket = Symbol();
  let faults = 0;
  for (;;) {
    const answer = await attempt(path, options);
    const isFault = answer?.response.status >= 500;
    if (isFault) faults++;
    if (answer && (!isFault || faults === MOST_FAULTS)) {
      const wasResent = waiting.delete(ticket);
      showConnection();
      return { ...answer, wasResent };
    }
    waiting.add(ticket);
    showConnection();
    await sleep(RETRY_MS);
  }
}

function refusal({ response, body, wasResent }) {
  const { status } = response;
  let message = t("fault");
  if (status === STALE) message = t("stale");
  else if (status < 500) message = t("refused", { why: cause(parse(body).error) });
  return Object.assign(new Error(message), { status, wasResent });
}

const parse = (body) => JSON.parse(new TextDecoder().decode(body));

async function request(path, options) {
  const answer = await persist(path, options);
  if (!answer.response.ok) throw refusal(answer);
  return answer;
}

export async function get(path) {
  const { body } = await request(path);
  return parse(body);
}

export async function post(path, values = {}) {
  const headers = { "Content-Type": "application/json" };
  const { body } = await request(path, { method: "POST", headers, body: JSON.stringify(values) });
  return parse(body);
}

const pending = new Set(); // the paths of those that `postOnce` has under way

// For a request that makes something. Asked again before it is answered, it gives null.
export async function postOnce(path, values) {
  if (pending.has(path)) return null;
  pending.add(path);
  try {
    return await post(path, values);
  } finally {
    pending.delete(path);
  }
}

export async function download(path) {
  const { response, body } = await request(path);
  const name = response.headers.get("Content-Disposition").split('"')[1];
  const address = URL.createObjectURL(new Blob([body]));
  h("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), DOWNLOAD_MS);
}
