// The text around the picture: classes, the task, progress, hints and trouble.
const panel = { renamed: null, notice: "", bar: "" };

/** Stands in place of the hint until the next picture, gesture or command. */
function notify(text) {
  panel.notice = text;
  showHint();
}

const guarded = work => async (...values) => {
  if (panel.notice) notify("");
  try { await work(...values); } catch (error) { notify(error.message); }
};

function usualHint() {
  const { task, classes, keypoints } = app.status;
  if (panel.bar) return "Y accepts, N rejects for good, Ctrl+Z takes an answer back, and Esc ends the review.";
  if (!classes.length) return "First add a class, on the right.";
  if (task === "keypoints" && !keypoints.length) return "First name the keypoints, on the right.";
  if (task === "classes") return "A class's number confirms it, and Enter confirms a draft. ? lists all keys.";
  const drawing = { masks: "Click or drag around an object", rotated: "Drag along one side of an object" }[task] ?? "Drag a box";
  return `${drawing}. Click to select, right-click to delete. Enter confirms. ? lists all keys.`;
}

function showHint() {
  const merged = app.current?.wasMerged && "These labels were also changed elsewhere. Both changes have been kept.";
  const urgent = panel.notice || editor.gesture?.hint || merged;
  $("hint").textContent = urgent || usualHint();
  $("hint").classList.toggle("urgent", Boolean(urgent));
}

function showPicture() {
  const doc = app.current, unsaved = unsavedDocuments(), stuck = unsaved.find(one => one.trouble);
  if (!doc) return;
  $("name").textContent = doc.picture.name;
  setBadge($("state"), stateOf(doc.picture));
  $("saved").textContent = unsaved.length ? "Not yet saved" : "All saved";
  $("trouble").textContent = stuck ? `${stuck.picture.name} is not saved: ${stuck.trouble}.`
    : app.isOffline ? "The server does not answer. Start it again, and this page goes on."
    : doc.fault ? `${doc.fault}. Mend or remove that file; until then it is left as it is.` : app.pictureFault;
  $("trouble").hidden = !$("trouble").textContent;
  const [shape] = doc.shapes, named = app.status.task === "classes" && shape && app.status.classes[shape.class] + (doc.confirmed ? "" : "?");
  $("verdict").textContent = panel.bar || named || (doc.confirmed && !shape ? "Confirmed as showing nothing" : "");
  $("verdict").hidden = !$("verdict").textContent;
}

// Classes.

/** Also for the selected shape, or for the whole picture. */
function chooseClass(id) {
  if (!(id in app.status.classes)) return;
  app.classId = id;
  if (isEditable() && app.status.task === "classes") confirmPicture([{ class: id }]);
  else if (isEditable() && selectedShape() && selectedShape().class !== id) commit(editor.selected, { ...selectedShape(), class: id });
  showClasses();
}

function confirmPicture(shapes = app.current.shapes) {
  if (!app.current.confirmed || shapes !== app.current.shapes) change(app.current, { shapes, confirmed: true });
  if (panel.bar) return;
  nextToLabel() ? show(nextToLabel()) : notify("That was the last picture.");
}

function typeClass(renamed = null) {
  panel.renamed = renamed;
  $("class").value = app.status.classes[renamed] ?? "";
  $("class").select();
  $("class").focus();
}

/** Rows stay as they are where they can, or a double click would fall on two. */
function showClasses() {
  const { classes } = app.status, list = $("classes"), counts = classes.map(() => 0);
  for (const shape of app.current?.shapes ?? []) ++counts[shape.class];
  while (list.children.length > classes.length) list.lastChild.remove();
  classes.forEach((name, id) => {
    const row = list.children[id] ?? list.appendChild(element("li",
      { onclick: () => chooseClass(id), ondblclick: () => typeClass(id), title: "Double-click to rename" },
      element("kbd", {}, id < 10 ? String((id + 1) % 10) : ""), swatch(colourOf(id)), element("span", { className: "name" }), element("b")));
    row.classList.toggle("chosen", id === app.classId);
    [row.children[2].textContent, row.children[3].textContent] = [name, counts[id] || ""];
  });
}

$("class").onblur = () => [panel.renamed, $("class").value] = [null, ""];

/** The class that has this name in any case, or unless `isWhole` the only one that starts with it. */
function findClass(name, isWhole) {
  const names = app.status.classes.map(one => one.toLowerCase()), starting = names.filter(one => one.startsWith(name.toLowerCase()));
  return names.indexOf(!isWhole && starting.length === 1 ? starting[0] : name.toLowerCase());
}

