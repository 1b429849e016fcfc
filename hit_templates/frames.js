function enlarge(frames) {
  const view = document.body.appendChild(document.createElement("dialog"));
  view.classList.toggle("turned", frames.matches(".turned"));
  view.innerHTML = "<button>Close</button>";
  view.append(frames.querySelector(":not([hidden])").cloneNode());
  view.onclick = () => view.close();
  view.onclose = () => { view.remove(); frames.closest(".item").focus({ preventScroll: true }); };
  view.onkeydown = (event) => event.stopPropagation();
  view.showModal();
}

for (const frames of all(".frames")) {
  const images = [...frames.children], slider = frames.nextElementSibling?.querySelector("input");
  const warn = () => {
    if (frames.previousElementSibling?.matches(".notice")) return;
    frames.insertAdjacentHTML("beforebegin",
      '<p class="notice" role="alert">An image did not load. Reload the page, or return the HIT.</p>');
  };
  for (const image of images) {
    image.draggable = false;
    image.onerror = warn;
    if (image.complete) image.decode().catch(warn);
  }
  if (frames.closest(".item")) {
    const zoom = frames.parentElement.appendChild(document.createElement("button"));
    Object.assign(zoom, { type: "button", className: "zoom", textContent: "Enlarge" });
    zoom.onclick = () => enlarge(frames);
  }
  if (images.length < 2) continue;
  const show = () => images.forEach((image, index) => { image.hidden = index + 1 != slider.value; });
  slider.addEventListener("input", show);
  // Dragging a card puts it in order, so there only the slider rotates.
  if (frames.closest(".card")) continue;
  frames.classList.add("stack");
  frames.onpointerdown = (down) => {
    const first = Number(slider.value);
    frames.setPointerCapture(down.pointerId);
    frames.onpointermove = (move) => {
      slider.value = first + (move.clientX - down.clientX) / frames.clientWidth * images.length;
      show();
    };
  };
  frames.onlostpointercapture = () => { frames.onpointermove = null; };
}
