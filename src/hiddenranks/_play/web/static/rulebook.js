// Laying out the rules in force, which the server writes as plain text.
import { h } from "./dom.js";
import { say } from "./words.js";

// A blank line ends a section. Each but the first begins with its heading.
export function rulebook(languages) {
  const [opening, ...sections] = say(languages).split("\n\n");
  return [h("p", {}, opening), sections.map(section)];
}

function section(text) {
  const [title, ...lines] = text.split("\n");
  return [h("h3", {}, title), lines.map(line)];
}

function line(text) {
  const isItem = text.startsWith("- ");
  return isItem ? h("p", { class: "item" }, text.slice(2)) : h("p", {}, text);
}
