// The picture and the shapes on it, at some zoom. The picture has a canvas of its own, which is seldom redrawn.
const view = { scale: 1, offset: [0, 0], image: null, showsShapes: true, showsNames: true };
const images = new Map();

const toScreen = point => plus(view.offset, point, view.scale);
const toPicture = point => plus([0, 0], minus(point, view.offset), 1 / view.scale);
const stageSize = () => [$("stage").clientWidth, $("stage").clientHeight];
const pictureSize = () => [view.image.full.width, view.image.full.height];

/** With a smaller copy, since shrinking a large picture for each frame is slow. */
function imageOf(picture) {
  const PREVIEW = 2048;
  const load = async () => {
    const full = await createImageBitmap(await (await send(`picture?id=${picture.id}`)).blob());
    const share = PREVIEW / Math.max(full.width, full.height);
    const sides = { resizeWidth: Math.ceil(full.width * share), resizeHeight: Math.ceil(full.height * share), resizeQuality: "medium" };
    return { full, preview: share < 1 ? await createImageBitmap(full, sides) : full };
  };
  if (!images.has(picture)) images.set(picture, load().catch(error => (images.delete(picture), Promise.reject(error))));
  return images.get(picture);
}

function forgetImagesBut(pictures) {
  for (const [picture, image] of images) {
    if (pictures.includes(picture)) continue;
    images.delete(picture);
    image.then(({ full, preview }) => [full, preview].forEach(bitmap => bitmap.close()), () => {});
  }
}

function moveView(scale, point, onScreen) {
  const MOST = 64;
  view.scale = clamp(scale, fittingScale([0, 0, ...pictureSize()]) / 2, MOST);
  view.offset = plus(onScreen, point, -view.scale);
  view.isStale = true;
}

function fittingScale([, , width, height]) {
  const MARGIN = 24, [across, down] = stageSize();
  return Math.min((across - MARGIN) / width, (down - MARGIN) / height);
}

const stageCentre = () => between([0, 0], stageSize());
const fitView = (box = [0, 0, ...pictureSize()]) => moveView(fittingScale(box), plus(box, box.slice(2), 0.5), stageCentre());
const zoom = (factor, onScreen = stageCentre()) => moveView(view.scale * factor, toPicture(onScreen), onScreen);

/** Cleared, and in pixels of the page. */
function contextOf(canvas) {
  const [width, height] = stageSize().map(side => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

function paintPicture() {
  const PIXELS_SHOW_FROM = 4;
  const context = contextOf($("photo"));
  view.isStale = false;
  if (!view.image) return;
  const { full, preview } = view.image, [width, height] = pictureSize().map(side => side * view.scale);
  context.imageSmoothingEnabled = view.scale < PIXELS_SHOW_FROM;
  context.drawImage(width * devicePixelRatio <= preview.width ? preview : full, ...view.offset, width, height);
}

function paintDot(context, point, radius, fill, isRound = true) {
  const [x, y] = toScreen(point);
  context.beginPath();
  isRound ? context.arc(x, y, radius, 0, 2 * Math.PI) : context.rect(x - radius, y - radius, 2 * radius, 2 * radius);
  context.setLineDash([]);
  Object.assign(context, { fillStyle: fill, strokeStyle: INK, lineWidth: 1 });
  context.fill();
  context.stroke();
}

function paintTag(context, point, text, colour) {
  const [x, y] = toScreen(point), top = Math.max(y - 18, 0);
  Object.assign(context, { font: "12px system-ui", fillStyle: colour });
  context.fillRect(x, top, context.measureText(text).width + 8, 17);
  context.fillStyle = INK;
  context.fillText(text, x + 4, top + 13);
}

function paintShape(context, shape, { isDashed, isLit, isOpen, colour = colourOf(shape.class) }) {
  context.beginPath();
  for (const corner of cornersOf(shape)) context.lineTo(...toScreen(corner));
  if (!isOpen) context.closePath();
  context.setLineDash(isDashed ? [7, 4] : []);
  Object.assign(context, { fillStyle: colourOf(shape.class, 0.15), strokeStyle: "#0007", lineWidth: 3.5 });
  if (isLit) context.fill();
  // Dashes are faint on a pale picture without an edge.
  if (isDashed) context.stroke();
  Object.assign(context, { strokeStyle: colour, lineWidth: 2 });
  context.stroke();
  shape.keypoints?.forEach((point, k) => point[2] && paintDot(context, point, 4.5, point[2] === HIDDEN ? "#64748b" : colourOf(k + 1)));
}

function paintCrosshair(context, point) {
  const [x, y] = toScreen(point), [width, height] = stageSize();
  for (const [colour, shift] of [["#0006", 1], ["#fff9", 0]]) {
    context.fillStyle = colour;
    context.fillRect(Math.floor(x) + shift, 0, 1, height);
    context.fillRect(0, Math.floor(y) + shift, width, 1);
  }
}
