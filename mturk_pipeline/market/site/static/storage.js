(() => {
  // A sandboxed page throws when it touches storage. These stand-ins last as long as the page.
  const standIn = (owner, name, property) => {
    try {
      void owner[name];
    } catch {
      Object.defineProperty(owner, name, property);
    }
  };
  for (const name of ["localStorage", "sessionStorage"]) {
    const store = Object.create({
      getItem: (key) => (Object.hasOwn(store, key) ? String(store[key]) : null),
      setItem: (key, value) => void (store[key] = String(value)),
      removeItem: (key) => void delete store[key],
      clear: () => Object.keys(store).forEach((key) => delete store[key]),
      key: (index) => Object.keys(store)[index] ?? null,
      get length() { return Object.keys(store).length; },
    });
    standIn(window, name, { value: store });
  }
  const jar = new Map();
  standIn(document, "cookie", {
    get: () => [...jar.values()].join("; "),
    set: (text) => jar.set(text.split("=")[0].trim(), text.split(";")[0].trim()),
  });
})();
