// A form's field for each kind of option, from its JSON schema. Each calls `set` with a new value.
import { h, range } from "./dom.js";
import { choiceName, entryNames, t } from "./words.js";

const MOST_LISTED = 10; // A number with more values than this is typed.

// The values to choose among, or null for an option that is typed or ticked.
function choicesOf({ enum: listed, minimum, maximum }) {
  if (listed) return listed;
  const count = maximum - minimum + 1;
  return count <= MOST_LISTED ? range(count).map((step) => minimum + step) : null;
}

export const isTyped = (schema) => schema.type !== "boolean" && !choicesOf(schema);

export function field(key, schema, value, set) {
  if (schema.type === "boolean") return checkbox(key, value, set);
  if (schema.type === "array") return numbers(key, schema.items, value, set);
  const label = t(key);
  const choices = choicesOf(schema);
  if (!choices) return number({ key, label, schema, value, set });
  return select({ key, label, choices, value, set, name: (each) => choiceName(key, each) });
}

function checkbox(key, checked, set) {
  const onchange = (event) => set(event.target.checked);
  return h(
    "label",
    {},
    t(key),
    h("input", { type: "checkbox", "data-key": key, checked, onchange }),
  );
}

function numbers(key, schema, initial, set) {
  let values = initial;
  function entry(label, index) {
    function setEntry(value) {
      values = values.with(index, value);
      set(values);
    }
    return number({ key: `${key}-${index}`, label, schema, value: values[index], set: setEntry });
  }
  return h("fieldset", {}, h("legend", {}, t(key)), entryNames(key).map(entry));
}

function number({ key, label, schema, value, set }) {
  const limits = { required: true, min: schema.minimum, max: schema.maximum };
  const oninput = ({ target }) => set(target.value === "" ? null : Number(target.value));
  const input = h("input", { type: "number", "data-key": key, value, oninput, ...limits });
  return h("label", {}, label, input);
}

// `name` gives the words for a choice.
export function select({ key, label, choices, value, name, set }) {
  const onchange = (event) => set(choices[event.target.selectedIndex]);
  const option = (each) => h("option", { value: each, selected: each === value }, name(each));
  return h("label", {}, label, h("select", { "data-key": key, onchange }, choices.map(option)));
}
