// Sends a picture, or the camera's frames, to the server, and draws what the model finds.
const [model, file, camera, threshold, shown, status, view, found] =
  ["model", "file", "camera", "threshold", "shown", "status", "view", "found"].map(id => document.getElementById(id));
const key = new URLSearchParams(location.search).get("api_key");
const context = view.getContext("2d");
let upload, picture, result, stream, latestRequest = 0;

async function call(path, body) {
  const address = path + (path.includes("?") ? "&" : "?") + new URLSearchParams(key ? { api_key: key } : {});
  const answer = await fetch(address, { method: body ? "POST" : "GET", body });
  const json = await answer.json();
  if (!answer.ok) throw new Error(json.error);
  return json;
}

function setStatus(text, failed = false) {
  status.textContent = text;
  status.classList.toggle("failed", failed);
}

const guarded = work => async (...values) => {
  try { await work(...values); } catch (error) { setStatus(error.message, true); }
};
// Steps of the golden angle keep neighbouring classes far apart in hue.
const colour = id => `hsl(${id * 137.5 % 360} 85% 55%)`;

// COCO's run lengths go down the columns. Each is in groups of five bits, and relative to the last but one.
function fillMask({ size: [height], counts }) {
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
  let place = 0;
  lengths.forEach((length, i) => {
    const end = place + length;
    while (i % 2 && place < end) {
      const run = Math.min(end - place, height - place % height);
      context.fillRect(Math.floor(place / height), place % height, 1, run);
      place += run;
    }
    place = end;
  });
}

function drawObject(one) {
  const unit = Math.max(view.width, view.height, 400) / 400;
  context.strokeStyle = context.fillStyle = colour(one.class_id);
  context.lineWidth = unit;
  context.globalAlpha = 0.45;
  if (one.mask) fillMask(one.mask);
  context.globalAlpha = 1;
  context.beginPath();
  one.corners ? one.corners.forEach(corner => context.lineTo(...corner)) : context.rect(...one.box);
  context.closePath();
  context.stroke();
  for (const [x, y, score] of one.keypoints ?? []) {
    context.beginPath();
    if (score >= 0.5) context.arc(x, y, 2.5 * unit, 0, 2 * Math.PI);
    context.fill();
  }
  const [left, top] = [one.box[0], Math.max(one.box[1] - 11 * unit, 0)];
  context.font = `${9 * unit}px system-ui`;
  context.fillRect(left, top, context.measureText(one.class).width + 4 * unit, 11 * unit);
  context.fillStyle = "black";
  context.fillText(one.class, left + 2 * unit, top + 8.5 * unit);
}

function draw() {
  shown.value = Number(threshold.value).toFixed(2);
  if (!result) return;
  const kept = result.classes ?? result.detections.filter(one => one.score > threshold.value);
  [view.width, view.height, view.hidden] = [result.width, result.height, false];
  if (picture) context.drawImage(picture, 0, 0, view.width, view.height);
  if (result.detections) [...kept].reverse().forEach(drawObject);
  found.replaceChildren(...kept.map(one => {
    const [item, swatch] = ["li", "i"].map(tag => document.createElement(tag));
    swatch.style.background = colour(one.class_id);
    item.append(swatch, `${one.class} ${one.score.toFixed(2)}`);
    return item;
  }));
}

async function submit(blob) {
  if (!blob) return;
  upload = blob;
  const [own, start] = [++latestRequest, performance.now()];
  // The browser cannot show every format that the server reads.
  const both = await Promise.all([
    call(`models/${encodeURIComponent(model.value)}?threshold=${threshold.min}`, blob),
    createImageBitmap(blob).catch(() => null),
  ]).catch(error => {
    [result, view.hidden] = [null, true];
    found.replaceChildren();
    throw error;
  });
  if (own !== latestRequest) return;
  picture?.close();
  [result, picture] = both;
  setStatus(`${result.width} × ${result.height}, answered in ${Math.round(performance.now() - start)} ms`);
  draw();
}

function stopCamera() {
  stream?.getTracks().forEach(track => track.stop());
  [stream, camera.textContent] = [null, "Use the camera"];
}

async function watch() {
  if (!navigator.mediaDevices) throw new Error("Browsers allow the camera only on localhost, or over HTTPS.");
  const own = stream = await navigator.mediaDevices.getUserMedia({ video: true });
  camera.textContent = "Stop the camera";
  try {
    const video = Object.assign(document.createElement("video"), { srcObject: own, muted: true, playsInline: true });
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

const show = guarded(blob => (stopCamera(), submit(blob)));
file.onchange = () => show(file.files[0]);
document.ondragover = event => event.preventDefault();
document.ondrop = event => (event.preventDefault(), show(event.dataTransfer.files[0]));
camera.onclick = guarded(() => stream ? stopCamera() : watch());
model.onchange = guarded(() => submit(upload));
threshold.oninput = draw;
guarded(async () => {
  const { models } = await call("models");
  model.append(...models.map(one => new Option(one.name, one.name)));
  threshold.value = models[0].threshold;
  draw();
})();
