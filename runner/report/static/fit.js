// How the best trial fits the data.

const heldName = report.metric.key.startsWith("val_") ? "validation" : "training";
const fitNote = `The best trial's first seed, on ${report.fit.rows?.toLocaleString("en")} ${heldName} rows.`;

function plotFittedCurves(parent, { feature, target, grid, train, validation, lines, frames }) {
  const rows = () => [
    dots(pairs(train), token("quiet"), { label: "training rows", order: 1, backgroundColor: faded(token("quiet"), 0.45) }),
    ...(validation.length ? [dots(pairs(validation), token("ink"), { label: "validation rows", order: 1, pointStyle: "rectRot", borderWidth: 1 })] : []),
  ];
  const all = [...train, ...validation];
  const axes = { x: around(all.map(([x]) => x), feature, false), y: around(all.map(([, y]) => y), target, false) };
  const fitted = lines.map(({ architecture, y }) => line(points(grid, y), colour(architecture), { label: shorten(report.architectures[architecture]) }));
  const note = `The first seed${report.folds > 1 ? " on the first fold" : ""}.`;
  plot(parent, { title: "Each architecture's best curve", note, ...axes, marks: [...fitted, ...rows()] });
  if (!frames.length) return;

  const moving = line([], colour(complete[0].architecture), { pointRadius: 0, borderWidth: 2.5 });
  const marks = [moving, ...rows().map((mark) => ({ ...mark, label: undefined }))];
  const chart = plot(parent, { title: "The best trial as it trains", note: "Drag the slider.", ...axes, marks, height: 272 });
  const slider = element("input", { type: "range", max: frames.length - 1, value: frames.length - 1 });
  const output = element("output");
  slider.oninput = () => {
    const { epoch, y } = frames[slider.value];
    moving.data = points(grid, y);
    output.value = `epoch ${epoch.toLocaleString("en")}`;
    chart.update();
  };
  parent.lastChild.append(element("label", { className: "slider" }, slider, output));
  slider.oninput();
}

function plotErrors(parent, { target, points: rows }) {
  const hex = colour(complete[0].architecture);
  const ends = extent(rows.flat());
  plot(parent, {
    title: `Predicted against actual ${target}`,
    note: fitNote,
    x: around(ends, `actual ${target}`, false),
    y: around(ends, `predicted ${target}`, false),
    marks: [guide(points(ends, ends)), dots(pairs(rows), hex)],
  });
  const residuals = rows.map(([actual, predicted]) => ({ x: predicted, y: actual - predicted }));
  const predicted = extent(residuals.map(({ x }) => x));
  plot(parent, {
    title: `Residuals of ${target}`,
    note: "A pattern here is something that the model has missed.",
    x: around(predicted, `predicted ${target}`, false),
    y: { title: `actual − predicted ${target}` },
    marks: [guide(points(predicted, [0, 0])), dots(residuals, hex)],
  });
}

function showConfusion(parent, { classes, counts }) {
  const name = (text) => element("th", { title: text }, shorten(text, 16));
  const rows = counts.map((row, actual) => {
    const total = row.reduce((sum, count) => sum + count) || 1;
    return element("tr", {}, name(classes[actual]), ...row.map((count) => element("td", { style: `--shade: ${count / total}` }, count)));
  });
  const head = [
    element("tr", {}, element("td"), element("th", { colSpan: classes.length }, "predicted")),
    element("tr", {}, ...["actual", ...classes].map(name)),
  ];
  const table = element("table", { id: "confusion", className: `matrix ${colourClass(complete[0].architecture)}` }, ...head, ...rows);
  figure(parent, "Confusion matrix", fitNote, element("div", { className: "scroll" }, table));
}

function plotRoc(parent, curves) {
  const dashes = [[], [7, 4], [2, 3], [10, 3, 2, 3]];
  const hex = colour(complete[0].architecture);
  const some = curves.length > 1 && curves.length < report.fit.confusion.classes.length;
  const marks = curves.map(({ name, points: rates }, index) =>
    line(pairs(rates), hex, { label: shorten(name), borderDash: dashes[index], clip: 4, backgroundColor: "transparent" }));
  plot(parent, {
    title: "ROC curve",
    note: `${some ? `Each of the ${curves.length} commonest classes` : "A class"} against the rest. The diagonal is guessing.`,
    x: { title: "false positive rate", min: 0, max: 1 },
    y: { title: "true positive rate", min: 0, max: 1 },
    marks: [...marks, guide(points([0, 1], [0, 1]))],
  });
}

if (report.fit.curve) plotFittedCurves($("#fit .charts"), report.fit.curve);
for (const errors of report.fit.errors ?? []) plotErrors($("#fit .charts"), errors);
if (report.fit.confusion) showConfusion($("#fit .charts"), report.fit.confusion);
if (report.fit.roc?.length) plotRoc($("#fit .charts"), report.fit.roc);
