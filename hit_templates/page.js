"use strict";
// Each fieldset is a question. It is answered once one of its named fields has a value.
// A question's script keeps its answer in such a field, and draws it on the field's input event.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const form = byId("mturk_form"), submit = byId("submitButton"), progress = byId("progress");
const items = all(".item"), questions = all("fieldset", form), awaitedImages = new Set();
const query = new URLSearchParams(location.search), PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE";
const assignment = query.get("assignmentId") || PREVIEW, preview = assignment === PREVIEW;
let current = items[0], since = performance.now(), unrecorded = 0, sent = false, typed = "", typedAt = 0;

const related = (list, to) => list.filter((each) => each.contains(to) || to.contains(each));
const hasValue = (field) => field.name && (/radio|checkbox/.test(field.type) ? field.checked : field.value.trim());
const isAnswered = (question) => [...question.elements].some(hasValue);
const isOpen = (question) => !("optional" in question.dataset || question.disabled || isAnswered(question));

function setAnswer(field, value) {
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

function refresh() {
  const done = items.filter((item) => item.classList.toggle("done", !related(questions, item).some(isOpen))).length;
  const words = progress.dataset, complete = done === items.length;
  submit.disabled = preview || !complete || awaitedImages.size > 0;
  progress.textContent = preview ? words.preview
    : complete && submit.disabled ? words.images
    : words.count.replace("{done}", done).replace("{total}", items.length);
}

// The time since the last answer was spent on the items that this one is about.
function recordTime(about) {
  const now = performance.now(), seconds = (unrecorded + now - since) / 1000 / about.length;
  [since, unrecorded] = [now, 0];
  for (const item of about) {
    const field = form.elements["seconds_" + item.dataset.place];
    if (field) field.value = (Number(field.value) + seconds).toFixed(2);
  }
}

function makeCurrent(item) {
  current = item;
  for (const each of items) each.classList.toggle("current", each === item);
}

function keepFocus() {
  if (document.activeElement === document.body) current.focus({ preventScroll: true });
}

// Go to the next open question: in this item, in another, or else to Submit.
function advance() {
  const item = [...items.slice(items.indexOf(current)), ...items].find((each) => !each.matches(".done"));
  const question = item === current && all("fieldset", item).find(isOpen);
  const next = question ? question.querySelector("textarea, [tabindex='0']") || question : item || submit;
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest" });
}

// The digit row gives digits on every layout, and other scripts' letters are read as Latin ones.
function keyOf({ key, code }) {
  if (key === "\u061f") return "?";
  const isMinus = key === "-" && current.querySelector("[data-key^='-']");
  const byPosition = key > "~" || (/^Digit/.test(code) && !/\d/.test(key) && !isMinus);
  return (byPosition ? code.replace(/^(Key|Digit)/, "") : key).toLowerCase().replace(",", ".");
}

// Click the question's [data-key] that was typed. A key such as 10 or -1 takes several presses.
function choose(question, key) {
  const choices = all("[data-key]", question), length = (each) => each.dataset.key.length;
  const [choice] = choices.filter((each) => typed.endsWith(each.dataset.key)).sort((a, b) => length(b) - length(a));
  if (!choice || key.length > 1) return false;
  const wasOpen = isOpen(question) || length(choice) > 1;
  const mayGoOn = choices.some((each) => each !== choice && each.dataset.key.startsWith(choice.dataset.key));
  (choice.tabIndex < 0 ? question : choice).focus();
  choice.click();
  if (!mayGoOn) typed = "";
  if (wasOpen && !mayGoOn && choice.type !== "checkbox") advance();
  return true;
}

// A key goes to the question in focus or the first open one, or else to the nearest that takes it.
// A question's script takes a key by cancelling the shortcut event.
function shortcut(key, target) {
  const own = related(questions, current), focused = own.findIndex((each) => each.contains(target));
  const at = Math.max(focused < 0 ? own.findIndex(isOpen) : focused, 0);
  if (key.length === 1) [typed, typedAt] = [(Date.now() - typedAt < 1500 ? typed : "") + key, Date.now()];
  const isTakenBy = (question) => !question.dispatchEvent(new CustomEvent("shortcut", { detail: key, cancelable: true }));
  return [...own.slice(0, at + 1).reverse(), ...own.slice(at + 1)].some((each) => isTakenBy(each) || choose(each, key));
}

document.addEventListener("keydown", (event) => {
  const { target } = event;
  if (event.defaultPrevented || target.matches(":read-write, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && !target.closest("button, summary, a")) {
    event.preventDefault();
    if (!event.repeat) submit.disabled ? advance() : submit.click();
  } else if (!event.repeat && shortcut(keyOf(event), target)) event.preventDefault();
});
form.addEventListener("input", ({ target }) => {
  if (target.name) recordTime(related(items, target.closest("fieldset") || target));
  refresh();
});
form.addEventListener("focusin", ({ target }) => {
  const item = target.closest(".item") || current;
  if (item !== current) typed = "";
  makeCurrent(item);
});
form.addEventListener("submit", (event) => {
  if (submit.disabled || sent) event.preventDefault();
  else sent = true;
  // If the connection fails and the page stays, the worker can try again.
  setTimeout(() => { sent = false; }, 3000);
});
// Time in another tab is nobody's working time.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) unrecorded += performance.now() - since;
  since = performance.now();
});

function start() {
  byId("assignmentId").value = assignment;
  const host = query.get("turkSubmitTo") || "";
  if (/^https?:\/\//i.test(host)) form.action = host.replace(/\/+$/, "") + "/mturk/externalSubmit";
  byId("preview").hidden = !preview;
  for (const question of questions) question.tabIndex = -1;
  refresh();
  makeCurrent(current);
  if (preview) return;
  if (byId("examples")) byId("examples").open = matchMedia("(min-width: 60rem)").matches;
  // The site around the frame may focus it later, which leaves no element in focus.
  addEventListener("focus", () => setTimeout(keepFocus));
  keepFocus();
}
