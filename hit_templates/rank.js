const list = byId("cards"), cards = () => [...list.children];
const rankOf = (card) => form.elements["rank_" + card.dataset.place];

function keepOrder() {
  cards().forEach((card, index) => { rankOf(card).value = index + 1; });
  record(...items);
  const names = cards().map((card) => card.querySelector("h2").textContent);
  if (!preview) byId("progress").textContent = "Your order: " + names.join(", ");
}

// The other cards move around this one, which thereby keeps the focus and the finger.
function move(card, index) {
  const others = cards().filter((other) => other !== card), cut = Math.max(index, 0);
  card.before(...others.slice(0, cut));
  card.after(...others.slice(cut));
}

list.addEventListener("click", (event) => {
  const button = event.target.closest("[data-move]"), card = event.target.closest(".card");
  if (!button) return;
  move(card, cards().indexOf(card) + Number(button.dataset.move));
  keepOrder();
  card.focus();
});

list.addEventListener("pointerdown", (down) => {
  const card = down.target.closest(".card");
  if (!card || down.button || !down.isPrimary || down.target.closest("button, label")) return;
  // A finger drags by the card's bar, and scrolls the page anywhere else.
  if (down.pointerType === "touch" && !down.target.closest(".grip")) return;
  const before = cards(), slots = before.map((each) => each.getBoundingClientRect());
  const [across, home] = [slots[0].top === slots[1].top, slots[before.indexOf(card)]];
  const scrolled = scrollY;
  card.setPointerCapture(down.pointerId);
  card.classList.add("held");
  card.onpointermove = (event) => {
    const [dx, dy] = [event.pageX - down.pageX, event.pageY - down.pageY];
    const [x, y] = [down.clientX + dx, down.clientY + dy];
    move(card, slots.slice(1).filter((slot) => (across ? x > slot.left : y > slot.top)).length);
    card.style.translate = "";
    const now = card.getBoundingClientRect();
    card.style.translate = `${home.left + dx - now.left}px ${home.top + scrolled + dy - now.top - scrollY}px`;
  };
  card.onlostpointercapture = () => {
    card.onpointermove = null;
    card.style.translate = "";
    card.classList.remove("held");
    if (cards().indexOf(card) !== before.indexOf(card)) keepOrder();
  };
});

byId("keep").onclick = () => { keepOrder(); submit.focus(); };
form.dataset.waiting = "Move a card, or keep this order.";
start((card) => Boolean(rankOf(card).value), (key, card, target) => {
  const step = { arrowleft: -1, arrowup: -1, arrowright: 1, arrowdown: 1 }[key];
  if (step && target === card) move(card, cards().indexOf(card) + step);
  else if (items[key - 1]) move(card, key - 1);
  else if (key !== "k") return false;
  keepOrder();
  return true;
});
