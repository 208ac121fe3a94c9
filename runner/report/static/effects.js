// The score against architecture, parameters, size and time.

const MOST_LINES = 200;

const isPruned = (trial) => trial.status === "pruned" && trial.score !== null;
const hasDiverged = (trial) => trial.status === "diverged";
const scored = report.trials.filter((trial) => trial.status === "done" || isPruned(trial));
/** The trials that say something of their parameters. One that failed or is unfinished does not. */
const tried = [...scored, ...report.trials.filter(hasDiverged)];

/** An outlier must not flatten the chart: a score this far behind the best is drawn at the edge. */
const edge = (() => {
  const best = complete[0]?.score;
  if (report.metric.higher) return Math.min(best, 0) - Math.max(1, Math.abs(best));
  const limit = best > 0 ? 100 * Math.max(best, complete[complete.length >> 2].score) : Infinity;
  const tame = scored.filter(({ score }) => score <= limit);
  return tame.length < scored.length ? 1.5 * extent([...tame, ...report.baselines].map(({ score }) => score))[1] : Infinity;
})();
const clamp = (score) => (report.metric.higher ? Math.max(score, edge) : Math.min(score, edge));
const tipOf = (trial) => [trial.label, trial.name, `${report.metric.key} ${trial.scoreText}`, ...(trial.status === "done" ? [] : [standingOf(trial)])];

/** An axis that has room around `values`, and is logarithmic where they call for it. */
function around(values, title, log = wide(values)) {
  const [low, high] = extent(values);
  if (low === high) return { title };
  if (log) return { title, log, min: low / (high / low) ** 0.08, max: high * (high / low) ** 0.08 };
  return { title, min: low - (high - low) * 0.08, max: high + (high - low) * 0.08 };
}

function plotChampions(parent) {
  const rows = [
    ...champions(complete).map((trial) => ({ ...trial, name: architectureOf(trial), hex: colour(trial.architecture), tip: tipOf(trial) })),
    ...report.baselines.map((each) => ({ ...each, hex: token("quiet"), tip: `${each.name}: ${each.scoreText}` })),
  ];
  const marks = rows.flatMap(({ score, interval, hex, tip }, y) => [
    dots([{ x: clamp(score), y, tip }], hex, { pointRadius: 5, backgroundColor: hex }),
    line((interval ?? []).map((end) => ({ x: clamp(end), y })), faded(hex, 0.4), { borderWidth: 4, borderCapStyle: "round", silent: true }),
  ]);
  if (rows.length === 1 && !rows[0].interval) return;
  const ends = rows.flatMap((row) => [row.score, ...(row.interval ?? [])]).map(clamp);
  const log = extent(ends)[0] > 0 && wide(rows.map((row) => clamp(row.score)), 30);
  plot(parent, {
    title: "Each architecture at its best settings",
    note: `The mean of its best trial's runs${rows[0].interval ? ", with 95% intervals" : ""}${report.baselines.length ? ". Grey is a baseline on the same rows" : ""}.`,
    x: around(ends, report.metric.title, log),
    y: { names: rows.map((row) => row.name), reverse: true, grid: { display: false } },
    marks,
    texts: rows.map((row, y) => ({ x: clamp(row.score), y, text: row.scoreText, dx: 0, dy: -13, align: "center" })),
    height: Math.max(230, 60 + 36 * rows.length),
  });
}

function plotImportance(parent) {
  const stopped = [...new Set(tried.map((trial) => trial.status))].filter((status) => status !== "done");
  const behind = stopped.length ? ` The ${stopped.join(" and ")} ones come last.` : "";
  const shares = report.importance.map(([name, share], y) => ({ x: 100 * share, y, text: `${Math.round(100 * share)}%`, name }));
  const stem = ({ x, y, text, name }) => line([{ x: 0, y }, { x, y }].map((end) => ({ ...end, tip: `${name}: ${text}` })), token("quiet"), { borderWidth: 14 });
  plot(parent, {
    title: "What matters",
    note: `How much of the order of ${tried.length} trials each parameter explains by itself, in the ranges tried.${behind}`,
    x: { title: "variance of rank explained (%)", min: 0, suggestedMax: Math.max(10, shares[0].x * 1.15) },
    y: { names: shares.map(({ name }) => name), reverse: true, grid: { display: false } },
    marks: shares.map(stem),
    texts: shares,
    height: Math.max(230, 60 + 30 * shares.length),
  });
}

/** A value's name on an axis. Text keeps its `$name`, so that the trials which share it share a place. */
function levelOf(trial, index) {
  return typeof trial.values[index] === "string" ? trial.values[index] : trial.settings[index];
}

/** Where a parameter's values lie along an axis: as numbers if all are, or else as named places. */
function scaleOf(index) {
  const trials = tried.filter((trial) => trial.settings[index] !== "–");
  const values = [...new Set(trials.map((trial) => trial.values[index]))];
  if (values.every((value) => typeof value === "number")) {
    return { trials, values, place: (trial) => trial.values[index] };
  }
  const names = [...new Set(trials.map((trial) => levelOf(trial, index)))].sort(new Intl.Collator("en", { numeric: true }).compare);
  return { trials, values, names, place: (trial) => names.indexOf(levelOf(trial, index)) };
}

