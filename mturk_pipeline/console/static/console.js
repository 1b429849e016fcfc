"use strict";

const NO_ANSWER = "The console does not answer. What you typed is still here: try again.";
const BRIEF_CHARACTERS = 30;
const PREVIEW_PAUSE_MS = 700;
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
// A form's field named "action" hides the property of that name.
const actionOf = (form) => form.getAttribute("action");

async function fetchPage(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(await response.text());
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// Forms

function confirmed(question) {
  const dialog = byId("confirm");
  byId("question").textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

function showProblem(form, text) {
  const problem = element("p", { className: "problem text", role: "alert", textContent: text });
  if (form.matches(".inline")) byId("said").after(problem);
  else form.append(problem);
  problem.scrollIntoView({ block: "center" });
  return problem;
}

// Resolves to whether the browser is leaving the page.
async function send(form, data) {
  const response = await fetch(actionOf(form), { method: "POST", body: data });
  if (response.status === 428) {
    const { confirm } = await response.json();
    data.append("agreed", confirm);
    return (await confirmed(confirm)) && send(form, data);
  }
  if (!response.ok) {
    const problem = showProblem(form, await response.text());
    if (response.status === 409) problem.append(" ", element("a", { href: location.href, textContent: "Load the page again" }));
    return false;
  }
  const { go, say, link } = await response.json();
  sessionStorage.removeItem(draftKey(form));
  if (link) {
    const place = form.querySelector("[data-link]");
    place.querySelector("code").textContent = place.querySelector("button").dataset.copy = link;
    place.hidden = false;
    return false;
  }
  sessionStorage.setItem("said", say);
  // A queue's own address always gives its next item, so Back would not show the one just answered.
  if (form.dataset.back) history.replaceState(null, "", form.dataset.back);
  if (go) location.assign(go);
  else location.reload();
  return true;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post" || event.submitter?.formTarget) return;
  event.preventDefault();
  if (document.querySelector("[aria-busy=true]")) return;
  const data = new FormData(form, event.submitter);
  all("main .problem[role=alert]:not(#offline)").forEach((each) => each.remove());
  form.ariaBusy = "true";
  const isLeaving = await send(form, data).catch(() => showProblem(form, NO_ANSWER));
  form.ariaBusy = String(isLeaving === true);
});

// The second half of a double click may land on the next page, and would answer another item.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button, .button")) {
    event.preventDefault();
    event.stopPropagation();
  }
}, { capture: true });

addEventListener("pageshow", () => all("form").forEach((form) => (form.ariaBusy = "false")));
const said = sessionStorage.getItem("said") ?? "";
byId("said").textContent = said;
byId("said").classList.toggle("brief", said.length > 0 && said.length <= BRIEF_CHARACTERS);
sessionStorage.removeItem("said");

// Drafts: what was typed and not sent outlasts a reload, for as long as the tab is open.

function draftKey(form) {
  return `${actionOf(form)} ${form.dataset.draft ?? all("[name=id], [name=item]", form)[0]?.value}`;
}

const typedFields = (form) => all("textarea, select, input:not([type=hidden], [type=file], [type=checkbox])", form);

document.addEventListener("input", ({ target }) => {
  const form = target.form;
  if (form?.getAttribute("method") !== "post") return;
  const draft = JSON.parse(sessionStorage.getItem(draftKey(form)) ?? "{}");
  draft[`${typedFields(form).indexOf(target)} ${target.name}`] = target.value;
  sessionStorage.setItem(draftKey(form), JSON.stringify(draft));
});

for (const form of all("form[method=post]")) {
  const draft = JSON.parse(sessionStorage.getItem(draftKey(form)) ?? "{}");
  typedFields(form).forEach((field, number) => {
    const typed = draft[`${number} ${field.name}`];
    if (typed === undefined || typed === field.value) return;
    field.value = typed;
    byId("restored")?.removeAttribute("hidden");
    field.closest("details")?.setAttribute("open", "");
  });
}

for (const form of all("form[data-preview]")) {
  const show = () => {
    // Each page after a frame's first would be a step for the Back button.
    const frame = document.querySelector("iframe[name=preview]");
    frame.replaceWith(frame.cloneNode());
    form.requestSubmit(form.querySelector("[formtarget]"));
  };
  let timer = setTimeout(show);
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(show, PREVIEW_PAUSE_MS);
  });
}

// The review screen

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || byId("confirm").open) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    if (event.key !== "Enter" || event.isComposing) return;
    // Enter would press the form's first button, which gives a label or approves.
    if (event.target.matches("[name=why], [name=reason]:not([required])")) event.preventDefault();
    if (event.target.matches("textarea[name=answer]") && !event.shiftKey) {
      event.preventDefault();
      event.target.form.requestSubmit();
    }
    return;
  }
  if (event.key === "Enter" && event.target.matches("a, summary, button:not([data-tick], [data-span], [data-use])")) return;
  // By position, since the digit row of some keyboards gives other signs.
  const key = event.code.match(/^Digit(\d)$/)?.[1] ?? event.key.toLowerCase();
  const meant = all("[data-key]").find((each) => each.dataset.key === key);
  if (!meant) return;
  event.preventDefault();
  meant.click();
});

