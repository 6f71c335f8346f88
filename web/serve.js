// Sends a picture, or the camera's frames, to the server, and draws what the model finds.
const ENLARGEMENT = 3;
const MOST_LISTED = 300;
const view = $("view"), context = view.getContext("2d");
let models = [], upload, picture, result, stream, pointedAt, latestRequest = 0;

const model = () => models[$("model").selectedIndex];
const kept = () => result?.classes ?? result?.detections.filter(one => one.score > $("threshold").value) ?? [];

function setStatus(text, failed = false) {
  $("status").textContent = text;
  $("status").classList.toggle("failed", failed);
}

const guarded = work => async (...values) => {
  try { await work(...values); } catch (error) { setStatus(error.message, true); }
};

// Drawing, in pixels of the picture. `unit` is one pixel of the screen.

// COCO's run lengths go down the columns. Each is in groups of five bits, and relative to the last but one.
function maskPath({ size: [height], counts }) {
  const lengths = [];
  let value = 0, weight = 1;
  for (const letter of counts) {
    const group = letter.charCodeAt(0) - 48;
    value += (group & 31) * weight;
    weight *= 32;
    if (group & 32) continue;
    lengths.push(value - (group & 16 ? weight : 0) + (lengths.length > 2 ? lengths.at(-2) : 0));
    [value, weight] = [0, 1];
  }
  const path = new Path2D();
  let place = 0;
  lengths.forEach((length, i) => {
    const end = place + length;
    while (i % 2 && place < end) {
      const run = Math.min(end - place, height - place % height);
      path.rect(Math.floor(place / height), place % height, 1, run);
      place += run;
    }
    place = end;
  });
  return path;
}

function drawObject(one, unit) {
  context.strokeStyle = colourOf(one.colour);
  context.fillStyle = colourOf(one.colour, 0.3);
  context.lineWidth = (one === pointedAt ? 5 : 2) * unit;
  if (one.mask) context.fill(one.path ??= maskPath(one.mask));
  const corners = one.corners ?? one.outline;
  context.beginPath();
  corners ? corners.forEach(corner => context.lineTo(...corner)) : context.rect(...one.box);
  context.closePath();
  const points = (one.keypoints ?? []).map(([x, y, score]) => score >= 0.5 ? [x, y] : null);
  for (const [from, to] of model().skeleton.map(edge => edge.map(k => points[k - 1]))) {
    if (from && to) context.moveTo(...from), context.lineTo(...to);
  }
  context.stroke();
  points.forEach((point, k) => {
    if (!point) return;
    context.beginPath();
    context.arc(...point, 4 * unit, 0, 2 * Math.PI);
    [context.fillStyle, context.strokeStyle, context.lineWidth] = [colourOf(k + 1), INK, unit];
    context.fill();
    context.stroke();
  });
}

/** Only where it hides no other tag and no object, unless the object is pointed at. */
function drawTag(one, unit, taken) {
  const text = `${one.class} ${one.score.toFixed(2)}`;
  context.font = `${12 * unit}px system-ui`;
  const [width, height] = [context.measureText(text).width + 8 * unit, 17 * unit];
  const rooms = [one.box[1] - height - unit, one.box[1] + one.box[3] + unit].map(top =>
    [Math.max(Math.min(one.box[0], result.width - width), 0), Math.min(Math.max(top, 0), result.height - height), width, height]);
  const isLarge = box => box[2] * box[3] > 12 * width * height;
  const room = one === pointedAt ? rooms[0] : rooms.find(own => !taken.some(box => !isLarge(box) && overlap(own, box)));
  if (!room) return;
  taken.push(room);
  context.fillStyle = colourOf(one.colour);
  context.fillRect(...room);
  context.fillStyle = INK;
  context.fillText(text, room[0] + 4 * unit, room[1] + 13 * unit);
}

function drawPicture() {
  const CROWD = 25;
  [view.hidden, $("drop").hidden] = [!result, Boolean(result)];
  if (!result) return;
  const stage = $("stage").getBoundingClientRect();
  const fitting = Math.min(stage.width / result.width, stage.height / result.height);
  const scale = fitting * (view.classList.contains("enlarged") ? ENLARGEMENT : 1);
  const [width, height] = [result.width, result.height].map(side => Math.floor(side * scale));
  [view.width, view.height, view.style.width] = [width * devicePixelRatio, height * devicePixelRatio, `${width}px`];
  context.scale(view.width / result.width, view.height / result.height);
  if (picture) context.drawImage(picture, 0, 0, result.width, result.height);
  if (!result.detections) return;
  const objects = kept(), taken = objects.map(one => one.box);
  [...objects].reverse().forEach(one => drawObject(one, 1 / scale));
  for (const one of objects) if (objects.length < CROWD && one !== pointedAt) drawTag(one, 1 / scale, taken);
  if (objects.includes(pointedAt)) drawTag(pointedAt, 1 / scale, taken);
}

// The side.

const row = (colour, name, figure, properties) =>
  element("li", properties, swatch(colourOf(colour)), element("span", { className: "name" }, name), element("b", {}, figure));

