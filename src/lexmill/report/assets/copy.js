const COPIED_LABEL_MILLISECONDS = 2000;

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const source = document.getElementById(button.dataset.copy);
    getSelection().selectAllChildren(source);
    // A page served over plain HTTP has no navigator.clipboard.
    const isCopied = navigator.clipboard
      ? await navigator.clipboard.writeText(source.textContent).then(() => true, () => false)
      : document.execCommand("copy");
    button.textContent = isCopied ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), COPIED_LABEL_MILLISECONDS);
  });
}
