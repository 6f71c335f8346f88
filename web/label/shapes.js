// The geometry of shapes, which are never changed in place. A shape has a `class`, a `box` of left, top, width and
// height, and perhaps `points` or `keypoints`. On disk they are in fractions of the picture, and here in pixels.
const [UNLABELLED, HIDDEN, VISIBLE] = [0, 1, 2];  // A keypoint's third number.

const plus = (a, b, times = 1) => [a[0] + times * b[0], a[1] + times * b[1]];
const minus = (a, b) => plus(a, b, -1);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1];
const distance = (a, b) => Math.hypot(...minus(a, b));
const between = (a, b, share = 0.5) => plus(a, minus(b, a), share);
const direction = (from, to) => plus([0, 0], minus(to, from), 1 / (distance(from, to) || 1));
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

function distanceToSegment(point, from, to) {
  const way = minus(to, from);
  return distance(point, between(from, to, clamp(dot(minus(point, from), way) / (dot(way, way) || 1), 0, 1)));
}

function boundsOf(points) {
  const [[left, right], [top, bottom]] = [0, 1].map(axis => [Math.min, Math.max].map(end => end(...points.map(at => at[axis]))));
  return [left, top, right - left, bottom - top];
}

const withPoints = (shape, points) => ({ ...shape, points, box: boundsOf(points) });
const cornersOf = ({ points, box: [x, y, width, height] }) => points ?? [[x, y], [x + width, y], [x + width, y + height], [x, y + height]];
const areaOf = shape => shape.box[2] * shape.box[3];

/** `move` takes a point and gives another. */
function mapped(shape, move) {
  if (!shape.box) return shape;
  if (shape.points) return withPoints(shape, shape.points.map(move));
  const keypoints = shape.keypoints?.map(point => point[2] ? [...move(point), point[2]] : point);
  return { ...shape, box: boundsOf(cornersOf(shape).map(move)), keypoints };
}

const scaled = (shape, across, down) => mapped(shape, ([x, y]) => [x * across, y * down]);

function turned(shape, angle) {
  const centre = between(shape.points[0], shape.points[2]), [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return mapped(shape, point => {
    const [x, y] = minus(point, centre);
    return plus(centre, [x * cos - y * sin, x * sin + y * cos]);
  });
}

/** By the even-odd rule. */
function contains(shape, [x, y]) {
  const corners = cornersOf(shape);
  return corners.filter(([ax, ay], i) => {
    const [bx, by] = corners.at(i - 1);
    return ay > y !== by > y && x < ax + (y - ay) / (by - ay) * (bx - ax);
  }).length % 2 === 1;
}

/** In fractions, to within the digits of a label file. */
function isSame(a, b) {
  const numbers = shape => [shape.class, ...(shape.points ?? [shape.box ?? [], ...(shape.keypoints ?? []).filter(at => at[2])]).flat()];
  const [first, second] = [numbers(a), numbers(b)];
  return first.length === second.length && first.every((value, i) => Math.abs(value - second[i]) < 1e-5);
}

// A handle is drawn `at` a point, and may also be taken by its `side`. `move` gives the shape with the handle at a new
// point, and `remove` the shape without it.

/** The corners and the sides, in the rectangle's own axes. */
function rectangleHandles(shape) {
  const corners = cornersOf(shape), origin = corners[0];
  const axes = [corners[1], corners[3]].map(end => direction(origin, end));
  const lengths = [corners[1], corners[3]].map(end => distance(origin, end));
  const place = (u, v) => plus(plus(origin, axes[0], u), axes[1], v);
  const handle = (ends, side) => ({
    at: place(ends[0] * lengths[0], ends[1] * lengths[1]),
    side,
    move(point) {
      const [[u0, u1], [v0, v1]] = [0, 1].map(axis => {
        const range = [0, lengths[axis]];
        if (ends[axis] !== 0.5) range[ends[axis]] = dot(minus(point, origin), axes[axis]);
        range.sort((a, b) => a - b);
        return [range[0], Math.max(range[1], range[0] + 1)];
      });
      const points = [place(u0, v0), place(u1, v0), place(u1, v1), place(u0, v1)];
      return shape.points ? withPoints(shape, points) : { ...shape, box: boundsOf(points) };
    },
  });
  return [
    ...[[0, 0], [1, 0], [1, 1], [0, 1]].map(ends => handle(ends)),
    ...[[0.5, 0], [1, 0.5], [0.5, 1], [0, 0.5]].map((ends, i) => handle(ends, [corners[i], corners[(i + 1) % 4]])),
  ];
}

function turningHandle(shape, reach) {
  const [first, second, third, fourth] = shape.points, centre = between(first, third);
  const at = plus(between(first, second), direction(fourth, first), reach);
  const angleOf = point => Math.atan2(point[1] - centre[1], point[0] - centre[0]);
  return { at, isRound: true, move: point => turned(shape, angleOf(point) - angleOf(at)) };
}

/** A side's handle adds a corner. */
function outlineHandles(shape) {
  const { points } = shape, spliced = (...how) => withPoints(shape, points.toSpliced(...how));
  return [
    ...points.map((at, i) => ({ at, move: point => spliced(i, 1, point), remove: points.length > 3 ? () => spliced(i, 1) : null })),
    ...points.map((at, i) => ({ side: [points.at(i - 1), at], move: point => spliced(i, 0, point) })),
  ];
}

const withKeypoint = (shape, k, point) => ({ ...shape, keypoints: shape.keypoints.with(k, point) });

const keypointHandles = shape => (shape.keypoints ?? []).flatMap((at, k) => !at[2] ? [] : [{
  at, keypoint: k, move: point => withKeypoint(shape, k, [...point, at[2]]), remove: () => withKeypoint(shape, k, [0, 0, UNLABELLED]),
}]);
