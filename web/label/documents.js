// Each picture's labels: loading, drafts, undo, and saving that loses nothing. A change stays in the browser's storage
// until the server has it on disk, and is merged with whatever was changed elsewhere meanwhile.
const app = { pictures: [], status: null, current: null, classId: 0, isOffline: false };
const documents = new Map(), undoable = [], redoable = [];

/** Parts of the page are told of "labels" and "status" changes, and when a "picture" is shown. */
const events = new EventTarget();
const announce = type => events.dispatchEvent(new Event(type));
const on = (types, listener) => types.split(" ").forEach(type => events.addEventListener(type, listener));
const post = (path, json) => call(path, JSON.stringify(json));

function documentOf(picture) {
  const fresh = { picture, shapes: [], confirmed: false, version: null, fault: "", generation: 0, edits: 0, saved: 0 };
  return documents.get(picture.id) ?? documents.set(picture.id, fresh).get(picture.id);
}

const contentOf = ({ shapes, confirmed }) => ({ shapes, confirmed });
const isUnsaved = doc => doc.edits !== doc.saved;

/** u, d or c. */
function stateOf(picture) {
  const doc = documents.get(picture.id), stored = app.status.states[picture.index];
  if (doc && (doc === app.current || isUnsaved(doc))) return doc.confirmed ? "c" : doc.shapes.length ? "d" : "u";
  return stored === "u" && doc?.shapes.length ? "d" : stored;
}

/** `theirs`, with what `mine` has changed since `base`. */
function merged(base, mine, theirs) {
  const has = ({ shapes }, shape) => shapes.some(one => isSame(one, shape));
  const shapes = [
    ...theirs.shapes.filter(one => has(mine, one) || !has(base, one)),
    ...mine.shapes.filter(one => !has(base, one) && !has(theirs, one)),
  ];
  return {
    shapes: app.status.task === "classes" ? shapes.slice(-1) : shapes,
    confirmed: mine.confirmed !== base.confirmed ? mine.confirmed : theirs.confirmed,
  };
}

// Loading.

async function refresh(doc) {
  const { edits } = doc;
  if (isUnsaved(doc)) return;
  const stored = await call(`labels?id=${doc.picture.id}`);
  if (doc.edits !== edits || (stored.version === doc.version && stored.fault === doc.fault)) return;
  Object.assign(doc, stored, { base: contentOf(stored), generation: 0 });
  announce("labels");
}

const fetchDraft = doc => call(`draft?id=${doc.picture.id}`);

/** A draft that the user is looking at is not replaced. */
async function draft(doc) {
  const wantsOne = () => doc.version === "" && !doc.confirmed && !doc.edits && !doc.fault && !doc.isInHand &&
    !(doc === app.current && doc.shapes.length);
  const basis = `${app.status.generation} ${app.status.classes.length}`;
  if (!app.status.generation || doc.generation === basis || !wantsOne()) return;
  const { shapes } = await fetchDraft(doc);
  if (!wantsOne()) return;
  Object.assign(doc, { shapes, generation: basis, base: { shapes, confirmed: false } });
  announce("labels");
}

// Saving.

const storageKey = doc => `${apiKey} ${doc.picture.id}`;

function backUp(doc) {
  try {
    if (isUnsaved(doc)) localStorage.setItem(storageKey(doc), JSON.stringify({ ...contentOf(doc), version: doc.version, base: doc.base }));
    else localStorage.removeItem(storageKey(doc));
  } catch { /* The page still has it, and asks before it is closed. */ }
}

function restoreUnsaved() {
  const kept = new Set(Object.keys(localStorage));
  for (const picture of app.pictures.filter(picture => kept.has(storageKey({ picture })))) {
    const doc = documentOf(picture);
    save(Object.assign(doc, JSON.parse(localStorage.getItem(storageKey(doc))), { edits: 1 }));
  }
}

async function saveOnce(doc) {
  const path = `labels?id=${doc.picture.id}`, { edits } = doc, content = contentOf(doc);
  try {
    const { version, confirmed, shapes } = await post(path, { ...content, version: doc.version });
    Object.assign(doc, { version, base: content, saved: edits });
    app.status.states[doc.picture.index] = confirmed ? "c" : shapes.length ? "d" : "u";
  } catch (error) {
    if (error.status !== 409) throw error;
    const theirs = await call(path);
    if (theirs.fault) throw Object.assign(new Error(theirs.fault), { status: 409 });
    Object.assign(doc, theirs.version ? merged(doc.base, doc, theirs) : {}, { version: theirs.version, base: contentOf(theirs) });
    doc.wasMerged = true;
  }
}

/** What fails is tried again with each poll. */
async function save(doc) {
  if (doc.isSaving) return;
  doc.isSaving = true;
  try {
    while (isUnsaved(doc)) await saveOnce(doc);
    doc.trouble = null;
  } catch (error) {
    doc.trouble = error.status ? error.message : "the server does not answer. Start it again, and this page will save what it has";
  }
  doc.isSaving = false;
  backUp(doc);
  announce("labels");
}

const unsavedDocuments = () => [...documents.values()].filter(isUnsaved);

// Changing.

function apply(doc, content) {
  Object.assign(doc, content, { edits: doc.edits + 1, wasMerged: false });
  backUp(doc);
  save(doc);
  announce("labels");
}

function change(doc, content) {
  const before = contentOf(doc);
  undoable.push({ doc, before, after: { ...before, ...content } });
  redoable.length = 0;
  apply(doc, content);
}

/** Takes back only that one change, whatever has come from elsewhere since. Gives its document. */
function revert(from, to) {
  if (!from.length) return null;
  const { doc, before, after } = from.pop();
  to.push({ doc, before: after, after: before });
  apply(doc, doc.shapes === after.shapes ? before : merged(after, before, doc));
  return doc;
}

function takeStatus(status) {
  app.status = { ...status, states: [...status.states] };
  announce("status");
}
