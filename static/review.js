// The review queue's keys, and the reference embryos around the chosen stage.
const form = document.querySelector("#review");
const stages = [...(form?.stage ?? [])];
const chosen = () => stages.findIndex((stage) => stage.checked);

function showReferences() {
  const middle = Math.min(Math.max(chosen(), 1), stages.length - 2);
  form.querySelectorAll(".references li").forEach((card, index) => {
    card.hidden = chosen() < 0 || Math.abs(index - middle) > 1;
    card.classList.toggle("chosen", index === chosen());
  });
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest(".gene-box")) return;
  if (event.key === "Enter" && event.target.closest("a, button")) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const control = [...form.querySelectorAll("[data-key]")].find(
    ({ dataset }) => dataset.key.toLowerCase() === event.key.toLowerCase(),
  );
  if (!step && !control) return;
  event.preventDefault();
  if (step) {
    stages[Math.min(Math.max(chosen() + step, 0), stages.length - 1)].checked = true;
    showReferences();
  } else if (!event.repeat) {
    control.click(); // a held key must not confirm images unseen
  }
}

if (form) {
  form.addEventListener("change", showReferences);
  document.addEventListener("keydown", onKey);
  showReferences();
}
