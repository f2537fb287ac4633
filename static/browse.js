// The anatomy tree fetches a branch when it is first opened, and a structure's genes when it is chosen.
const terms = document.getElementById("terms");
const genes = document.getElementById("genes");
const narrow = document.getElementById("narrow");
let latest;

async function fragment(term, part, query) {
  const response = await fetch(`${term}/${part}/?${query}`);
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

async function open(button, wanted) {
  const item = button.parentElement;
  button.setAttribute("aria-expanded", wanted);
  if (!wanted || item.dataset.fetched) return;
  item.dataset.fetched = true;
  try {
    item.insertAdjacentHTML("beforeend", await fragment(item.dataset.term, "branches", location.search.slice(1)));
  } catch {
    delete item.dataset.fetched;
    button.setAttribute("aria-expanded", false);
  }
}

async function showGenes(search) {
  const query = (latest = new URLSearchParams(search));
  if (narrow) query.set("list", "on");
  const html = await fragment(query.get("term"), "genes", query);
  if (query !== latest) return;
  genes.innerHTML = html;
  genes.scrollTop = 0;
  history.replaceState(null, "", `?${query}`);
  for (const other of document.querySelectorAll("[data-follows]")) {
    const own = new URLSearchParams(other.search);
    own.set("term", query.get("term"));
    for (const name of ["page", "start"]) own.delete(name);
    other.search = own;
  }
}

// On a phone the genes lie below the whole tree.
function reveal() {
  if (genes.offsetLeft === terms.offsetLeft) genes.focus();
}

async function choose(link) {
  const inTree = terms.contains(link);
  if (inTree) {
    for (const other of terms.querySelectorAll(".branches [aria-current]")) other.removeAttribute("aria-current");
    link.setAttribute("aria-current", "true");
  }
  await showGenes(link.search).catch(() => location.assign(link));
  inTree ? reveal() : genes.focus();
}

document.addEventListener("click", (event) => {
  const button = event.target.closest(".branches button");
  const link = event.target.closest(".branches a, #genes nav a");
  if (button) open(button, button.getAttribute("aria-expanded") === "false");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    choose(link);
  }
});

// Up and down walk the structures that show, right opens one, and left closes it or goes to its parent.
terms?.addEventListener("keydown", (event) => {
  const item = event.target.closest(".branches li");
  if (!item || !event.key.startsWith("Arrow") || event.altKey) return;
  event.preventDefault();
  const links = [...terms.querySelectorAll(".branches a")].filter((link) => link.offsetParent);
  const button = item.querySelector(":scope > button");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) links[links.indexOf(item.querySelector("a")) + step]?.focus();
  else if (event.key === "ArrowRight") button && open(button, true);
  else if (button?.getAttribute("aria-expanded") === "true") open(button, false);
  else item.parentElement.closest("li")?.querySelector("a").focus();
});

narrow?.addEventListener("input", () => {
  const words = narrow.value.toLowerCase().split(/\s+/);
  const items = [...terms.querySelectorAll(".branches li")];
  for (const item of items) {
    const name = item.querySelector("a").textContent.toLowerCase();
    item.hidden = !words.every((word) => name.includes(word));
  }
  const shown = items.filter((item) => !item.hidden).length;
  document.getElementById("narrowed").textContent = narrow.value && `${shown} of ${items.length} terms`;
});

// An address that names a structure comes with its heading alone.
if (genes?.querySelector("h2")) showGenes(location.search).then(reveal, () => {});
