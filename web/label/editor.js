// What the pointer does: select, draw, move and reshape. A gesture shows its `shape` in place of the one at `index`, and
// changes the labels only when it ends.
const REACH = 7, LEAST_DRAG = 4;  // In pixels of the screen.
const editor = { shapes: [], source: null, selected: -1, isJustDrawn: false, pointer: null, press: null, gesture: null, doubt: null };

const reach = () => REACH / view.scale;
const isEditable = () => Boolean(view.image) && app.current.version !== null && !app.current.fault;
const isRotated = shape => app.status.task === "rotated" && shape.points?.length === 4;
const inPicture = point => point.map((value, axis) => clamp(value, 0, pictureSize()[axis]));
const selectedShape = () => editor.shapes[editor.selected];

function handlesOf(shape) {
  if (!shape?.box) return [];
  if (isRotated(shape)) return [turningHandle(shape, 3 * reach()), ...rectangleHandles(shape)];
  return shape.points ? outlineHandles(shape) : [...keypointHandles(shape), ...rectangleHandles(shape)];
}

function handleAt(point) {
  const handles = handlesOf(selectedShape());
  const nearest = gapTo => handles.filter(one => gapTo(one) < reach()).sort((a, b) => gapTo(a) - gapTo(b))[0];
  return nearest(one => one.at ? distance(one.at, point) : Infinity) ??
    nearest(one => one.side && !editor.isJustDrawn ? 2 * distanceToSegment(point, ...one.side) : Infinity);
}

/** The smallest, so that one within another can be had. */
function shapeAt(point) {
  const near = [point[0] - reach() / 2, point[1] - reach() / 2, reach(), reach()];
  const touches = shape => overlap(shape.box, near) && (contains(shape, point) ||
    cornersOf(shape).some((corner, i, all) => distanceToSegment(point, corner, all.at(i - 1)) < reach() / 2));
  const under = view.showsShapes ? editor.shapes.filter(shape => shape.box && touches(shape)) : [];
  return editor.shapes.indexOf(under.sort((a, b) => areaOf(a) - areaOf(b))[0]);
}

/** Replaces the shape at an index, or with none removes it. */
function commit(index, shape) {
  const [width, height] = pictureSize(), stored = shape ? [scaled(shape, 1 / width, 1 / height)] : [];
  if (shape?.box && !overlap(shape.box, [0, 0, width, height])) return redraw();
  const shapes = app.current.shapes.toSpliced(index, 1, ...stored);
  [editor.source, editor.shapes] = [shapes, editor.shapes.toSpliced(index, 1, ...(shape ? [shape] : []))];
  editor.selected = shape ? index : -1;
  change(app.current, { shapes });
}

function select(index, isJustDrawn = false) {
  Object.assign(editor, { selected: index, isJustDrawn });
  redraw();
}

function setGesture(gesture) {
  editor.gesture = gesture;
  if (app.current) app.current.isInHand = Boolean(gesture);
  announce("gesture");
  redraw();
}

function add(shape) {
  const index = editor.shapes.length, isVisible = Math.min(shape.box[2], shape.box[3]) * view.scale >= LEAST_DRAG / 2;
  setGesture(null);
  if (!isVisible) return;
  commit(index, shape);
  select(index, true);
  if (shape.keypoints) placeKeypoints();
}

/** As far as the picture allows, unless it sticks out already. */
function shifted(shape, way) {
  const { box } = shape;
  const allowed = way.map((step, axis) => clamp(step, Math.min(-box[axis], 0), Math.max(pictureSize()[axis] - box[axis] - box[axis + 2], 0)));
  return mapped(shape, point => plus(point, isRotated(shape) ? way : allowed));
}

// Gestures. Each has some of: `move`, `release`, `click`, `finish` for Enter, `back` for Backspace, and a `hint`.

function reshaping(reshape) {
  const index = editor.selected;
  return {
    index,
    move(point) { this.shape = reshape(point); },
    release() { setGesture(null); commit(index, this.shape); },
  };
}

function drawingBox(start) {
  const keypoints = app.status.task === "keypoints" ? app.status.keypoints.map(() => [0, 0, UNLABELLED]) : undefined;
  return {
    move(point) { this.shape = { class: app.classId, box: boundsOf([start, point].map(inPicture)), keypoints }; },
    release() { add(this.shape); },
  };
}

