// Lists the PASSAGES that have every word of the query, each with an excerpt. _ext/search.py
// writes them.
const EXCERPT = 220; // characters
const MOST_RESULTS = 50;

// Plain and in lower case, so that m3mdc finds M³MDC. No character changes its place.
const folded = (text) => text.replace(/[^\0-\x7f]/g, (c) => c.normalize("NFKD")[0]).toLowerCase();

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

// Words in a heading count most, and then the whole query in the text.
function score([, place, text], words) {
  const [heading, body] = [folded(place), folded(text)];
  if (!words.every((word) => heading.includes(word) || body.includes(word))) return 0;
  const own = heading.split(" › ").pop();
  const inHeading = words.filter((word) => own.includes(word)).length / words.length;
  const isName = own.split(".").pop() === words.join(" ");
  return 1 + 10 * isName + 5 * inHeading + Math.log(body.split(words.join(" ")).length);
}

function excerpt(text, words) {
  const places = [words.join(" "), ...words].map((word) => folded(text).indexOf(word));
  const found = places.find((place) => place >= 0) ?? 0;
  const start = found < EXCERPT / 3 ? 0 : text.lastIndexOf(" ", found - EXCERPT / 3) + 1;
  const pieces = text.slice(start, start + EXCERPT).split(/( )/);
  const isSought = (piece) => words.some((word) => folded(piece).includes(word));
  const marked = pieces.map((piece) => (isSought(piece) ? element("mark", piece) : piece));
  return element("p", start ? "…" : "", ...marked, start + EXCERPT < text.length ? "…" : "");
}

const query = new URLSearchParams(location.search).get("q") ?? "";
// A final s is dropped, so that "phrases" finds "phrase" too.
const words = folded(query).split(/\s+/).filter(Boolean);
words.push(...words.splice(-1).map((word) => word.replace(/(?<=[a-z]{3})s$/, "")));
const scored = words.length ? PASSAGES.map((passage) => [score(passage, words), passage]) : [];
const hits = scored.filter(([points]) => points).sort((a, b) => b[0] - a[0]);
const items = hits.slice(0, MOST_RESULTS).map(([, [address, place, text]]) => {
  const link = Object.assign(element("a", place), { href: address });
  return element("li", link, excerpt(text, words));
});
const summary = element("p", `${hits.length} found for “${query}”.`);
document.getElementById("search-results").append(summary, element("ol", ...items));
document.querySelector(".sidebar-search").value = query;
