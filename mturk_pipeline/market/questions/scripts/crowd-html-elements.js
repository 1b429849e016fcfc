// <crowd-form> and the simple crowd-* inputs, built from the browser's own controls.
// The form posts one field, taskAnswers: a JSON array that holds one object of all the answers.
// With answer-format="flatten-objects" it posts each answer by itself, under a dotted name.
(() => {
  "use strict";
  if (customElements.get("crowd-form")) return;

  const query = new URLSearchParams(location.search);
  const assignmentId = query.get("assignmentId");
  const isPreview = assignmentId === "ASSIGNMENT_ID_NOT_AVAILABLE";
  const RESERVED = ["assignmentId", "hitId", "workerId", "turkSubmitTo"];
  const INNER = "crowd:"; // before a native control's name, so that a search by name finds its host
  const SHARED = "value placeholder required disabled checked min max step rows".split(" ");
  const RENAMED = { "max-length": "maxlength", "min-length": "minlength" };
  const STYLE = `
    crowd-form { display: block; font-family: system-ui, sans-serif; line-height: 1.5; }
    crowd-input, crowd-text-area, crowd-slider, crowd-radio-group, crowd-card, crowd-alert,
    crowd-tabs, crowd-tab, crowd-modal,
    crowd-instructions, crowd-classifier, crowd-image-classifier, crowd-classifier-multi-select,
    crowd-image-classifier-multi-select, classification-target, short-instructions,
    full-instructions, short-summary, detailed-instructions, positive-example, negative-example {
      display: block; margin: .75rem 0;
    }
    crowd-input input, crowd-text-area textarea {
      display: block; box-sizing: border-box; width: 100%; padding: .5rem; font: inherit;
    }
    crowd-checkbox label, crowd-radio-button label, crowd-toggle-button label, .crowd-choice {
      display: inline-block; padding: .5rem 1rem .5rem 0;
    }
    crowd-form button { padding: .5rem 1.25rem; font: inherit; }
    crowd-form [hidden] { display: none; }
    crowd-form img { max-width: 100%; }
    .crowd-problem { padding: .75rem; border: 2px solid #a4161a; }`;

  function make(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  function copyAttribute(host, native, name) {
    const value = host.getAttribute(name);
    const set = (to, text) => (value === null ? native.removeAttribute(to) : native.setAttribute(to, text));
    if (name === "name") set(name, INNER + value);
    else if (name in RENAMED || SHARED.includes(name)) set(RENAMED[name] ?? name, value);
  }

  /** A native control that follows the element's attributes, and the properties that scripts use. */
  function control(host, tag, properties = {}) {
    const native = make(tag, properties);
    for (const name of host.getAttributeNames()) copyAttribute(host, native, name);
    new MutationObserver((changes) => {
      for (const { attributeName } of changes) copyAttribute(host, native, attributeName);
    }).observe(host, { attributes: true });
    if (tag === "textarea" || native.type === "range") {
      native.value = host.getAttribute("value") ?? (tag === "input" ? native.min || 0 : "");
    }
    for (const property of ["value", "checked", "disabled", "required"]) {
      if (Object.hasOwn(host, property)) native[property] = host[property]; // set during parsing
      Object.defineProperty(host, property, {
        get: () => native[property],
        set: (value) => { native[property] = value; },
      });
    }
    Object.defineProperty(host, "name", {
      get: () => host.getAttribute("name") ?? "",
      set: (name) => host.setAttribute("name", name),
    });
    return native;
  }

  function textBox(host, tag) {
    const box = control(host, tag);
    if (tag === "input") box.type = host.getAttribute("type") ?? "text";
    if (box.type === "number" && !box.step) box.step = "any";
    // Not the pattern attribute, whose stricter syntax ignores a class such as [a-z_-].
    box.addEventListener("input", () => {
      const allowed = host.getAttribute("allowed-pattern"); // it describes each character
      const fits = !allowed || new RegExp(`^(?:${allowed})*$`).test(box.value);
      box.setCustomValidity(fits ? "" : "This holds a character that is not allowed.");
    });
    const label = host.getAttribute("label");
    if (!label) box.ariaLabel = box.placeholder || host.name;
    host.append(make("label", {}, label ?? "", box));
  }

  function tickBox(host, type) {
    const box = control(host, "input", { type });
    host.append(make("label", {}, box, " ", ...host.childNodes));
    return box;
  }

  function radioButton(host) {
    const button = tickBox(host, "radio");
    // The buttons of a group may each have a name of their own, and still exclude each other.
    button.addEventListener("change", () => {
      for (const other of host.closest("crowd-radio-group")?.querySelectorAll("input") ?? []) {
        other.checked = other === button;
      }
    });
  }

  function slider(host) {
    const range = control(host, "input", { type: "range" });
    range.ariaLabel = host.name;
    const shown = make("output", {}, range.value);
    range.addEventListener("input", () => { shown.value = range.value; });
    host.append(range, " ", shown);
  }

  function button(host) {
    const action = host.getAttribute("form-action");
    const native = control(host, "button", { type: ["submit", "reset"].includes(action) ? action : "button" });
    native.append(...host.childNodes);
    host.append(native);
    host.addEventListener("click", (event) => {
      if (event.target === host) native.click();
    });
  }

  function categoriesOf(host) {
    const listed = host.getAttribute("categories") ?? "[]";
    try {
      return JSON.parse(listed).map(String);
    } catch {
      // Templates mostly write the list with single quotes.
      return [...listed.matchAll(/'((?:\\.|[^'\\])*)'|"((?:\\.|[^"\\])*)"/g)]
        .map((found) => (found[1] ?? found[2]).replace(/\\(.)/g, "$1"));
    }
  }

  function classifier(host, type) {
    const name = host.getAttribute("name");
    const header = host.getAttribute("header") ?? "Choose";
    if (host.hasAttribute("src")) host.append(make("img", { src: host.getAttribute("src"), alt: header }));
    const choices = categoriesOf(host).map((value) => {
      const box = make("input", { type, name, value, required: type === "radio" });
      box.dataset.classifier = "";
      return make("label", { className: "crowd-choice" }, box, " ", value);
    });
    host.append(make("fieldset", {}, make("legend", {}, header), ...choices));
  }

  function fold(host, title) {
    host.append(make("details", {}, make("summary", {}, title), ...host.childNodes));
  }

  const BUILDERS = {
    "crowd-input": (host) => textBox(host, "input"),
    "crowd-text-area": (host) => textBox(host, "textarea"),
    "crowd-checkbox": (host) => tickBox(host, "checkbox"),
    "crowd-toggle-button": (host) => tickBox(host, "checkbox"),
    "crowd-radio-button": radioButton,
    "crowd-radio-group": (host) => host.setAttribute("role", "radiogroup"),
    "crowd-slider": slider,
    "crowd-button": button,
    "crowd-classifier": (host) => classifier(host, "radio"),
    "crowd-image-classifier": (host) => classifier(host, "radio"),
    "crowd-classifier-multi-select": (host) => classifier(host, "checkbox"),
    "crowd-image-classifier-multi-select": (host) => classifier(host, "checkbox"),
    "crowd-instructions": (host) => fold(host, host.getAttribute("link-text") ?? "Instructions"),
    "full-instructions": (host) => fold(host, host.getAttribute("header") ?? "Full instructions"),
    "crowd-modal": (host) => fold(host, host.getAttribute("link-text") ?? "Details"),
    "crowd-tabs": (host) => host.setAttribute("role", "group"),
    "crowd-tab": (host) => host.prepend(make("h3", {}, host.getAttribute("header") ?? "")),
    "crowd-card": (host) => host.prepend(make("strong", {}, host.getAttribute("heading") ?? "")),
    "crowd-alert": (host) => host.setAttribute("role", "note"),
  };

  function addAnswer(answers, field) {
    const { type, value, checked } = field;
    const name = field.name.startsWith(INNER) ? field.name.slice(INNER.length) : field.name;
    if (RESERVED.includes(name)) return;
    if ("classifier" in field.dataset) {
      const answer = (answers[name] ??= type === "radio" ? {} : { labels: [] });
      if (checked && type === "radio") answer.label = value;
      else if (checked) answer.labels.push(value);
    } else if (type === "radio" || type === "checkbox") {
      answers[name] = { ...answers[name], [value]: checked };
    } else if (type === "select-multiple") {
      answers[name] = [...field.selectedOptions].map((option) => option.value);
    } else if (value !== "") {
      answers[name] = field.closest("crowd-slider") ? Number(value) : value;
    }
  }

  function answersOf(form) {
    const answers = Object.create(null);
    for (const field of form.querySelectorAll("input[name], select[name], textarea[name]")) {
      const isButton = ["submit", "button", "reset", "image"].includes(field.type);
      if (!isButton && !field.disabled) addAnswer(answers, field);
    }
    return answers;
  }

  /** Nested objects become dotted names. Lists stay whole, as JSON. */
  function flattened(answers, prefix = "") {
    return Object.entries(answers).flatMap(([name, value]) => {
      if (typeof value === "object" && !Array.isArray(value)) return flattened(value, `${prefix}${name}.`);
      return [[prefix + name, typeof value === "string" ? value : JSON.stringify(value)]];
    });
  }

  /** The tools that would give an answer, and that we cannot show. The nameless only decorate. */
  function missingTools(host) {
    const tags = [...host.querySelectorAll("[name]")].map((each) => each.localName);
    return [...new Set(tags.filter((tag) => tag.startsWith("crowd-") && !(tag in BUILDERS)))];
  }

  function send(host) {
    const answers = answersOf(host);
    const taskAnswers = JSON.stringify([answers]);
    if (!assignmentId || isPreview) {
      host.querySelector(".crowd-result")?.remove();
      host.append(make("pre", { className: "crowd-result" }, `Not submitted: ${taskAnswers}`));
      return;
    }
    const origin = (query.get("turkSubmitTo") ?? "").replace(/\/+$/, "");
    const isFlat = host.getAttribute("answer-format") === "flatten-objects";
    const fields = [["assignmentId", assignmentId], ...(isFlat ? flattened(answers) : [["taskAnswers", taskAnswers]])]
      .map(([name, value]) => make("input", { type: "hidden", name, value }));
    const action = `${origin}/mturk/externalSubmit`;
    const post = make("form", { method: "post", action, acceptCharset: "utf-8", hidden: true }, ...fields);
    document.body.append(post);
    HTMLFormElement.prototype.submit.call(post); // an answer named submit would hide the method
  }

  function crowdForm(host) {
    const form = make("form", {}, ...host.childNodes);
    host.append(form);
    const submits = 'crowd-button[form-action="submit"], [type="submit"], button:not([type])';
    if (!form.querySelector(submits)) form.append(make("p", {}, make("button", { type: "submit" }, "Submit")));
    const missing = missingTools(form);
    // Heard last, so that a template's own handler can add a field or call off the submission.
    window.addEventListener("submit", (event) => {
      if (event.target !== form || event.defaultPrevented) return;
      event.preventDefault();
      if (!missing.length) send(host);
    });
    if (missing.length) {
      const message = `This marketplace cannot show ${missing.join(", ")}. Please return the HIT.`;
      form.querySelectorAll(submits).forEach((each) => each.setAttribute("disabled", ""));
      form.prepend(make("p", { className: "crowd-problem", role: "alert" }, message));
    }
  }

  const built = new WeakSet();
  function build(host, builder) {
    if (built.has(host)) return;
    built.add(host);
    builder(host);
  }

  /** While the page is being parsed, an element does not have its children yet. */
  function whenParsed(action) {
    if (document.readyState !== "loading") action();
    else document.addEventListener("readystatechange", action, { once: true });
  }

  for (const [tag, builder] of Object.entries({ ...BUILDERS, "crowd-form": crowdForm })) {
    const element = class extends HTMLElement {
      connectedCallback() { whenParsed(() => build(this, builder)); }
    };
    if (tag === "crowd-form") {
      element.prototype.submit = function () { this.querySelector("form").requestSubmit(); };
    }
    customElements.define(tag, element);
  }
  document.head.append(make("style", {}, STYLE));
  document.addEventListener("DOMContentLoaded", () => {
    setTimeout(() => document.dispatchEvent(new Event("all-crowd-elements-ready", { bubbles: true })));
  });
})();
