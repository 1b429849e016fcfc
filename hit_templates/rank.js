const list = byId("cards"), cards = () => [...list.children];
const rankOf = (card) => form.elements[list.dataset.field + "_" + card.dataset.place];
const ranking = list.closest("fieldset");

function keepOrder() {
  cards().forEach((card, index) => { rankOf(card).value = index + 1; });
  setAnswer(rankOf(current), rankOf(current).value);
}

ranking.addEventListener("input", ({ target }) => {
  if (!target.name || !rankOf(current).value) return;
  const ranked = cards().sort((a, b) => rankOf(a).value - rankOf(b).value);
  // Only a restored draft has another order than the page.
  if (ranked.some((card, index) => card !== list.children[index])) list.append(...ranked);
  const names = ranked.map((card) => card.querySelector("h2").textContent);
  progress.dataset.count = ranking.dataset.order.replace("{cards}", names.join(", "));
});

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
    const reached = (slot) => (!across ? y > slot.top : document.dir === "rtl" ? x < slot.right : x > slot.left);
    move(card, slots.slice(1).filter(reached).length);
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
ranking.addEventListener("shortcut", (event) => {
  const key = event.detail, forward = document.dir === "rtl" ? -1 : 1, card = current;
  const step = { arrowleft: -forward, arrowup: -1, arrowright: forward, arrowdown: 1 }[key];
  const picked = items.find((each) => each.dataset.letter === key);
  if (step && !document.activeElement.matches("input")) move(card, cards().indexOf(card) + step);
  else if (items[key - 1]) move(card, key - 1);
  else if (!picked && key !== "k") return;
  event.preventDefault();
  (picked || card).focus();
  if (!picked) keepOrder();
});