async function removeClass(id) {
  const has = ({ shapes }) => shapes.some(shape => shape.class === id);
  takeStatus(await post("class", { id, name: "" }));
  app.classId = 0;
  // Nothing may bring it back.
  for (const doc of documents.values()) if (has(doc)) doc.shapes = doc.shapes.filter(shape => shape.class !== id);
  for (const list of [undoable, redoable]) list.splice(0, Infinity, ...list.filter(({ before, after }) => !has(before) && !has(after)));
  announce("labels");
}

$("class").onkeydown = guarded(async event => {
  const name = $("class").value.trim(), { renamed } = panel, known = findClass(name, event.shiftKey);
  if (event.key !== "Enter" || event.isComposing) return;
  $("class").blur();
  if (!name) return renamed !== null && removeClass(renamed);
  if (renamed === null && known >= 0 && known !== findClass(name, true)) {
    // A guess must not confirm a whole picture.
    if (app.status.task !== "classes") chooseClass(known);
    return notify(`That begins “${app.status.classes[known]}”. To add “${name}”, end it with Shift+Enter.`);
  }
  if (renamed === null && known >= 0) return chooseClass(known);
  takeStatus(await post("class", { id: renamed ?? undefined, name }));
  if (renamed !== null) return;
  // Setting up the classes must not label the picture that happens to be shown.
  app.status.task === "classes" ? app.classId = app.status.classes.length - 1 : chooseClass(app.status.classes.length - 1);
  showClasses();
});

// The task.

function showSetup() {
  const { task, keypoints, states } = app.status;
  $("task").value = task;
  $("task").disabled = states.some(state => state !== "u") || app.known_names.length > 0;
  $("keypoints").hidden = task !== "keypoints";
  $("setup").hidden = $("task").disabled && $("keypoints").hidden;
  if (document.activeElement !== $("keypoints")) $("keypoints").value = keypoints.join(", ");
}

$("task").onchange = $("keypoints").onchange = guarded(async ({ target }) => {
  const task = $("task").value, keypoints = $("keypoints").value.split(",").map(name => name.trim()).filter(Boolean);
  target.blur();
  takeStatus(await post("settings", { task, keypoints: task === "keypoints" ? keypoints : [] }));
});

// Progress.

function showChart(points) {
  const [LEFT, RIGHT, TOP, BOTTOM] = [24, 210, 8, 92], most = Math.max(points.at(-1)?.[0] ?? 0, 1);
  const placed = points.map(([pictures, accuracy]) => [LEFT + (RIGHT - LEFT) * pictures / most, BOTTOM + (TOP - BOTTOM) * accuracy]);
  const level = share => `<path d="M${LEFT} ${BOTTOM + (TOP - BOTTOM) * share}H${RIGHT}"/><text y="${BOTTOM + 3 + (TOP - BOTTOM) * share}">${share}</text>`;
  $("chart").toggleAttribute("hidden", !points.length);
  $("chart").innerHTML = [0, 0.5, 1].map(level).join("") + `<polyline points="${placed.join(" ")}"/>` +
    placed.map(([x, y]) => `<circle cx="${x}" cy="${y}" r="3"/>`).join("") +
    `<text x="${LEFT}" y="106">0</text><text x="${RIGHT + 6}" y="106" text-anchor="end">${most} pictures</text>`;
}

function activityText(confirmed) {
  const { progress, fault, is_in_full_run, generation } = app.status;
  if (is_in_full_run || !app.learns) return "";
  if (progress !== null) return `The model is learning: ${Math.round(100 * progress)}%`;
  if (fault) return `The model cannot learn: ${fault}`;
  if (confirmed < app.least_pictures) return `The model starts to learn at ${app.least_pictures} confirmed pictures.`;
  return generation ? "Drafts come from the best model so far." : "";
}

function showProgress() {
  const { states, chart, held_out, first_accuracy, task, full_run, progress, is_in_full_run } = app.status;
  const confirmed = states.filter(state => state === "c").length;
  $("count").textContent = `${confirmed} of ${states.length}`;
  $("done").value = confirmed / states.length;
  showChart(chart);
  const given = first_accuracy === null ? "" : `; the first model has ${first_accuracy.toFixed(2)}`;
  $("accuracy").textContent = !chart.length ? "" :
    `${task === "classes" ? "Top-1" : "AP50 of boxes"} ${chart.at(-1)[1].toFixed(2)}, on ${held_out} held-out pictures${held_out < 15 ? ", too few to judge by" : ""}${given}.`;
  $("activity").textContent = activityText(confirmed);
  $("full-run").textContent = full_run + (is_in_full_run && progress !== null ? `: ${Math.round(100 * progress)}%` : "");
}

on("picture gesture", () => panel.notice = "");
on("labels picture status gesture", () => app.status && showHint());
on("labels picture status", () => (showPicture(), showClasses(), showProgress()));
on("status", showSetup);
