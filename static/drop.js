// Send a photograph as soon as it is chosen, or dropped or pasted anywhere on a page with a drop zone.
const zone = () => document.querySelector("form.drop");

function send(files) {
  const form = zone();
  const status = form.querySelector("[role=status]");
  if (files.length > 1) {
    status.textContent = "One photograph at a time, please. Curators add batches in admin.";
    return;
  }
  form.image.files = files;
  status.textContent = `Looking at ${files[0].name}…`;
  form.submit();
}

document.addEventListener("change", ({ target }) => {
  if (target.form === zone() && target.files?.length) send(target.files);
});
for (const [name, source] of [["drop", "dataTransfer"], ["paste", "clipboardData"]]) {
  document.addEventListener(name, (event) => {
    document.body.classList.remove("dragging");
    if (!zone() || !event[source].files.length) return;
    event.preventDefault();
    send(event[source].files);
  });
}
document.addEventListener("dragover", (event) => {
  if (!zone() || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dragging"));
// Coming back to the page, the same file can be chosen again.
window.addEventListener("pageshow", () => {
  zone()?.reset();
  zone()?.querySelector("[role=status]").replaceChildren();
});
