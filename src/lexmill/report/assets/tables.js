// Phones hide scrollbars, so a table that is wider than its container gets a visible hint.
const overflowObserver = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    target.classList.toggle("overflowing", target.scrollWidth > target.clientWidth + 1);
  }
});
for (const container of document.querySelectorAll(".scroll")) overflowObserver.observe(container);