// A set or spans are built by buttons, in a hidden field that has them as a cell would.

const answerField = (button) => (button.form ?? document).querySelector("[name=answer]:not(button)");
const itemText = (field) => field.closest(".card").querySelector("[data-item-text]").firstChild;
const ticksIn = (typed) => new Set(typed.split("|").filter((each) => each && each !== "[]"));
const spansIn = (typed) => JSON.parse(typed || "[]");

function setAnswer(field, value) {
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  if (field.hidden) showAnswer(field);
  else field.focus();
}

function showAnswer(field) {
  for (const button of all("[data-tick]", field.form)) {
    button.ariaPressed = String(ticksIn(field.value).has(button.dataset.tick));
  }
  const list = field.form.querySelector("[data-spans]");
  if (!list) return;
  const spans = spansIn(field.value);
  const letters = [...itemText(field).data];
  list.replaceChildren(...spans.map(([start, end, label], at) => element("button", {
    type: "button",
    className: "small marked",
    title: "Remove",
    textContent: `${label} “${letters.slice(start, end).join("")}” ×`,
    onclick: () => setAnswer(field, JSON.stringify(spans.toSpliced(at, 1))),
  })));
}

function toggleTick(field, label) {
  const ticked = ticksIn(field.value);
  if (!ticked.delete(label)) ticked.add(label);
  setAnswer(field, [...ticked].join("|"));
}

function addSelectedSpan(field, label) {
  const text = itemText(field);
  const range = getSelection().rangeCount && getSelection().getRangeAt(0);
  if (!range || range.collapsed || !range.intersectsNode(text)) return;
  let from = range.startContainer === text ? range.startOffset : 0;
  let to = range.endContainer === text ? range.endOffset : text.length;
  // A double click selects the space after a word too, in some browsers.
  const selected = text.data.slice(from, to);
  from += selected.length - selected.trimStart().length;
  to -= selected.length - selected.trimEnd().length;
  if (from >= to) return;
  // In code points, as the votes are.
  const [start, end] = [from, to].map((offset) => [...text.data.slice(0, offset)].length);
  setAnswer(field, JSON.stringify([...spansIn(field.value), [start, end, label]]));
  getSelection().removeAllRanges();
}

all("[data-built]").forEach(showAnswer);

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button");
  const { use, tick, span, copy, tickAll, discard } = button?.dataset ?? {};
  if (discard !== undefined) {
    all("form[method=post]").forEach((form) => sessionStorage.removeItem(draftKey(form)));
    location.reload();
  }
  if (use !== undefined) setAnswer(answerField(button), use);
  if (tick) toggleTick(answerField(button), tick);
  if (span) addSelectedSpan(answerField(button), span);
  if (tickAll !== undefined) all("[type=checkbox]", button.form).forEach((box) => (box.checked = true));
  if (copy) {
    getSelection().selectAllChildren(button.closest("tr, p").querySelector("code"));
    // Browsers give a page the clipboard only over HTTPS or on loopback.
    await navigator.clipboard?.writeText(copy);
    button.textContent = navigator.clipboard ? "Copied" : "Selected";
  }
});

// Parts of a page that load later, or again

async function keepFresh(part) {
  const isInUse = part.querySelector(":focus-visible, [aria-busy=true]");
  if (!document.hidden && !isInUse) {
    try {
      const page = await fetchPage(part.dataset.load ?? location.href);
      const fresh = part.dataset.load ? page.body : page.getElementById(part.id);
      if (part.id) part.dataset.every = fresh.dataset.every ?? "";
      if (fresh.innerHTML !== part.innerHTML) part.replaceChildren(...fresh.childNodes);
      byId("offline").hidden = true;
    } catch {
      byId("offline").hidden = false;
    }
  }
  if (part.dataset.every) setTimeout(keepFresh, part.dataset.every * 1000, part);
}

for (const part of all("[data-every]")) {
  setTimeout(keepFresh, part.dataset.load ? 0 : part.dataset.every * 1000, part);
}

async function showMore(link) {
  link.replaceWith(element("span", { className: "aside loading", textContent: "Looking further" }));
  const page = await fetchPage(link.href).catch(() => location.assign(link.href));
  document.querySelector("tbody").append(...all("tbody tr", page));
  byId("more").replaceChildren(...page.getElementById("more").childNodes);
  all("#more [data-unfinished]").forEach(showMore);
}

byId("more")?.addEventListener("click", (event) => {
  if (!event.target.matches("a")) return;
  event.preventDefault();
  showMore(event.target);
});
all("#more [data-unfinished]").forEach(showMore);
