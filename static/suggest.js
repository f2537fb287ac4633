// Arrow keys walk from the gene box through its suggestions, and Escape closes them.
document.addEventListener("keydown", (event) => {
  const box = event.target.closest(".gene-box");
  if (!box) return;
  const stops = [...box.querySelectorAll("input, .suggestions a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    stops.at((stops.indexOf(event.target) + step) % stops.length).focus();
  } else if (event.key === "Escape") {
    stops[0].focus();
    box.querySelector(".suggestions").replaceChildren();
  }
});
