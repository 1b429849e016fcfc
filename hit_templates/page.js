"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const form = byId("mturk_form"), submit = byId("submitButton"), items = all(".item");
const query = new URLSearchParams(location.search);
const assignment = query.get("assignmentId") || "ASSIGNMENT_ID_NOT_AVAILABLE";
const preview = assignment === "ASSIGNMENT_ID_NOT_AVAILABLE";
let current = items[0], since = performance.now(), banked = 0, sent = false;

// A task's script supplies `answered(item)` and `shortcut(key, item)`, and calls `start`.
function start(answered, shortcut) {
  byId("assignmentId").value = assignment;
  const host = query.get("turkSubmitTo") || "";
  if (/^https?:\/\//i.test(host)) form.action = host.replace(/\/+$/, "") + "/mturk/externalSubmit";
  byId("preview").hidden = !preview;
  if (byId("examples") && !preview) byId("examples").open = matchMedia("(min-width: 60rem)").matches;

  const refresh = () => {
    const done = items.filter((item) => item.classList.toggle("done", answered(item))).length;
    submit.disabled = preview || done < items.length;
    byId("progress").textContent = preview ? "Accept the HIT to submit."
      : form.dataset.waiting && submit.disabled ? form.dataset.waiting
      : `${done} of ${items.length} answered`;
  };
  form.addEventListener("answer", refresh);
  form.addEventListener("submit", (event) => {
    if (submit.disabled || sent) event.preventDefault();
    else sent = true;
    // If the connection fails and the page stays, the worker can try again.
    setTimeout(() => { sent = false; }, 3000);
  });
  form.addEventListener("focusin", (event) => point(event.target.closest(".item") || current));
  document.addEventListener("keydown", (event) => {
    const typing = event.target.matches(":read-write, select");
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    // On a keyboard for another script, a shortcut is where it would be on a Latin one.
    const key = event.key > "~" ? event.code.replace(/^(Key|Digit)/, "") : event.key;
    if (key === "Enter" && !event.target.closest("button, summary, a")) {
      event.preventDefault();
      if (!event.repeat) submit.disabled ? advance() : submit.click();
    } else if (!event.repeat && shortcut(key.toLowerCase(), current, event.target)) {
      event.preventDefault();
    }
  });
  // Time in another tab is nobody's working time.
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) banked += performance.now() - since;
    since = performance.now();
  });
  refresh();
  point(current);
  if (preview) return;
  // The site around the frame may focus it later, which leaves no element in focus.
  addEventListener("focus", () => setTimeout(keepFocus));
  keepFocus();
}

function keepFocus() {
  if (document.activeElement === document.body) current.focus({ preventScroll: true });
}

function point(item) {
  current = item;
  for (const each of items) each.classList.toggle("current", each === item);
}

// The time since the last answer was spent on the items that this one is about.
function record(...about) {
  const now = performance.now(), seconds = (banked + now - since) / 1000 / about.length;
  [since, banked] = [now, 0];
  for (const item of about) {
    const field = form.elements["seconds_" + item.dataset.place];
    if (field) field.value = (Number(field.value) + seconds).toFixed(2);
  }
  form.dispatchEvent(new Event("answer"));
}

function advance() {
  const from = items.indexOf(current);
  const open = [...items.slice(from), ...items].find((item) => !item.classList.contains("done"));
  const next = open || submit;
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest" });
}
