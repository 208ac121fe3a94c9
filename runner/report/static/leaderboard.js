// The leaderboard: sorted, filtered, and drawn a page at a time.

const PAGE = 20;
const MARKS = { best: "best", tied: "not significantly worse", simplest: "simplest, not significantly worse" };
const board = (remembered.board ??= { filter: "", column: "#", direction: 1, limit: PAGE, opened: {} });

const architectureOf = (trial) => report.architectures[trial.architecture];
const standingOf = (trial) => MARKS[trial.mark] ?? (trial.status === "pruned" ? `pruned at epoch ${trial.epochs}` : trial.status);

// The bars share one scale, wide enough for the first ten trials unless those are far behind.
const [barLow, barHigh] = (() => {
  const near = (trial) => Math.abs(trial.score - complete[0].score) <= 2 * Math.abs(complete[0].score);
  return extent(complete.slice(0, 10).filter(near).flatMap((trial) => trial.interval ?? [trial.score]));
})();

function bar(trial) {
  const made = element("div", { className: `range ${colourClass(trial.architecture)}` });
  if (trial.status !== "done" || !(barHigh > barLow)) return made;
  const share = (value) => Math.min(100, Math.max(0, (100 * (value - barLow)) / (barHigh - barLow)));
  const [from, to] = (trial.interval ?? [0, 0]).map(share);
  made.append(element("i", { style: `left: ${from}%; width: ${to - from}%` }));
  const beyond = trial.score < barLow ? "below" : trial.score > barHigh ? "above" : "";
  made.append(element("b", { className: beyond, style: `left: ${share(trial.score)}%` }));
  return made;
}

function tick(trial) {
  const box = element("input", { type: "checkbox", checked: ticked.has(trial), ariaLabel: `Curves of ${trial.label}` });
  const paint = () => (box.style.accentColor = ticked.has(trial) ? curveColour(trial) : "");
  box.onchange = () => {
    setTicked(trial, box.checked);
    remembered.ticks = Object.fromEntries([...ticked].map(([each, number]) => [keyOf(each), number]));
    paint();
    drawCurves();
  };
  paint();
  return box;
}

const isOpen = (trial) => board.opened[keyOf(trial)] === true;

function opener(trial) {
  const onclick = ({ target }) => {
    target.ariaExpanded = board.opened[keyOf(trial)] = !isOpen(trial);
    if (isOpen(trial)) target.closest("tr").after(runsRow(trial));
    else target.closest("tr").nextSibling.remove();
  };
  const text = `${trial.runs.length} run${trial.runs.length > 1 ? "s" : ""}`;
  return element("button", { ariaExpanded: isOpen(trial), onclick }, text);
}

function status(trial) {
  return element("span", { className: trial.mark || trial.status !== "done" ? `tag ${trial.mark || trial.status}` : "quiet" }, standingOf(trial));
}

const names = (trial) => [swatch(trial.architecture), element("span", {}, architectureOf(trial)), element("small", {}, trial.name, trial.repeated ? " (also in another sweep)" : "")];

/** The score of a trial that is not complete cannot win, so it is greyed. */
const score = (trial) => element("b", { className: trial.status === "done" ? "" : "quiet" }, trial.scoreText);

const columns = [
  { title: "", kind: "on-screen", cell: tick },
  { title: "#", kind: "number quiet rank", key: (trial) => trial.rank, cell: (trial) => trial.rank },
  { title: "architecture", kind: "name names", key: architectureOf, cell: names },
  ...report.varying.map((name, index) => ({
    id: `parameter ${name}`,
    title: name,
    kind: report.trials.some((trial) => typeof trial.values[index] === "string") ? "name" : "number",
    key: (trial) => trial.values[index],
    cell: (trial) => trial.settings[index],
  })),
  { title: report.metric.key, kind: "number ranked", key: (trial) => trial.score, cell: score },
  ...(complete.some((trial) => trial.interval)
    ? [{ title: "95% interval", kind: "number quiet", cell: (trial) => trial.intervalText }, { title: "", kind: "bar", cell: bar }]
    : []),
  ...(report.trials.some((trial) => trial.size) // a tracked run may have recorded no model
    ? [{ title: "size", kind: "number", key: (trial) => trial.size || null, cell: (trial) => (trial.size ? trial.size.toLocaleString("en") : "–") }]
    : []),
  { title: "time a run", kind: "number", key: (trial) => trial.seconds, cell: (trial) => trial.time },
  { title: "status", kind: "status", key: standingOf, cell: status },
  { title: "", kind: "on-screen", cell: opener },
];

const fileLink = (trial, run, file) => element("a", { href: trial.folder + ["runs", run.name, ...file.split("/")].map(encodeURIComponent).join("/") }, file);

function runsRow(trial) {
  const titles = ["run", "seed", "fold", report.metric.key, `best ${trial.unit}`, "time", "status", "files", ""];
  const rows = trial.runs.map((run) => {
    const texts = [run.name, run.seed, run.fold, run.score, run.bestEpoch ?? "–", run.time, run.status];
    const files = element("td", { className: "files" }, ...run.files.map((file) => fileLink(trial, run, file)));
    return element("tr", {}, ...texts.map((text) => element("td", {}, text)), files, element("td", { className: "note" }, run.note));
  });
  const table = element("table", {}, element("tr", {}, ...titles.map((title) => element("th", {}, title))), ...rows);
  return element("tr", { className: "runs" }, element("td", { colSpan: columns.length }, table));
}

