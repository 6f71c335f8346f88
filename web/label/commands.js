// Every command with its keys, from which the buttons and the help are made too; and the page's start.
const POLL_MILLISECONDS = 1000;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const hasSelection = () => isEditable() && Boolean(selectedShape()?.box) && !editor.gesture;
const hasObjects = () => isEditable() && app.status.task !== "classes";
const toggle = name => () => view[name] = !view[name];
const cycle = select => () => (select.selectedIndex = (select.selectedIndex + 1) % select.length, select.onchange());

function confirmDrawn() {
  if (app.current.shapes.length || app.current.confirmed) return confirmPicture();
  notify(app.status.task === "classes" ? "Choose a class first." : "Nothing is labelled here. If the picture shows nothing, press N.");
}

function confirmEmpty() {
  if (!app.current.confirmed || !app.current.shapes.length) return confirmPicture([]);
  notify("This picture has confirmed labels. To take them away, press Shift+X first.");
}

function nudge({ key, shiftKey, altKey }) {
  const way = plus([0, 0], ARROWS[key], shiftKey ? 10 : 1), shape = selectedShape();
  const corner = altKey && (!shape.points || isRotated(shape)) && rectangleHandles(shape)[2];
  commit(editor.selected, corner ? corner.move(plus(corner.at, way)) : shifted(shape, way));
}

function copyLastConfirmed() {
  const last = undoable.findLast(({ doc, after }) => doc !== app.current && after.confirmed);
  last ? change(app.current, { shapes: last.doc.shapes }) : notify("No other picture has been confirmed in this page yet.");
}

async function redraft() {
  const doc = app.current, { shapes } = await fetchDraft(doc);
  change(doc, { shapes, confirmed: false });
}

function cancel() {
  if (editor.gesture) return setGesture(null);
  editor.selected >= 0 ? select(-1) : stopReview();
}

async function startFullRun() {
  if (unsavedDocuments().length) return notify("Some changes are not saved yet.");
  takeStatus(await post("full-run", {}));
}

// The first that has the key, and is possible, runs. One that `repeats` does so while its key is held.
const COMMANDS = [
  { keys: ["Enter"], when: () => editor.gesture, run: () => editor.gesture.finish?.() },
  { keys: ["Backspace"], when: () => editor.gesture, run: () => editor.gesture.back?.() },
  { keys: ["K"], when: () => editor.gesture?.skip, run: () => editor.gesture.skip() },
  { keys: ["Y"], when: () => review.isOn, run: () => answerDoubt(true) },
  { keys: ["N"], when: () => review.isOn, run: () => answerDoubt(false) },
  { keys: ["Ctrl+Z"], button: "Undo", text: "Undo", repeats: true, run: () => canUndoAnswer() ? undoAnswer() : show(revert(undoable, redoable)?.picture) },
  { keys: ["Ctrl+Y", "Ctrl+Shift+Z"], button: "Redo", text: "Redo", repeats: true, run: () => show(revert(redoable, undoable)?.picture) },
  { keys: ["?"], button: "Keys", text: "This list", run: () => $("help").showModal() },
  { keys: ["N"], button: "Nothing here", text: "Confirm that the picture shows nothing", when: () => hasObjects() && !review.isOn, run: confirmEmpty },
  { keys: ["Enter"], button: "Confirm", isMain: true, text: "Confirm the picture, and go to the next", when: isEditable, run: confirmDrawn },
  { keys: ["U"], text: "Make a confirmed picture a draft again", when: isEditable, run: () => change(app.current, { confirmed: false }) },
  { keys: [..."1234567890"], shown: "1 to 0", text: "Choose a class, also for the selected shape", run: ({ key }) => chooseClass((Number(key) + 9) % 10) },
  { keys: ["/"], text: "Type a class's name, to choose or add it", run: () => typeClass() },
  { keys: ["F2"], text: "Rename the chosen class. With no name, the last one is removed", when: () => app.status.classes.length, run: () => typeClass(app.classId) },
  { keys: ["Tab", "Shift+Tab"], text: "Select the next or the last shape", repeats: true, when: () => hasObjects() && editor.shapes.length && document.activeElement === document.body,
    run: ({ shiftKey }) => select((Math.max(editor.selected, shiftKey ? 0 : -1) + (shiftKey ? editor.shapes.length - 1 : 1)) % editor.shapes.length) },
  { keys: ["Delete", "Backspace", "X"], text: "Delete the selected shape", when: hasSelection, run: () => commit(editor.selected, null) },
  { keys: ["Shift+Delete", "Shift+X"], text: "Delete all shapes", when: hasObjects, run: () => change(app.current, { shapes: [], confirmed: false }) },
  { keys: ["", "Shift+", "Alt+"].flatMap(start => Object.keys(ARROWS).map(key => start + key)), shown: "Arrows", repeats: true, when: hasSelection, run: nudge,
    text: "Move the selected shape by a pixel, with Shift by ten; with Alt, resize it" },
  { keys: ["Q", "E", "Shift+Q", "Shift+E"], shown: "Q, E", text: "Turn a rotated box by a degree, with Shift by ten", repeats: true, when: () => hasSelection() && isRotated(selectedShape()),
    run: ({ key, shiftKey }) => commit(editor.selected, turned(selectedShape(), (key.toUpperCase() === "E" ? 1 : -1) * (shiftKey ? 10 : 1) * Math.PI / 180)) },
  { keys: ["K"], text: "Place the keypoints that the selected shape lacks", when: hasSelection, run: () => placeKeypoints() },
  { keys: ["C"], text: "Take the shapes of the picture that was confirmed last", when: isEditable, run: copyLastConfirmed },
  { keys: ["M"], text: "Let the model draft this picture anew", when: () => isEditable() && app.status.generation, run: redraft },
  { keys: ["Escape"], text: "Stop drawing, selecting or reviewing", run: cancel },
  { keys: ["A", "ArrowLeft", "ArrowUp"], shown: "A, ←", text: "The picture before", repeats: true, run: () => show(neighbour(-1)) },
  { keys: ["D", "ArrowRight", "ArrowDown"], shown: "D, →", text: "The picture after", repeats: true, run: () => show(neighbour(1)) },
  { keys: ["G"], text: "Filter the strip by state", run: cycle($("filter")) },
  { keys: ["O"], text: "Order it by name, or shuffled", run: cycle($("order")) },
  { keys: ["S"], text: "Search it by name", run: () => $("search").focus() },
  { keys: ["+", "=", "-"], shown: "+, -", text: "Zoom", repeats: true, when: () => view.image, run: ({ key }) => zoom(key === "-" ? 0.8 : 1.25) },
  { keys: ["F"], text: "Fit the picture", when: () => view.image, run: () => fitView() },
  { keys: ["H"], text: "Hide the shapes, or show them", run: toggle("showsShapes") },
  { keys: ["L"], text: "Hide their names, or show them", run: toggle("showsNames") },
  { keys: ["R"], button: "Review doubts", isAside: true, text: "Review the labels that the model doubts, with Y and N", run: () => review.isOn ? stopReview() : startReview() },
  { keys: ["Shift+T"], button: "Train in full", isAside: true, text: "Make an ordinary full run", when: () => !app.status.is_in_full_run, run: startFullRun },
];