function drawingRotated(start) {
  let end = null;
  return {
    hint: "Drag along one side, then click on the far side.",
    move(point) {
      const [x, y] = direction(start, end ?? point), across = [-y, x], breadth = end ? dot(minus(point, end), across) : 0;
      const points = [start, end ?? point, plus(end ?? point, across, breadth), plus(start, across, breadth)];
      this.shape = withPoints({ class: app.classId }, breadth < 0 ? points.reverse() : points);
    },
    release(point) { end ? this.click(point) : end = point; },
    click(point) {
      this.move(point);
      if (distance(this.shape.points[0], this.shape.points[3]) * view.scale >= LEAST_DRAG / 2) add(this.shape);
    },
  };
}

function drawingOutline(start) {
  const SPACING = 2.5;  // Of a dragged outline's corners, in reaches.
  const points = [inPicture(start)];
  const closes = point => points.length > 2 && distance(point, points[0]) < reach();
  return {
    hint: "Click on each corner, or drag along the edge. Enter or a click on the first closes it; Backspace takes one back.",
    isOpen: true,
    move(point, isDragging) {
      if (isDragging && distance(inPicture(point), points.at(-1)) > SPACING * reach()) points.push(inPicture(point));
      this.shape = withPoints({ class: app.classId }, [...points, inPicture(point)]);
    },
    release(point) { if (points.length > 3 && distance(point, points[0]) < SPACING * reach()) this.finish(); },
    // The second click of a double one falls on the last corner.
    click(point) { closes(point) || distance(inPicture(point), points.at(-1)) < reach() / 2 ? this.finish() : points.push(inPicture(point)); },
    back() { points.length > 1 ? (points.pop(), this.move(editor.pointer ?? points.at(-1))) : setGesture(null); },
    finish() { if (points.length > 2) add(withPoints({ class: app.classId }, points)); },
  };
}

/** Asks for each keypoint of the selected shape that has no place, from the one after `last` on. */
function placeKeypoints(last = -1) {
  const k = selectedShape()?.keypoints?.findIndex((point, own) => own > last && !point[2]) ?? -1;
  setGesture(k < 0 ? null : {
    hint: `Click on the keypoint ${app.status.keypoints[k]}, with Shift if it is hidden. K passes over it.`,
    release(point, event) { this.click(point, event); },
    click(point, event) {
      commit(editor.selected, withKeypoint(selectedShape(), k, [...inPicture(point), event.shiftKey ? HIDDEN : VISIBLE]));
      placeKeypoints(k);
    },
    skip: () => placeKeypoints(k),
    finish: () => setGesture(null),
  });
}

function startDrawing(point) {
  const { task, classes, keypoints } = app.status;
  if (task === "classes") return;
  const lacking = !classes.length ? $("class") : task === "keypoints" && !keypoints.length ? $("keypoints") : null;
  if (lacking) return lacking.focus();
  view.showsShapes = true;
  select(-1);
  setGesture(({ masks: drawingOutline, rotated: drawingRotated }[task] ?? drawingBox)(point));
}

// In a crowd, the next object often starts within the last, so only a shape that was clicked on is moved by a drag.
function startDrag(point, event) {
  const shape = selectedShape(), handle = event.shiftKey ? null : handleAt(point);
  if (handle) return setGesture(reshaping(to => handle.move(isRotated(shape) ? to : inPicture(to))));
  if (shape?.box && !editor.isJustDrawn && !event.shiftKey && contains(shape, point))
    return setGesture(reshaping(to => shifted(shape, minus(to, point))));
  startDrawing(point);
}

function click(point, event) {
  const index = shapeAt(point), handle = handleAt(point), shape = selectedShape();
  if (event.shiftKey && handle?.keypoint !== undefined)
    return commit(editor.selected, withKeypoint(shape, handle.keypoint, handle.at.with(2, HIDDEN + VISIBLE - handle.at[2])));
  const isFree = index < 0 && (!shape || editor.isJustDrawn);
  if (app.status.task === "masks" && (isFree || event.shiftKey)) return startDrawing(point);
  select(handle && index < 0 ? editor.selected : index);
}

function removeAt(point) {
  const handle = handleAt(point), index = shapeAt(point);
  if (handle?.remove) commit(editor.selected, handle.remove());
  else if (index >= 0) commit(index, null);
}

// Events.

const screenPoint = ({ clientX, clientY }) => minus([clientX, clientY], (({ x, y }) => [x, y])($("view").getBoundingClientRect()));

$("view").onpointerdown = event => {
  if (!view.image) return;
  event.preventDefault();
  document.activeElement.blur();
  $("view").setPointerCapture(event.pointerId);
  const onScreen = screenPoint(event);
  editor.press = { onScreen, point: toPicture(onScreen), pans: event.button > 0 || editor.holdsSpace };
};

