// The time slider, the film and the choice of a spot. The strip of maps below is the list of frames.
const $ = (id) => document.getElementById(id);
const frames = [...$("strip").querySelectorAll("a")];
const pictured = frames.filter((frame) => !("empty" in frame.dataset));
const [viewer, map, slider, button, form] = ["viewer", "map", "time", "play", "spot-form"].map($);
const { x, y } = form.elements;
const STEPS = { ArrowLeft: [-1.25, 0], ArrowRight: [1.25, 0], ArrowUp: [0, -3.125], ArrowDown: [0, 3.125] };
const SETTLE_MILLISECONDS = 200;
let playing = null;
let settling;

function show(frame) {
  const { id, top } = frame.dataset;
  const title = frame.querySelector("b").textContent;
  slider.value = frames.indexOf(frame);
  slider.setAttribute("aria-valuetext", title);
  Object.assign(map.querySelector("img"), { src: frame.querySelector("img").src, alt: `Map of ${title}` });
  $("map-title").textContent = title;
  $("map-caption").textContent = frame.querySelector("small").textContent;
  $("map-top").textContent = top;
  $("strip").querySelector("[aria-current]").removeAttribute("aria-current");
  frame.setAttribute("aria-current", "true");
  for (const input of document.querySelectorAll("main input[name=stage]")) input.value = id;
  for (const link of document.querySelectorAll("[data-file]")) {
    link.pathname = `${viewer.dataset.maps}${id}/${link.dataset.file}/`;
    setParameters(link, { top });
  }
}

function setParameters(link, values) {
  const query = new URLSearchParams(link.search);
  for (const [name, value] of Object.entries(values)) value ? query.set(name, value) : query.delete(name);
  link.search = query;
}

// The address and the links come to name what is shown, so that it can be shared.
function remember() {
  const address = new URL(frames[slider.value].href);
  const state = { stage: frames[slider.value].dataset.id, x: x.value, y: y.value };
  for (const link of [address, ...document.querySelectorAll("[data-follows]")]) setParameters(link, state);
  history.replaceState(null, "", address);
}

function settle() {
  clearTimeout(settling);
  settling = setTimeout(() => (form.checkValidity() ? form.requestSubmit() : remember()), SETTLE_MILLISECONDS);
}

function pause() {
  playing = null;
  button.textContent = "Play";
}

function load(frame) {
  const picture = frame.querySelector("img");
  picture.loading = "eager";
  return picture.decode().catch(() => {});
}

async function play() {
  const run = (playing = Symbol());
  button.textContent = "Pause";
  clearTimeout(settling);
  $("spot").replaceChildren(); // its genes belong to the frame that is left
  const later = pictured.filter((frame) => frames.indexOf(frame) > slider.value);
  const rest = later.length ? later : pictured;
  for (const [index, frame] of rest.entries()) {
    const pace = new Promise((resolve) => setTimeout(resolve, index && viewer.dataset.pace));
    rest.slice(index + 1, index + 5).forEach(load);
    await Promise.all([load(frame), pace]);
    if (playing !== run) return;
    show(frame);
  }
  pause();
  settle();
}

function mark() {
  $("marker").setAttribute("visibility", "visible");
  for (const ring of $("marker").children) {
    ring.setAttribute("cx", `${x.value}%`);
    ring.setAttribute("cy", `${y.value}%`);
  }
}

function moveTo(...percentages) {
  [x.value, y.value] = percentages.map((value) => +Math.min(Math.max(value, 0), 100).toFixed(1));
  mark();
}

const current = () => [x, y].map((input) => Number(input.value || 50));

button.addEventListener("click", () => {
  if (!playing) return play();
  pause();
  settle();
});

slider.addEventListener("input", () => {
  pause();
  show(frames[slider.value]);
  settle();
});

$("strip").addEventListener("click", (event) => {
  const frame = event.target.closest("a");
  if (!frame || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  pause();
  show(frame);
  settle();
  slider.focus({ preventScroll: true });
  viewer.scrollIntoView({ block: "nearest" });
});

map.addEventListener("click", (event) => {
  const box = map.querySelector("img").getBoundingClientRect();
  const pointed = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  moveTo(...(event.detail ? pointed.map((share) => 100 * share) : current())); // a key's click has no detail
  form.requestSubmit();
});

map.addEventListener("keydown", (event) => {
  const step = STEPS[event.key];
  if (!step) return;
  event.preventDefault();
  moveTo(...current().map((value, axis) => value + step[axis] * (event.shiftKey ? 4 : 1)));
  settle();
});

form.addEventListener("submit", () => {
  clearTimeout(settling);
  pause();
  mark();
  remember();
});

$("spot").addEventListener("htmx:afterSwap", () => {
  $("spot-status").textContent = $("spot").querySelector("h2")?.textContent ?? "";
});
