// ROC curves, and a slider that shows each subgroup's rates at another threshold.
const FEWEST_DIGITS = 4, MOST_DIGITS = 7;

// As `fairdrift whatif` takes them: the last twelve periods, unless the baseline or all the data is chosen.
function triedOn() {
  const span = isRolling() ? "last_12" : view.span, curves = (attribute) => select("curves", { attribute, span });
  const rows = [...curves(view.attribute), ...(view.attribute === ALL ? [] : curves(ALL))];
  const own = rows.filter((row) => row.subgroup === view.subgroup);
  return { rows, own, periods: rows.length ? when({ span, period: rows[0].period }, true) : "" };
}

// With as few digits as tell each from its neighbours.
function thresholdNames(curve) {
  const withDigits = (digits) => curve.map((row) => String(Number(row.threshold.toPrecision(digits))));
  for (let digits = FEWEST_DIGITS; digits < MOST_DIGITS; digits++) if (new Set(withDigits(digits)).size === curve.length) return withDigits(digits);
  return withDigits(MOST_DIGITS);
}

// The place on a curve of the edge that is nearest to a score, and flags the same cases if there is such a one.
function edgeAt(curve, score) {
  const distance = (row) => Math.abs(row.threshold - score);
  return curve.indexOf(largest(curve, (row) => -distance(row)));
}

function drawThresholds() {
  const { rows, own, periods } = triedOn(), slider = element("threshold"), { threshold, isDecided, knowsErrors, flagWhen } = view.version;
  const names = thresholdNames(own), inForce = own.findIndex((row) => row.in_force === "true");
  // The tables mark the threshold of the span's last day, and `whatif` starts from today's.
  const isOutdated = view.version.thresholdChanges.length > 0 || inForce < 0;
  const today = threshold === null ? -1 : isOutdated ? edgeAt(own, threshold) : inForce;
  const wanted = Number.parseFloat(view.asked.threshold), edge = Number.isFinite(wanted) ? edgeAt(own, wanted) : today < 0 ? own.length >> 1 : today;
  const points = [...new Set([...view.subgroups, ALL])].map((subgroup) => rows.filter((row) => row.subgroup === subgroup)[edge]).filter(Boolean), here = own[edge];
  element("trade").hidden = !known(rows, "selection_rate").length;
  element("no-trade").textContent = element("trade").hidden ? whyNoCurves(own) : "";
  if (here) {
    const value = `${names[edge]}${edge !== today ? "" : isDecided ? " (today's)" : " (in force)"}`;
    Object.assign(slider, { max: own.length - 1, value: edge, names });
    slider.setAttribute("aria-valuetext", value);
    element("threshold-value").textContent = value;
    element("trade-title").textContent = `If scores ${{ ">": "over", ">=": "of at least", "<": "under", "<=": "of at most" }[flagWhen]} ${names[edge]} were flagged, in ${periods}`;
  }
  const headings = { selection_rate: "Flagged", ...(knowsErrors && { tpr: "TPR", fpr: "FPR", ppv: "PPV" }), ...(knowsErrors && !neverGiven("expected_cost") && { expected_cost: "Cost per case" }) };
  const metrics = Object.keys(headings);
  fillColumns("trade-table", points, [["", (row) => who(row.subgroup)], ...metrics.map((name) => [headings[name], (row) => show(name, row[name])])], (row) => row === here);
  const moves = metrics.slice(0, 3).filter((name) => here?.[name] != null && own[today]?.[name] != null);
  element("trade-takeaway").textContent = edge === today || !moves.length ? `Move the slider to see ${knowsErrors ? "the trade" : "how many would be flagged"}. Nothing is changed.`
    : `For ${who(view.subgroup)}, against a threshold of ${names[today]}: ${moves.map((name) => `${label(name)} ${showChange(name, here[name] - own[today][name])}`).join(", ")}.`;
  const lacking = points.filter((row) => metrics.some((name) => row[name] === null));
  element("trade-note").textContent = sentences(
    view.span !== "all" && `These are the cases that “fairdrift whatif${view.span === "baseline" ? " --baseline" : ""}” takes${isRolling() ? ", whatever period is chosen above" : ""}.`,
    isDecided ? "They are flagged here by the score alone, and not as they were decided." : view.version.thresholdChanges.length > 0 && "All are re-cut at this threshold, whichever was in force at the time.",
    "expected_cost" in headings && "Costs are in false alarms.",
    whyMissing("trade-table", lacking.map((row) => (row.status in view.model.reasons ? row.status : "undefined"))),
  );
  return drawRoc(rows, own, points, here, periods);
}

function drawRoc(rows, own, points, here, periods) {
  const traces = lines(rows, "fpr", "tpr", { mode: "lines" }), marks = lines(points, "fpr", "tpr", { mode: "markers", showlegend: false });
  const takeaway = here?.tpr == null || here.fpr === null ? `No curve can be given for ${who(view.subgroup)}. ${whyNoCurves(own)}`
    : `At the marked threshold, ${show("tpr", here.tpr)} of positives and ${show("fpr", here.fpr)} of negatives are flagged for ${who(view.subgroup)}.`;
  const layout = {
    height: 380, xaxis: percentAxis("fpr", { title: { text: "FPR" }, range: [0, 1] }), yaxis: percentAxis("tpr", { title: { text: "TPR" }, range: [0, 1.02] }),
    shapes: [{ type: "line", x0: 0, y0: 0, x1: 1, y1: 1, line: { color: GREY, width: 1, dash: "dot" } }],
  };
  return chart("roc", takeaway, [...traces, ...marks.map((mark) => ({ ...mark, marker: { ...mark.marker, size: 11 } }))], layout, `ROC curves${periods ? `, ${periods}` : ""}`);
}

function whyNoCurves(curve, otherwise = "undefined") {
  if (view.model.isStrict) return "Under strict privacy no curve is shown, since two of its points differ by a few people.";
  if (!curve.length) return view.model.has.outcomes ? whyNot("pending") : "No period is complete yet.";
  return whyNot(curve[0].status in view.model.reasons ? curve[0].status : otherwise);
}

// The slider steps through the edges of the bins, and the address holds the threshold itself.
function listenToSlider() {
  const slider = element("threshold");
  slider.addEventListener("input", () => {
    view.asked = { ...view.asked, threshold: slider.names[slider.value] };
    drawThresholds();
  });
  slider.addEventListener("change", () => {
    remember(currentChoices());
    listParts();
  });
}
