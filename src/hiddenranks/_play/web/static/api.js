import { h } from "./dom.js";
import { spend } from "./gestures.js";
import { cause } from "./refusals.js";
import { t } from "./words.js";

async function request(path, options) {
  let response;
  try {
    response = await fetch(`/api/${path}`, options);
  } catch {
    throw new Error(t("offline"));
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  const known = { 404: "missing", 409: "stale" }[response.status];
  const text = known && path.startsWith("games/") ? t(known) : t("refused", { why: cause(error) });
  throw Object.assign(new Error(text), { status: response.status });
}

export const get = async (path) => (await request(path)).json();

// For what the person has just decided.
export function post(path, body = {}) {
  spend();
  return send(path, body);
}

export async function send(path, body) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

export async function download(path) {
  const response = await request(path);
  const name = response.headers.get("Content-Disposition").split('"')[1];
  const address = URL.createObjectURL(await response.blob());
  h("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 10_000);
}