function showRequest() {
  const quoted = text => `'${text.replaceAll("'", "'\\''")}'`;
  const query = model().task === "classes" ? "" : `?threshold=${$("threshold").value}`;
  const address = new URL(`models/${encodeURIComponent(model().name)}${query}`, location).href;
  const key = apiKey ? '-H "X-API-Key: $DARKLING_API_KEY" ' : "";
  $("request").textContent = `curl ${key}--data-binary ${quoted("@" + (upload?.name ?? "picture.jpg"))} ${quoted(address)}`;
}

function show() {
  const objects = result?.detections ? kept() : [];
  const areInstances = objects.every(one => one.mask && one.class_id === objects[0].class_id);
  objects.forEach((one, i) => one.colour = areInstances ? i : one.class_id);
  const byClass = new Map();
  for (const one of objects) byClass.set(one.class_id, [one, 1 + (byClass.get(one.class_id)?.[1] ?? 0)]);
  $("counts").replaceChildren(
    ...(result?.classes ?? []).map(one => row(one.class_id, one.class, one.score.toFixed(2))),
    ...[...byClass.values()].sort((a, b) => b[1] - a[1]).map(([one, count]) => row(one.class_id, one.class, count)),
    ...(result?.detections && !objects.length ? [element("li", {}, "Nothing above the threshold")] : []));
  const point = one => () => { pointedAt = one; drawPicture(); };
  $("found").replaceChildren(...objects.slice(0, MOST_LISTED).map(one =>
    row(one.colour, one.class, one.score.toFixed(2), { onpointerenter: point(one), onpointerleave: point(null) })));
  $("shown").value = Number($("threshold").value).toFixed(2);
  showRequest();
  drawPicture();
}

// Pictures.

async function submit(blob) {
  if (!blob) return;
  upload = blob;
  const [own, start] = [++latestRequest, performance.now()];
  // The browser cannot show every format that the server reads.
  const both = await Promise.all([
    call(`models/${encodeURIComponent(model().name)}?threshold=${$("threshold").min}`, blob),
    createImageBitmap(blob).catch(() => null),
  ]).catch(error => {
    result = null;
    show();
    throw error;
  });
  if (own !== latestRequest) return;
  picture?.close();
  [result, picture] = both;
  setStatus(`${result.width} × ${result.height}, answered in ${Math.round(performance.now() - start)} ms`);
  show();
}

function stopCamera() {
  stream?.getTracks().forEach(track => track.stop());
  [stream, $("camera").textContent] = [null, "Use the camera"];
}

async function watch() {
  if (!navigator.mediaDevices) throw new Error("Browsers allow the camera only on localhost, or over HTTPS.");
  const own = stream = await navigator.mediaDevices.getUserMedia({ video: true });
  $("camera").textContent = "Stop the camera";
  try {
    const video = element("video", { srcObject: own, muted: true, playsInline: true });
    await video.play();
    while (stream === own) {
      const frame = new OffscreenCanvas(video.videoWidth, video.videoHeight);
      frame.getContext("2d").drawImage(video, 0, 0);
      const blob = await frame.convertToBlob({ type: "image/jpeg" });
      if (stream === own) await submit(blob);
    }
  } finally {
    if (stream === own) stopCamera();
  }
}

function chooseModel() {
  const { task, classes, width, height, threshold } = model();
  $("about").textContent = `${task}, ${classes.length} ${classes.length === 1 ? "class" : "classes"}, ${width} × ${height}`;
  $("tuning").hidden = task === "classes";
  $("threshold").min = Math.min(0.05, Math.floor(threshold * 100) / 100);
  $("threshold").value = threshold;
  result = null;
  show();
  return submit(upload);
}

function toggleEnlargement({ offsetX, offsetY }) {
  view.classList.toggle("enlarged");
  drawPicture();
  const stage = $("stage");
  stage.scrollTo(offsetX * ENLARGEMENT - stage.clientWidth / 2, offsetY * ENLARGEMENT - stage.clientHeight / 2);
}

const open = guarded(blob => {
  stopCamera();
  view.classList.remove("enlarged");
  return submit(blob);
});
const setDragging = (event, isOn) => (event.preventDefault(), document.body.classList.toggle("dragging", isOn));

$("choose").onclick = $("drop").onclick = () => $("file").click();
$("file").onchange = () => open($("file").files[0]);
document.ondragover = event => setDragging(event, true);
document.ondragleave = event => setDragging(event, false);
document.ondrop = event => (setDragging(event, false), open(event.dataTransfer.files[0]));
document.onpaste = event => open(event.clipboardData.files[0]);
$("camera").onclick = guarded(() => stream ? stopCamera() : watch());
$("model").onchange = guarded(chooseModel);
$("threshold").oninput = show;
// Browsers offer the clipboard only on localhost, or over HTTPS.
$("copy").onclick = guarded(() => (getSelection().selectAllChildren($("request")), navigator.clipboard?.writeText($("request").textContent)));
view.onclick = toggleEnlargement;
window.onresize = drawPicture;
guarded(async () => {
  ({ models, palette } = await call("models"));
  $("model").append(...models.map(one => new Option(one.name, one.name)));
  chooseModel();
})();
