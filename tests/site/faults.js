// What a reader of this page could not see or read. Gives a list of complaints.
async ({ onPaper }) => {
  const faults = [];
  const all = (selector) => [...document.querySelectorAll(selector)];
  const frame = () => new Promise(requestAnimationFrame);
  const words = (element) => element.textContent.trim().replace(/\s+/g, " ").slice(0, 70);
  const say = (fault, element) => faults.push(`${fault}: <${element.localName}> ${words(element)}`);

  await window.MathJax?.startup?.promise;
  for (const fold of all("details")) fold.open = true;
  for (const image of all("img")) image.loading = "eager";
  await Promise.allSettled([document.fonts.ready, ...all("img").map((image) => image.decode())]);
  for (let n = 0; n < 3; n++) await frame();

  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.push("the page scrolls sideways");

  // On a screen, code and tables of figures may scroll in their own boxes. Nothing else may.
  const mayScroll = "pre, .table-box:not(.wordy)";
  const unseen = "mjx-container > *, svg > *, option, .table-box.wordy thead";
  const article = document.querySelector("article");
  const edges = article.getBoundingClientRect();
  const visit = (element) => {
    if (element.matches(unseen)) return;
    const style = getComputedStyle(element);
    if (style.display === "none") return;
    const box = element.getBoundingClientRect();
    // Headings and signatures have a margin of their own that reaches a little past the text's.
    if (box.width && (box.right > edges.right + 9 || box.left < edges.left - 9)) {
      return say("sticks out", element);
    }
    if (style.overflowX !== "visible" && style.display !== "inline") {
      const scrolls = /auto|scroll/.test(style.overflowX);
      if (scrolls && element.closest("span.math")) return say("inline formula scrolls", element);
      if (element.scrollHeight > element.clientHeight + 2) say("cut off below", element);
      if (element.scrollWidth > element.clientWidth + 1) {
        const isAllowed = scrolls && !onPaper && element.matches(mayScroll);
        return isAllowed || say("cut off at the side", element);
      }
    }
    if (element.localName !== "pre") [...element.children].forEach(visit);
  };
  [...article.children].forEach(visit);

  // MathJax sets a command that it does not know in red, and goes on.
  for (const error of all("mjx-merror, mjx-mtext[style*='color: red']")) {
    say("bad formula", error.closest("mjx-container"));
  }
  for (const formula of all(".math:not(:has(mjx-container))")) say("formula not set", formula);

  for (const image of all("img")) {
    const name = image.src.split("/").pop().slice(0, 40);
    const isReal = image.alt.trim().split(/\s+/).length >= 3 && !/\w{20}|\.png|<Figure/.test(image.alt);
    if (!isReal) faults.push(`no real alt text: ${name}`);
    if (!image.naturalWidth) faults.push(`image not loaded: ${name}`);
  }
  return faults;
};
