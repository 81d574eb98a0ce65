// Words, elements and requests. Text reaches the page only as text nodes, so no name can become markup.

export const $ = (id) => document.getElementById(id);
const words = JSON.parse($("words").textContent);
const language = document.documentElement.lang === "es" ? "es-419" : "en-GB";

export function say(key, values = {}) {
  return words[key].replace(/\{(\w+)\}/g, (_, name) => values[name] ?? "");
}

// A word from the line, which may be newer than this page.
export const named = (kind, word) => words[`${kind}.${word}`] ?? word;

export function number(value, digits = 0) {
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return value == null ? "–" : value.toLocaleString(language, options);
}
export const percent = (share, digits = 1) => (share == null ? "–" : `${number(100 * share, digits)}%`);
export const when = (at) => new Date(1000 * at).toLocaleString(language, { dateStyle: "medium", timeStyle: "medium" });

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
export const element = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
export const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const tableRow = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));

export async function request(path, options = {}, patienceMs = 4000) {
  const stop = new AbortController();
  setTimeout(() => stop.abort(), patienceMs);
  const response = await fetch(path, { ...options, signal: stop.signal });
  if (response.status === 401) location.assign("/login");
  if (!response.ok) throw await response.json();
  return response;
}
export const get = async (path) => (await request(path)).json();

export async function post(path, body = {}) {
  const options = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  return (await request(path, options, 120000)).json();
}

export function explain(refusal) {
  if (!refusal.word) return say("error.offline");
  return say(`error.${refusal.word}` in words ? `error.${refusal.word}` : "error.not_done", refusal);
}

let toastTimer;
export function toast(text, isError = false) {
  Object.assign($("toast"), { textContent: text, hidden: false, className: isError ? "error" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), isError ? 10000 : 2000);
}

// Makes a handler of something that changes the line. It takes no second tap while at work, and says how it went.
export function action(work) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      if (await work(event)) toast(say("saved"));
    } catch (refusal) {
      toast(explain(refusal), true);
    } finally {
      busy = false;
    }
  };
}

// Each answer is a word and a style. Gives the word that was chosen, or "" for none.
export function ask(text, answers, body = [], dismiss = "cancel") {
  const dialog = $("question");
  $("question-text").textContent = text;
  $("question-body").replaceChildren(...body);
  $("answers").replaceChildren(
    element("button", { value: "", autofocus: "" }, say(dismiss)),
    ...answers.map(([word, style]) => element("button", { value: word, class: style }, say(word))),
  );
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => dialog.addEventListener("close", () => answer(dialog.returnValue), { once: true }));
}

export function askToLetPass(passed) {
  const pictures = passed.pictures.map((src) => element("img", { src, alt: "" }));
  return ask(say("ask_pass", passed), [["let_pass", "danger"]], pictures);
}