const ORDERS = { "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b };
const listedColumns = new Set(report.trials.flatMap((trial) => Object.keys(trial.listed)));

/** A test of a trial, as `ls --where` reads it. A value also equals the rounded one that its row shows. */
function condition(name, sign, text) {
  const number = text ? Number(text) : NaN;
  if (!listedColumns.has(name)) throw new RangeError(`There is no column “${name}”. There are: ${[...listedColumns].join(", ")}.`);
  if (sign in ORDERS && Number.isNaN(number)) throw new RangeError(`${sign} needs a number. Use =, != or ~ for text.`);
  return (trial) => {
    const value = trial.listed[name] ?? null;
    const numeric = value !== null && typeof value !== "string";
    if (sign in ORDERS) return numeric && ORDERS[sign](value, number);
    if (sign === "~") return value !== null && String(value).toLowerCase().includes(text);
    const shown = trial.settings[report.varying.indexOf(name)]?.toLowerCase();
    const equal = value !== null && ((numeric && Number(value) === number) || [String(value).toLowerCase(), shown].includes(text));
    return equal !== (sign === "!=");
  };
}

/** The trials that meet every condition, and have every other word in their row or in the name of a run. */
function filtered(typed) {
  const terms = typed.matchAll(/([^\s<>=!~]+)\s*(<=|>=|!=|==|=|<|>|~)\s*(?:"([^"]*)"|'([^']*)'|(\S*))|\S+/g);
  const texts = (trial) => [architectureOf(trial), trial.name, ...trial.settings, trial.status, standingOf(trial), ...trial.runs.map((run) => run.name)];
  const tests = [...terms].map(([word, name, sign, ...value]) =>
    sign ? condition(name, sign, value.join("").toLowerCase()) : (trial) => texts(trial).join(" ").toLowerCase().includes(word.toLowerCase()));
  return report.trials.filter((trial) => tests.every((test) => test(trial)));
}

/** Numbers come before text, and missing values last in either direction. */
const sortedBy = ({ key }) => (first, second) => {
  const [a, b] = [key(first), key(second)];
  if (a === null || b === null) return (a === null) - (b === null);
  if (typeof a !== typeof b) return (typeof b === "number") - (typeof a === "number");
  return board.direction * (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
};

/** A parameter may have the title of another column, such as `size`. */
const idOf = (column) => column.id ?? column.title;

function trialRows(trial) {
  const cells = columns.map(({ title, kind = "", cell }) => {
    const made = element("td", { className: kind }, ...[cell(trial)].flat());
    made.dataset.title = title; // a narrow screen has no headings above the cells
    return made;
  });
  return [element("tr", { className: "trial", title: trial.label }, ...cells), ...(isOpen(trial) ? [runsRow(trial)] : [])];
}

function drawBoard(limit = board.limit) {
  let [trials, mistake] = [[], ""];
  try {
    trials = filtered(board.filter);
  } catch (error) {
    mistake = error.message;
  }
  const column = columns.find((each) => idOf(each) === board.column) ?? columns[1];
  const order = board.direction > 0 ? "ascending" : "descending";
  columns.forEach((each, index) => ($("#trials > thead > tr").children[index].ariaSort = each === column && index > 1 ? order : null));
  $("#trials > tbody").replaceChildren(...trials.sort(sortedBy(column)).slice(0, limit).flatMap(trialRows));
  const shown = Math.min(limit, trials.length);
  const narrowed = board.filter.trim() && ` The filter is “${board.filter.trim()}”.`;
  $("#shown").textContent = mistake || (shown < report.trials.length ? `Showing ${shown} of ${report.trials.length} trials.${narrowed}` : "");
  $("#more").hidden = shown === trials.length;
}

function changeBoard(changes) {
  Object.assign(board, changes);
  drawBoard();
}

function heading(column) {
  const onclick = () => changeBoard({ column: idOf(column), direction: board.column === idOf(column) ? -board.direction : 1 });
  return element("th", { className: column.kind ?? "", scope: "col" }, column.key ? element("button", { onclick }, column.title) : column.title);
}

if ($("#trials")) {
  $("#trials > thead").append(element("tr", {}, ...columns.map(heading)));
  // On paper, a wide table is printed smaller.
  $("#trials").style.setProperty("--letters", columns.reduce((sum, { title }) => sum + (title ? Math.max(title.length, 9) + 2 : 0), 0));
  $("#filter").value = board.filter;
  $("#filter").addEventListener("input", ({ target }) => changeBoard({ filter: target.value }));
  $("#more").addEventListener("click", () => changeBoard({ limit: board.limit + Math.min(board.limit * 2, 500) }));
  addEventListener("beforeprint", () => drawBoard(Infinity));
  addEventListener("afterprint", () => drawBoard());
  drawBoard();
}
