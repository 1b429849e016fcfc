const WATCH_MILLISECONDS = 4000;
const URGENT_SECONDS = 60;
const LONG_ANSWER = 50000;

function countDown(timer) {
  const end = Date.now() + 1000 * timer.dataset.seconds;
  const pad = (number) => String(number).padStart(2, "0");
  const tick = () => {
    const left = Math.max(0, Math.round((end - Date.now()) / 1000));
    const [hours, minutes] = [Math.floor(left / 3600), Math.floor(left / 60) % 60];
    const clock = `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(left % 60)}`;
    timer.textContent = left ? `${clock} left` : "Time is up";
    timer.classList.toggle("bad", left < URGENT_SECONDS);
    if (left) setTimeout(tick, 1000);
  };
  tick();
}

function isWithin(source, frame) {
  if (!source || source === window.top) return false;
  return source === frame.contentWindow || isWithin(source.parent, frame);
}

function submitWhatIsRelayed(frame, form) {
  let sent = false;
  window.addEventListener("message", ({ source, data }) => {
    if (sent || !isWithin(source, frame) || data?.assignmentId !== form.dataset.assignment) return;
    if (!Array.isArray(data.fields)) return;
    sent = true;
    form.elements.answer.value = JSON.stringify(data.fields);
    // Percent-encoding it as JSON could take an answer that was within the limit over it.
    if (form.elements.answer.value.length > LONG_ANSWER) form.enctype = "multipart/form-data";
    form.submit();
  });
  // Focusing a frame that has taken the focus itself can lose its place within.
  const focusFrame = () => document.activeElement === frame || frame.contentWindow.focus();
  frame.addEventListener("load", focusFrame);
  focusFrame();
}

function askBeforeLosingWork(returning, frame, answer) {
  let begun = false;
  answer.addEventListener("input", () => { begun = true; });
  window.addEventListener("message", ({ source, data }) => {
    begun ||= data === "begun" && source === frame?.contentWindow;
  });
  returning.addEventListener("submit", (event) => {
    if (begun && !confirm("Give this HIT back? What you have entered will be lost.")) event.preventDefault();
  });
}

function rememberChoice(box) {
  try {
    box.checked = localStorage.getItem(box.id) !== "false";
    box.addEventListener("change", () => localStorage.setItem(box.id, box.checked));
  } catch {
    // Storage is switched off, so the box starts ticked each time.
  }
}

// While the worker waits for HITs or for a decision, reload when there is news.
async function watch() {
  const waits = (page) => [...page.querySelectorAll("[data-watch]")].map((each) => each.innerHTML);
  const reply = document.hidden ? null : await fetch(location.href).catch(() => null);
  if (reply?.ok) {
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (String(waits(fresh)) !== String(waits(document))) {
      const address = new URL(location.href);
      address.searchParams.delete("notice");
      return location.replace(address);
    }
  }
  setTimeout(watch, WATCH_MILLISECONDS);
}

const [frame, answer, next] = ["hit", "answer", "next"].map((id) => document.getElementById(id));
document.querySelectorAll(".timer").forEach(countDown);
if (answer) history.replaceState(null, "", `/assignments/${answer.dataset.assignment}`);
if (frame && answer) submitWhatIsRelayed(frame, answer);
if (answer) askBeforeLosingWork(document.getElementById("return"), frame, answer);
if (next) rememberChoice(next);
if (document.querySelector("[data-watch]")) setTimeout(watch, WATCH_MILLISECONDS);
