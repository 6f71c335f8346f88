// The queue of confirmed labels that the model doubts, with the strongest doubt first.
const review = { isOn: false, queue: [], doubt: null, left: 0, search: 0 };

function question({ kind, label, found }) {
  const name = shape => `“${app.status.classes[shape.class]}”`;
  if (kind === "missing") return `Add this ${name(found)}?`;
  return kind === "misnamed" ? `Rename ${name(label)} to ${name(found)}?` : `Move this ${name(label)} to the pink outline?`;
}

function showBar() {
  const { isOn, doubt, queue, left } = review;
  const searching = left ? `; ${left} pictures to search` : "";
  panel.bar = !isOn ? "" : doubt ? `${question(doubt)} Y or N (${queue.length} more${searching})`
    : left ? `Looking for doubtful labels: ${left} pictures left` : "The model has no more doubts. Esc goes back.";
  editor.doubt = isOn ? doubt?.found : null;
  announce("labels");
}

async function nextDoubt() {
  const SURROUNDINGS = 2.5;  // In sizes of the object.
  const doubt = review.doubt = review.queue.sort((a, b) => a.strength - b.strength).pop();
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
  Object.assign(review, { isOn: true, queue: [], doubt: null, left: pictures.length });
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
  return nextDoubt();
}

const rejectDoubt = () => Promise.all([post("rejection", { key: review.doubt.key }), nextDoubt()]);
const isDoubtInSight = () => review.doubt?.picture === app.current.picture && isEditable();
