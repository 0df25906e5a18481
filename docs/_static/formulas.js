// MathJax cannot break a formula over lines. Shrink one that is wider than its line, while it can
// still be read. Past that it scrolls, and the site's tests ask its author to break it.
const SMALLEST_FORMULA = 0.7;

function lineWidth(formula) {
  let line = formula.parentElement;
  while (getComputedStyle(line).display === "inline") line = line.parentElement;
  const { paddingLeft, paddingRight } = getComputedStyle(line);
  return line.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight);
}

function fitFormulas() {
  for (const formula of document.querySelectorAll(".math.shrunk")) {
    formula.classList.remove("shrunk", "too-wide");
  }
  const measured = [...document.querySelectorAll(".math:has(mjx-container)")].map((formula) => {
    const width = Math.max(formula.scrollWidth, formula.querySelector("mjx-math").offsetWidth);
    return [formula, lineWidth(formula), width];
  });
  for (const [formula, room, width] of measured) {
    if (room <= 0 || width <= room + 1) continue;
    const scale = (0.98 * room) / width;
    formula.style.setProperty("--scale", Math.max(scale, SMALLEST_FORMULA));
    formula.classList.add("shrunk");
    formula.classList.toggle("too-wide", scale < SMALLEST_FORMULA);
  }
}

addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  let width;
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width !== width) requestAnimationFrame(fitFormulas);
    width = contentRect.width;
  }).observe(document.querySelector("article"));
  document.addEventListener("toggle", fitFormulas, true);
});
