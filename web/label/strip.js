// The strip of pictures, and going from one to another. Only the rows in sight exist, so the set may be of any size.
const ROW_HEIGHT = 56;
const STATE_NAMES = { u: "unlabelled", d: "drafted", c: "confirmed" };
const strip = { ordered: [], listed: [], rows: new Map(), isLoading: false };

function setBadge(badge, state) {
  Object.assign(badge, { className: `badge ${state}`, textContent: STATE_NAMES[state] });
}

/** The one in hand stays listed, so that it has neighbours. */
function listPictures() {
  const words = $("search").value.toLowerCase(), states = $("filter").value;
  strip.listed = strip.ordered.filter(picture => picture === app.current?.picture ||
    (states.includes(stateOf(picture)) && (!words || picture.name.toLowerCase().includes(words))));
  $("rows").style.height = `${strip.listed.length * ROW_HEIGHT}px`;
  showRows();
}

function orderPictures() {
  const key = $("order").value;
  strip.ordered = app.pictures.toSorted((a, b) => a[key] < b[key] ? -1 : 1);
  listPictures();
  scrollToCurrent();
}

function newRow(picture) {
  return element("li", { title: picture.name, onclick: () => show(picture) },
    element("canvas", { width: 1, height: 1 }), element("span", { className: "name" }, element("bdi", {}, picture.name.split("/").at(-1))), element("span"));
}

function showRows() {
  const first = Math.floor($("strip").scrollTop / ROW_HEIGHT), rows = new Map();
  strip.listed.slice(first, first + $("strip").clientHeight / ROW_HEIGHT + 2).forEach((picture, i) => {
    const row = rows.set(picture, strip.rows.get(picture) ?? $("rows").appendChild(newRow(picture))).get(picture);
    row.style.top = `${(first + i) * ROW_HEIGHT}px`;
    row.classList.toggle("chosen", picture === app.current?.picture);
    setBadge(row.lastChild, stateOf(picture));
  });
  for (const [picture, row] of strip.rows) if (!rows.has(picture)) row.remove();
  strip.rows = rows;
  loadThumbnail();
}

/** One at a time, so that they never hold up the next picture. */
async function loadThumbnail() {
  const [picture, row] = [...strip.rows].find(([, row]) => !row.hasThumbnail) ?? [];
  if (!row || strip.isLoading) return;
  strip.isLoading = row.hasThumbnail = true;
  try {
    const bitmap = await createImageBitmap(await (await send(`thumbnail?id=${picture.id}`)).blob());
    Object.assign(row.firstChild, { width: bitmap.width, height: bitmap.height }).getContext("2d").drawImage(bitmap, 0, 0);
  } catch { /* Showing the picture says what is wrong with it. */ }
  strip.isLoading = false;
  loadThumbnail();
}

const placeOfCurrent = () => strip.listed.indexOf(app.current?.picture);
const neighbour = step => strip.listed[placeOfCurrent() + step];

function scrollToCurrent() {
  const top = placeOfCurrent() * ROW_HEIGHT, { scrollTop, clientHeight } = $("strip");
  $("strip").scrollTop = clamp(scrollTop, top + 2 * ROW_HEIGHT - clientHeight, top - ROW_HEIGHT);
}

/** The next that is not confirmed, from the top again if need be. Among only confirmed ones, it is simply the next. */
function nextToLabel() {
  const isOpen = picture => picture !== app.current?.picture && stateOf(picture) !== "c", place = placeOfCurrent();
  return strip.listed.find((picture, i) => i > place && isOpen(picture)) ?? strip.listed.find(isOpen) ?? neighbour(1);
}

function fetchAhead() {
  const ahead = [...new Set([nextToLabel(), neighbour(1), neighbour(-1)])].filter(Boolean);
  forgetImagesBut([app.current.picture, ...ahead]);
  for (const doc of ahead.map(documentOf)) {
    imageOf(doc.picture).catch(() => {});
    refresh(doc).then(() => draft(doc)).catch(() => {});
  }
}

async function show(picture) {
  if (!picture) return;
  const doc = documentOf(picture), isNew = doc !== app.current || !view.image;
  setGesture(null);
  if (!isNew) return;
  Object.assign(app, { current: doc, pictureFault: "" });
  Object.assign(view, { image: null, isStale: true });
  history.replaceState(null, "", `#${picture.id}`);
  announce("labels");
  scrollToCurrent();
  try {
    // One that was fetched ahead is shown at once, and checked meanwhile.
    const isKnown = doc.version !== null, loading = refresh(doc).then(() => draft(doc));
    loading.catch(() => {});
    const [image] = await Promise.all([imageOf(picture), isKnown || loading]);
    if (doc !== app.current) return;
    view.image = image;
    fitView();
  } catch (error) {
    if (doc === app.current) app.pictureFault = error.message;
  }
  announce("picture");
  requestAnimationFrame(() => setTimeout(fetchAhead));
}

$("strip").onscroll = showRows;
$("search").oninput = $("filter").onchange = () => (listPictures(), scrollToCurrent());
$("order").onchange = orderPictures;
on("labels status", listPictures);
