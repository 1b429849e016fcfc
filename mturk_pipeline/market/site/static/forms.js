(() => {
  // Templates may put Amazon's address together as they run, or aim at the top window,
  // which the sandbox forbids.
  const site = new URLSearchParams(location.search).get("turkSubmitTo");
  const aim = (form) => {
    const attribute = (name) => Element.prototype.getAttribute.call(form, name) ?? "";
    const [, host, query] = attribute("action").match(/^(.*?)\/+mturk\/externalSubmit(.*)/) ?? [];
    if (!site || host === undefined) return;
    if (/\/\/(\w+\.)?mturk\.com$/.test(host)) form.setAttribute("action", `${site}/mturk/externalSubmit${query}`);
    if (/^_(top|parent)$/i.test(attribute("target"))) form.setAttribute("target", "_self");
  };
  // Both before and after the template's own handlers, which may set the action or stop the event.
  for (const capture of [true, false]) addEventListener("submit", ({ target }) => aim(target), capture);
  const { submit } = HTMLFormElement.prototype;
  HTMLFormElement.prototype.submit = function () { aim(this); submit.call(this); };
  addEventListener("input", () => parent.postMessage("begun", "*"), { capture: true, once: true });
})();