const POINTER_HELP = [
  ["Drag", "Draw; move the selected shape or its handles. With Shift, always draw"],
  ["Click", "Select. With Shift on a keypoint, mark it as hidden or visible"],
  ["Right-click", "Delete a shape, or a corner or keypoint of the selected one"],
  ["Wheel", "Zoom. To pan, drag with the right or middle button, or with Space held"],
];

/** Shift is not named where it only makes the character, as of ? or of a French keyboard's digits. */
function nameOfKey({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  const isSign = key.length === 1 && key.toLowerCase() === key.toUpperCase();
  return (ctrlKey || metaKey ? "Ctrl+" : "") + (altKey ? "Alt+" : "") + (shiftKey && !isSign ? "Shift+" : "") + (key.length === 1 ? key.toUpperCase() : key);
}

const isPossible = command => Boolean(app.current && (!command.when || command.when()));
const run = guarded(async (command, event) => (await command.run(event), redraw()));

document.onkeydown = event => {
  if ($("help").open || !event.key) return;
  if (event.target.matches("input, select")) {
    if (["Escape", "Enter"].includes(event.key) && !event.isComposing) event.target.blur();
    return;
  }
  if (event.target.matches("button") && [" ", "Enter"].includes(event.key)) return;
  if (event.key === " ") editor.holdsSpace = true;
  const command = COMMANDS.find(one => one.keys.includes(nameOfKey(event)) && isPossible(one));
  if (command || event.key === " ") event.preventDefault();
  if (command && (command.repeats || !event.repeat)) run(command, event);
};
document.onkeyup = window.onblur = ({ key }) => { if (key === " " || !key) editor.holdsSpace = false; };
document.addEventListener("change", ({ target }) => target.matches("select") && target.blur());
window.onbeforeunload = event => { if (unsavedDocuments().length) event.preventDefault(); };
$("help").onclick = () => $("help").close();

function addButtonsAndHelp() {
  for (const command of COMMANDS.filter(one => one.button)) {
    const onclick = event => (button.blur(), isPossible(command) && run(command, event));
    const button = element("button", { className: command.isMain ? "main" : "", title: command.text, onclick }, command.button, element("kbd", {}, command.keys[0]));
    command.isAside ? $("full-run").before(button) : $("buttons").append(button);
    on("labels picture status", () => button.disabled = !isPossible(command));
  }
  const rows = [...POINTER_HELP, ...COMMANDS.filter(one => one.text).map(one => [one.shown ?? one.keys.join(", "), one.text])];
  $("keys").append(...rows.map(([keys, text]) => element("tr", {}, element("th", {}, keys), element("td", {}, text))));
}

async function poll() {
  try {
    const { generation, classes } = app.status, status = await call("status");
    app.isOffline = false;
    takeStatus(status);
    unsavedDocuments().forEach(save);
    if (!editor.gesture) await refresh(app.current);
    await draft(app.current);
    if (status.generation !== generation || status.classes.length !== classes.length) fetchAhead();
  } catch (error) {
    app.isOffline = !error.status;
    announce("labels");
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

const [opened, firstStatus] = await Promise.all([call("set"), call("status")]);
Object.assign(app, opened, { pictures: opened.pictures.map(([id, name], index) => ({ id, name, index })) });
palette = opened.palette;
document.title = `${opened.folder.split("/").at(-1)}: Darkling`;
$("known").append(...opened.known_names.map(name => new Option(name)));
addButtonsAndHelp();
takeStatus(firstStatus);
orderPictures();
restoreUnsaved();
await show(app.pictures.find(picture => `#${picture.id}` === location.hash) ?? nextToLabel());
poll();
