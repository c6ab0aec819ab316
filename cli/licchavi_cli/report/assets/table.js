// The table of all items. Only the rows on show are in the document, and users' text only ever
// enters it through textContent.
"use strict";

const PAGE = 25;
const MOST_PRINTED = 1000;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("listing").textContent);
const [low, high] = data.scale;
const ranked = data.score.length; // Later rows have too few voters, and no figures.
data.change = data.score.map((score, row) => Math.abs(score - data.tally[row]));

const digits = { minimumFractionDigits: Math.min(data.decimals, 20) };
digits.maximumFractionDigits = digits.minimumFractionDigits;
const whole = new Intl.NumberFormat("en").format;
const amount = new Intl.NumberFormat("en", digits).format;
const signed = new Intl.NumberFormat("en", { ...digits, signDisplay: "exceptZero" }).format;
const asScore = (value) => (low < 0 ? signed : amount)(value).replace("-", "−");
const place = (value) => `${100 * Math.min(Math.max((value - low) / (high - low), 0), 1)}%`;
const compareText = new Intl.Collator(undefined, { numeric: true }).compare;
// Searches ignore case, accents and character width.
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

let key = "score";
let direction = -1;
let sorted = [];
let matches = [];
let limit = PAGE;
let searchable;

function drawRow(row) {
  const element = byId("row").content.firstElementChild.cloneNode(true);
  const part = (selector) => element.querySelector(selector);
  const write = (selector, text) => (part(selector).textContent = text);
  write("bdi", data.label[row]);
  write(".label small", data.id[row] && `#${data.id[row]}`);
  if (row >= ranked) {
    element.querySelectorAll("[data-name]").forEach((cell) => cell.remove());
    Object.assign(part(".plot"), { className: "withheld", colSpan: 6 });
    write(".withheld", "Too few voters to show");
    return element;
  }
  const [score, tally, margin] = [data.score[row], data.tally[row], data.margin[row]];
  write(".rank", whole(row + 1));
  write(".score b", asScore(score));
  write(".score small", `± ${amount(margin)}`);
  write(".tally", asScore(tally));
  write(".spread", amount(data.spread[row]));
  write(".voters", whole(data.voters[row]));
  write(".fakes", `≥ ${whole(data.fakes[row])}`);
  const moved = score > tally ? "Corrected up" : "Corrected down";
  write(".flag", ["", moved, "Outcome reversed"][data.flag[row]]);
  part(".flag").classList.toggle("strong", data.flag[row] === 2);
  const places = { "at-score": score, "at-tally": tally, from: score - margin, to: score + margin };
  for (const [name, value] of Object.entries(places)) {
    part(".gauge").style.setProperty(`--${name}`, place(value));
  }
  return element;
}

function draw(count = limit) {
  const rows = matches.slice(0, count);
  byId("rows").replaceChildren(...rows.map(drawRow));
  byId("more").hidden = rows.length === matches.length;
  byId("status").textContent = matches.length
    ? `Showing ${whole(rows.length)} of ${whole(matches.length)}`
    : "No item matches";
}

function filter() {
  const words = folded(byId("search").value).split(/\s+/).filter(Boolean);
  const onlyCorrected = byId("only-corrected").checked;
  if (words.length) searchable ??= data.label.map((text, row) => folded(`${text} #${data.id[row]}`));
  matches = sorted.filter(
    (row) => (!onlyCorrected || data.flag[row]) && words.every((w) => searchable[row].includes(w)),
  );
  limit = PAGE;
  draw();
}

function sort(newKey, newDirection) {
  [key, direction] = [newKey, Number(newDirection)];
  const values = data[key];
  const compare = key === "label" ? compareText : (a, b) => a - b;
  const rows = [...data.label.keys()];
  const withoutValue = rows.splice(values.length);
  sorted = rows.sort((a, b) => direction * compare(values[a], values[b])).concat(withoutValue);
  for (const heading of document.querySelectorAll("[data-key]")) {
    if (heading.dataset.key !== key) heading.removeAttribute("aria-sort");
    else heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  }
  byId("order").value = `${key}:${direction}`;
  if (byId("order").selectedIndex < 0) byId("order").value = "";
  filter();
}

for (const heading of document.querySelectorAll("[data-key]")) {
  const own = heading.dataset.key;
  heading.onclick = () => sort(own, own === key ? -direction : own === "label" ? 1 : -1);
}
byId("order").onchange = (event) => sort(...event.target.value.split(":"));
byId("search").oninput = byId("only-corrected").onchange = filter;
byId("more").onclick = () => draw((limit += Math.min(3 * limit, 500)));
byId("see-corrected")?.addEventListener("click", () => {
  byId("search").value = "";
  byId("only-corrected").checked = true;
  sort("change", -1);
});
addEventListener("beforeprint", () => draw(Math.max(limit, MOST_PRINTED)));
addEventListener("afterprint", () => draw());

sort(key, direction);
byId("browser").hidden = false;
