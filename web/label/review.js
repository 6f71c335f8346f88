// The queue of confirmed labels that the model doubts, with wrong names first, and then the strongest doubt.
const review = { isOn: false, queue: [], doubt: null, answers: [], left: 0, search: 0 };

function question({ kind, label, found }) {
  const name = shape => `“${app.status.classes[shape.class]}”`;
  if (kind === "missing") return `Add this ${name(found)}?`;
  return kind === "misnamed" ? `Rename ${name(label)} to ${name(found)}?` : `Move this ${name(label)} to the pink outline?`;
}

function showBar() {
  const { isOn, doubt, queue, left } = review;
  const searching = left ? `; ${left} to search` : "";
  const isAway = doubt && doubt.picture !== app.current.picture;
  panel.bar = !isOn ? "" : isAway ? "Y or N goes back to the doubt, and Esc ends the review." : doubt ? `${question(doubt)} Y or N (${queue.length} more${searching})`
    : left ? `Looking for doubtful labels: ${left} to search` : "The model has no more doubts. Esc goes back.";
  editor.doubt = isOn && !isAway ? doubt?.found : null;
  announce("labels");
}

function nextDoubt() {
  const rank = ({ kind, strength }) => (kind === "misnamed") + strength;
  return showDoubt(review.queue.sort((a, b) => rank(a) - rank(b)).pop());
}

async function showDoubt(doubt) {
  const SURROUNDINGS = 2.5;  // In sizes of the object.
  review.doubt = doubt;
  if (doubt) await show(doubt.picture);
  if (doubt?.found.box && doubt === review.doubt && view.image) {
    const [x, y, width, height] = scaled(doubt.found, ...pictureSize()).box, margin = SURROUNDINGS * Math.max(width, height);
    fitView(boundsOf([[x - margin, y - margin], [x + width + margin, y + height + margin]].map(inPicture)));
  }
  showBar();
}

async function startReview() {
  const SEARCHED_FIRST = 50;
  if (!app.status.generation) return notify("Only a model can doubt labels, and there is none yet.");
  const pictures = app.pictures.filter(picture => stateOf(picture) === "c"), search = ++review.search;
  Object.assign(review, { isOn: true, queue: [], doubt: null, answers: [], left: pictures.length });
  showBar();
  for (const [i, picture] of pictures.entries()) {
    const doubts = await call(`doubts?id=${picture.id}`).catch(() => []);
    if (search !== review.search) return;
    review.queue.push(...doubts.map(doubt => ({ ...doubt, picture })));
    --review.left;
    !review.doubt && (!review.left || i >= SEARCHED_FIRST) ? nextDoubt() : showBar();
  }
}

function stopReview() {
  Object.assign(review, { isOn: false, doubt: null, search: review.search + 1 });
  showBar();
}

function acceptDoubt() {
  const { kind, label, found, picture } = review.doubt, doc = documentOf(picture);
  const index = label ? doc.shapes.findIndex(shape => isSame(shape, label)) : doc.shapes.length;
  // The label may have been changed by hand meanwhile.
  if (index >= 0) change(doc, { shapes: doc.shapes.toSpliced(index, 1, kind === "misnamed" ? { ...label, class: found.class } : found) });
}

function answerDoubt(isYes) {
  const { doubt } = review, changes = undoable.length;
  if (!doubt) return;
  if (doubt.picture !== app.current.picture) return showDoubt(doubt);
  if (!isEditable()) return;
  if (isYes) acceptDoubt();
  review.answers.push({ doubt, isYes, changes, changesAfter: undoable.length });
  return Promise.all([isYes || post("rejection", { key: doubt.key }), nextDoubt()]);
}

const canUndoAnswer = () => review.isOn && review.answers.at(-1)?.changesAfter === undoable.length;

function undoAnswer() {
  const { doubt, isYes, changes } = review.answers.pop();
  if (undoable.length > changes) revert(undoable, []);
  if (review.doubt) review.queue.push(review.doubt);
  return Promise.all([isYes || post("rejection", { key: doubt.key, undo: true }), showDoubt(doubt)]);
}

on("picture", () => review.isOn && showBar());