/** A trial that diverged has no score. It is drawn at the axis's worse end. */
function plotAgainst(parent, title, trials, x, place) {
  const y = around((trials === complete ? complete : scored).map((trial) => clamp(trial.score)), report.metric.title);
  const worst = (report.metric.higher ? y.min : y.max) ?? complete[0].score + (report.metric.higher ? -1 : 1);
  const isOff = (trial) => !hasDiverged(trial) && clamp(trial.score) !== trial.score;
  const marks = [...Map.groupBy(trials, (trial) => `${trial.architecture} ${trial.status}`).values()].map((own) => {
    const data = own.map((trial) => ({ x: place(trial), y: hasDiverged(trial) ? worst : clamp(trial.score), tip: tipOf(trial) }));
    const pointStyle = own.map((trial) => (hasDiverged(trial) ? "crossRot" : isOff(trial) ? "triangle" : "circle"));
    const hollow = own[0].status !== "done" && { backgroundColor: "transparent", borderWidth: 1.25 };
    return dots(data, colour(own[0].architecture), { pointStyle, ...hollow });
  });
  plot(parent, { title, note: trials.some(isOff) ? "Triangles are off the scale." : "", x, y, marks });
}

function plotParameters(parent) {
  report.varying.forEach((name, index) => {
    const { trials, values, names, place } = scaleOf(index);
    if (values.length < 2) return;
    const at = values.length <= 5 ? values.toSorted((a, b) => a - b) : undefined;
    plotAgainst(parent, `Score by ${name}`, trials, names ? { title: name, names } : { ...around(values, name), at }, place);
  });
  const costs = [["size", "parameters in the model", "size", tried.filter((trial) => trial.size)], ["time", "seconds a complete run", "seconds", complete]];
  for (const [name, title, key, trials] of costs) {
    const values = trials.map((trial) => trial[key]);
    if (new Set(values).size > 1) plotAgainst(parent, `Score by ${name}`, trials, around(values, title), (trial) => trial[key]);
  }
}

/** A vertical axis of the parallel coordinates: a trial's height from 0 to 1, and the labels to write on it.
    The trials that are not among `trials` go to the place that `others` names. */
function pillar(name, trials, place, text, log, others = { y: -0.14, text: "unused" }) {
  const stretch = (trial) => (log ? Math.log(place(trial)) : place(trial));
  const sorted = trials.toSorted((a, b) => place(a) - place(b));
  const [low, high] = [stretch(sorted[0]), stretch(sorted.at(-1))];
  const heights = new Map(sorted.map((trial) => [trial, high > low ? (stretch(trial) - low) / (high - low) : 0.5]));
  const labels = [];
  for (const [trial, y] of heights) {
    const last = labels.at(-1)?.y ?? -1;
    if (y - last > 0.11 && (y === 1 || y < 0.89)) labels.push({ y, text: shorten(text(trial), 18) });
  }
  if (trials.length < tried.length) labels.push(others);
  return { name, labels, height: (trial) => heights.get(trial) ?? others.y };
}

function plotParallel(parent) {
  const parameters = report.varying.map((name, index) => ({ name, index, ...scaleOf(index) })).filter(({ values }) => values.length > 1);
  if (!parameters.length) return;
  const score = (trial) => clamp(trial.score);
  const scoreText = (trial) => (score(trial) === trial.score ? trial.scoreText : "off scale");
  const diverged = { y: report.metric.higher ? -0.14 : 1.14, text: "diverged" };
  const pillars = [
    ...(report.architectures.length > 1 ? [pillar("architecture", tried, (trial) => trial.architecture, architectureOf)] : []),
    ...parameters.map(({ name, index, trials, values, names, place }) => pillar(name, trials, place, (trial) => levelOf(trial, index), !names && wide(values))),
    pillar(report.metric.key, scored, score, scoreText, wide(scored.map(score)), diverged),
  ];
  const step = Math.ceil(tried.length / MOST_LINES);
  const marks = tried.filter((_, index) => index % step === 0).map((trial, index, all) => {
    const data = pillars.map(({ height }, x) => ({ x, y: height(trial), tip: tipOf(trial) }));
    const opacity = index ? (all.length > 50 ? 0.35 : 0.7) * (1 - (0.6 * index) / all.length) : 1;
    const style = { borderWidth: index ? 1.25 : 3.5, borderDash: trial.status === "done" ? [] : [4, 3], cubicInterpolationMode: "monotone" };
    return line(data, faded(colour(trial.architecture), opacity), style);
  });
  const texts = pillars.flatMap(({ labels }, x) => labels.map((label) => ({ ...label, x, dx: 0, align: "center" })));
  const widest = extent([...pillars.map(({ name }) => shorten(name)), ...texts.map(({ text }) => text)].map(textWidth))[1];
  const notes = [
    "A line is a trial, and the thick one is the best.",
    tried.length > complete.length && "A dashed one was pruned or diverged.",
    step > 1 && `One trial in ${step} is drawn, evenly by rank.`,
  ];
  plot(parent, {
    title: "Parallel coordinates",
    note: notes.filter(Boolean).join(" "),
    x: { names: pillars.map(({ name }) => name) },
    y: { display: false, min: -0.2, max: Math.max(1, ...texts.map(({ y }) => y)) + 0.06 },
    marks,
    texts,
    width: pillars.length * (widest + 8),
  });
}

if (complete.length) {
  plotChampions($("#overview"));
  if (report.importance.length) plotImportance($("#overview"));
  else if (report.varying.length) $("#overview").after(element("p", { className: "quiet" }, "There are too few trials to say which parameter matters most."));
}
if (complete.length && tried.length > 1) {
  plotParameters($("#against"));
  plotParallel($("#parallel"));
}
