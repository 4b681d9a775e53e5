// Lays out the tests that the page carries as JSON. Text only ever enters as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const tests = JSON.parse(byId("tests").textContent);
const number = new Intl.NumberFormat("en").format;
const SIGNS = { agrees: "", known: "~", differs: "✗" };

/** `element("td.faint", "text", child)`. Children that are null or false are left out. */
function element(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

/** The characters of `text`, with those marked that `reference` does not have in their place. */
function against(text, reference) {
  const runs = [];
  for (let at = 0; at < text.length; at++) {
    const differs = text[at] !== reference[at];
    if (runs.at(-1)?.differs !== differs) runs.push({ differs, text: "" });
    runs.at(-1).text += text[at];
  }
  return runs.map((run) => (run.differs ? element("mark", run.text) : run.text));
}

const table = (classes, ...rows) => element("div.scroll", element(`table.${classes}`, rows));

function outcomeTable({ rows }) {
  const reference = rows.find((row) => row.bits)?.bits;
  // A line of output has no bits, so its characters are marked.
  const isLine = (row) => /^…?"/.test(row.value);
  const line = rows.find(isLine)?.value;
  return table("outcomes", rows.map((row) =>
    element(`tr.${row.standing}.${row.host ? "" : "claim"}`,
      element("td", SIGNS[row.standing]),
      element("td", row.who),
      element("td.faint", row.host),
      element("td", isLine(row) ? against([...row.value], [...line]) : row.value),
      element("td", row.bits && against(row.bits, reference)),
      element("td.faint", row.variants))));
}

function laneTable({ lanes, columns }) {
  const head = columns.map((who) => Object.assign(element("th", who), { colSpan: 2 }));
  return table("lanes", element("tr", element("th"), element("th"), head), lanes.map((lane) =>
    element(`tr.${lane.differs ? "differs" : ""}`,
      element("td", lane.differs && SIGNS.differs),
      element("td.faint", lane.name),
      lane.cells.map(([value, bits]) =>
        [element("td", against(bits, lane.cells[0][1])), element("td", value)]))));
}

/** One lane of each distinct value in binary: a float in its three parts, an integer in bytes. */
function bitTable(lane, columns, title) {
  const width = (lane.cells[0][1].length - 2) * 4;
  const values = lane.cells.map(([, hex]) => BigInt(hex).toString(2).padStart(width, "0"));
  const point = width - lane.fraction;
  const parts = lane.fraction
    ? [["sign", 0, 1], ["exponent", 1, point], ["fraction", point, width]]
    : Array.from({ length: width / 8 }, (_, byte) => ["whole", 8 * byte, 8 * byte + 8]);
  const head = parts.map(([name, from, to]) => {
    const changed = values.some((bits) => bits.slice(from, to) !== values[0].slice(from, to));
    const label = lane.fraction ? name : `${width - 1 - from}–${width - to}`;
    return element(`th.part.${changed ? "changed" : ""}`, label);
  });
  return table("bits", element("tr", element("th", title), head), values.map((bits, at) =>
    element("tr", element("th", columns[at]), parts.map(([name, from, to]) =>
      element(`td.part.${name}`, against(bits.slice(from, to), values[0].slice(from, to)))))));
}

function comparison(shown) {
  const several = shown.lanes.length > 1;
  const messages = new Map();
  for (const row of shown.rows.filter((row) => row.message)) {
    const text = row.message.join("\n");
    messages.set(text, (messages.get(text) ?? new Set()).add(row.who));
  }
  return element("div.case",
    element("p.mono", shown.case),
    outcomeTable(shown),
    several && laneTable(shown),
    shown.lanes.filter((lane) => lane.differs)
      .map((lane) => bitTable(lane, shown.columns, several && lane.name)),
    [...messages].map(([text, from]) => element("pre", `${[...from].join(", ")}:\n${text}`)),
    shown.notes.map((note) => element("p", note)));
}

/** The first case, and the others behind a fold. */
function comparisons([first, ...others], rest) {
  const end = rest && element("p.faint", rest);
  const fold = element("details", element("summary", `Show ${number(others.length)} more`));
  fold.addEventListener("toggle", () => fold.append(...others.map(comparison), end ?? ""), { once: true });
  return [first && comparison(first), others.length > 0 ? fold : end];
}

function operandMap({ axes: [[first, rows], [second, columns]], cells }) {
  const cell = ([ran, failed], row, column) => {
    const share = !ran ? "none" : !failed ? "" : failed < ran ? "some" : "every";
    const where = `${first} = ${rows[row]}\n${second} = ${columns[column]}`;
    const title = `${where}\n${number(failed)} of ${number(ran)} failed`;
    return Object.assign(element(`td.${share}`), { title });
  };
  const label = (text, line) =>
    element(`th.${line.some(([, failed]) => failed) ? "changed" : ""}`, element("span", text));
  const keys = { every: "all fail", some: "some fail", "": "none fails", none: "no case" };
  return element("figure",
    element("figcaption", `Where it fails: ${first} down, ${second} across.`,
      Object.entries(keys).map(([share, words]) => [element(`span.key.${share}`), words])),
    table("map",
      element("tbody", cells.map((line, row) =>
        element("tr", label(rows[row], line), line.map((it, column) => cell(it, row, column))))),
      element("tfoot", element("tr", element("th"),
        columns.map((text, column) => label(text, cells.map((line) => line[column])))))));
}

function card(test) {
  const mark = test.mark === "pass" && test.known.length ? "known" : test.mark;
  return element("article",
    element("h3", element(`span.badge.${mark === "skip" ? "known" : mark}`, mark.toUpperCase()),
      " ", test.name, element("span.faint", test.tally)),
    test.code && element("pre", test.code),
    test.failures.map((failure) => element("div.group.fail",
      element("h4", failure.headline, element("span.faint", failure.place)),
      failure.message && element("pre", failure.message),
      comparisons(failure.examples, failure.rest),
      failure.explanation && explanation(failure.explanation))),
    test.map && operandMap(test.map),
    test.known.map(([words, example]) =>
      element("div.group.known", element("h4", `known: ${words}`), example && comparison(example))),
    test.skips.map((words) => element("p.faint", words)),
    test.outcomes.length > 0 && element("div.group.pass", comparisons(test.outcomes)),
    test.brief && element("p.faint", "Shortened to keep the page small. Rerun it alone for the rest."),
    element("div.rerun", element("span.faint", "rerun"), element("pre", test.rerun)));
}

function gridRow(test) {
  const cells = test.cells.map(([mark, cases, failed, known, skipped, partly]) => {
    if (mark === "fail") return element("td.fail", failed ? `✗ ${number(failed)} of ${number(cases)}` : "✗ failed");
    if (mark === "no-verdict") return element("td.stopped", "no verdict");
    if (mark === "stopped") return element("td.stopped", "stopped");
    if (mark === "skip") return element("td.skip", "not checked");
    const gap = (count, words) => count > 0 && element("span.faint", ` ${number(count)} ${words}`);
    const gaps = [gap(skipped, "skipped"), gap(partly, "skipped in part")];
    if (known) return element("td.known", `~ ${number(known)} known`, gaps);
    return element("td.pass", `✓ ${number(cases)}`, gaps);
  });
  // A failure may blame no target, and its row must not look clean.
  const sign = test.mark === "fail" && !test.cells.some(([mark]) => mark === "fail");
  const name = element("th", element("button", test.name), sign && [" ", element("span.badge.fail", "FAIL")]);
  const row = element("tr", name, element("td.code", test.code.slice(0, 200)), cells);
  row.addEventListener("click", () => {
    showCards([test], "Selected test", row);
    byId("details").scrollIntoView({ block: "nearest" });
  });
  return row;
}

/** Fills `parent` a page at a time; `button` asks for the next. */
function paged(parent, button, items, size, render) {
  let shown = 0;
  button.onclick = () => {
    parent.append(...items.slice(shown, (shown += size)).map(render));
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${number(items.length - shown)} left)`;
  };
  parent.replaceChildren();
  button.onclick();
}

function showCards(chosen, title, row) {
  document.querySelector("[aria-current]")?.removeAttribute("aria-current");
  row?.setAttribute("aria-current", "true");
  byId("back").hidden = !row;
  byId("details").hidden = chosen.length === 0;
  byId("details").querySelector("span").textContent = title;
  paged(byId("cards"), byId("more-cards"), chosen, 10, card);
}

const STANDINGS = {
  all: () => true,
  failed: (test) => ["fail", "no-verdict", "stopped"].includes(test.mark),
  known: (test) => test.known.length > 0,
  skipped: (test) => test.mark === "skip" || test.skips.length > 0,
};

function refresh() {
  const words = byId("words").value.toLowerCase().split(/\s+/).filter(Boolean);
  const text = (test) =>
    (test.text ??= [test.name, test.code, ...test.failures.map((it) => it.headline)].join("\n").toLowerCase());
  const matches = tests.filter(STANDINGS[byId("standing").value])
    .filter((test) => words.every((word) => text(test).includes(word)));
  const notable = matches.filter((test) => test.mark === "fail" || test.known.length);
  byId("matches").value = `${number(matches.length)} of ${number(tests.length)}`;
  byId("grid").classList.toggle("alone", notable.length === 0);
  paged(document.querySelector("#grid tbody"), byId("more-rows"), matches, 200, gridRow);
  showCards(notable, notable[0]?.mark === "fail" ? "Failures" : "Known differences");
}

byId("filter").addEventListener("input", refresh);
byId("filter").addEventListener("submit", (event) => event.preventDefault());
byId("back").addEventListener("click", refresh);
refresh();
document.querySelector("main").hidden = false;