$("view").onpointermove = event => {
  if (!view.image) return;
  const { press } = editor, onScreen = screenPoint(event);
  if (press && !press.isDrag && distance(onScreen, press.onScreen) >= LEAST_DRAG) {
    press.isDrag = true;
    if (!press.pans && !editor.gesture && isEditable()) startDrag(press.point, event);
  }
  if (press?.pans && press.isDrag) moveView(view.scale, press.point, onScreen);
  editor.pointer = toPicture(onScreen);
  editor.gesture?.move?.(editor.pointer, press?.isDrag && !press.pans);
  redraw();
};

$("view").onpointerup = event => {
  const { press, gesture } = editor, point = toPicture(screenPoint(event));
  editor.press = null;
  if (!press || !isEditable()) return;
  if (press.pans) return event.button === 2 && !press.isDrag && (gesture ? gesture.back?.() : removeAt(point));
  if (press.isDrag) gesture?.release(point, event);
  else gesture ? gesture.click?.(point, event) : click(point, event);
  redraw();
};

$("view").onpointerleave = () => (editor.pointer = null, redraw());
$("view").onpointercancel = () => (editor.press = null, setGesture(null));
$("view").oncontextmenu = event => event.preventDefault();
$("view").addEventListener("wheel", event => {
  const PIXELS_TO_DOUBLE = 300, PIXELS_IN_LINE = 30;
  event.preventDefault();
  if (view.image) zoom(2 ** (-event.deltaY * (event.deltaMode ? PIXELS_IN_LINE : 1) / PIXELS_TO_DOUBLE), screenPoint(event));
  redraw();
}, { passive: false });
new ResizeObserver(() => (view.image && fitView(), redraw())).observe($("stage"));

// Painting.

function paintShapes(context, hovered) {
  const MOST_NAMED = 40, { gesture } = editor, names = app.status.classes;
  const visible = [...toPicture([0, 0]), ...stageSize().map(side => side / view.scale)];
  const shown = editor.shapes.map((shape, i) => [i === gesture?.index ? gesture.shape : shape, i === hovered || i === editor.selected])
    .filter(([shape]) => shape.box && overlap(shape.box, visible));
  for (const [shape, isLit] of shown) paintShape(context, shape, { isDashed: !app.current.confirmed, isLit });
  const namesAll = view.showsNames && names.length > 1 && shown.length <= MOST_NAMED;
  for (const [shape, isLit] of shown) if (isLit || namesAll) paintTag(context, shape.box, names[shape.class], colourOf(shape.class));
  for (const { at, isRound, keypoint } of handlesOf(gesture?.index >= 0 ? gesture.shape : selectedShape())) {
    if (keypoint !== undefined) paintTag(context, plus(at, [reach(), 0]), app.status.keypoints[keypoint], colourOf(keypoint + 1));
    else if (at) paintDot(context, at, isRound ? 5 : 3.5, "#fff", Boolean(isRound));
  }
}

function paint() {
  const DOUBT_COLOUR = "#f0f", { pointer, gesture, doubt } = editor;
  editor.isPaintDue = false;
  if (view.isStale) paintPicture();
  const context = contextOf($("view"));
  if (!view.image) return;
  const hovered = pointer && !gesture ? shapeAt(pointer) : -1, handle = pointer && !gesture && handleAt(pointer);
  const moves = hovered >= 0 && hovered === editor.selected && !editor.isJustDrawn;
  $("view").style.cursor = editor.holdsSpace ? "grab" : handle ? "pointer" : moves ? "move" : "crosshair";
  if (pointer && app.status.task !== "classes") paintCrosshair(context, pointer);
  if (view.showsShapes) paintShapes(context, hovered);
  if (gesture?.shape && gesture.index === undefined) paintShape(context, gesture.shape, { isLit: true, isOpen: gesture.isOpen });
  if (doubt?.box) paintShape(context, scaled(doubt, ...pictureSize()), { isDashed: true, colour: DOUBT_COLOUR });
}

function redraw() {
  if (!editor.isPaintDue) requestAnimationFrame(paint);
  editor.isPaintDue = true;
}

on("labels picture status", () => {
  const shapes = view.image ? app.current.shapes : null;
  if (shapes !== editor.source) {
    Object.assign(editor, { source: shapes, shapes: (shapes ?? []).map(shape => scaled(shape, ...pictureSize())), selected: -1 });
    if (editor.gesture?.index >= 0 || editor.gesture?.skip) setGesture(null);
  }
  redraw();
});
