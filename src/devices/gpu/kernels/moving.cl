// The ops that move, add and multiply cells. Going backward, each thread collects the gradient of one input cell.

KERNEL void clear_tensor(TENSOR(out)) {
  TAKE_CELL(at, out);
  PUT(out, at, 0);
}

KERNEL void copy_tensor(TENSOR(out), TENSOR(in)) {
  TAKE_CELL(at, out);
  PUT(out, at, GET(in, at));
}

// A sparse matrix of ones in CSR form: cell i is the sum of the sources from starts[i] to starts[i + 1].
KERNEL void gather(TENSOR(out), TENSOR(in), ARRAY(starts), ARRAY(sources)) {
  TAKE_CELL(at, out);
  const int i = flat_index(out, at);
  float sum = 0;
  for (int k = INTEGER(starts, i); k < INTEGER(starts, i + 1); ++k) sum += FLAT(in, at.row, INTEGER(sources, k));
  PUT(out, at, sum);
}

// Upsampling, and downsampling backward.
KERNEL void repeat_cells(TENSOR(out), TENSOR(in), int down, int across, float scale) {
  TAKE_CELL(at, out);
  const int y = at.y / down;
  const int x = at.x / across;
  PUT(out, at, is_inside(in, y, x) ? scale * AT(in, at.row, at.channel, y, x) : 0);
}

KERNEL void sum_blocks(TENSOR(out), TENSOR(in), int stride, float scale) {
  TAKE_CELL(at, out);
  float sum = 0;
  for (int y = at.y * stride; y < (at.y + 1) * stride; ++y) {
    for (int x = at.x * stride; x < (at.x + 1) * stride; ++x) sum += AT(in, at.row, at.channel, y, x);
  }
  PUT(out, at, scale * sum);
}

// A group for each `span` planes of a row.
KERNEL void average_planes(TENSOR(out), TENSOR(in), int span) {
  SHARED float lanes[GROUP];
  const int per_row = (in.channels + span - 1) / span;
  const Cell at = {(int)(GROUP_ID / per_row), (int)(GROUP_ID % per_row * span + LANE % span), 0, 0};
  float sum = 0;
  for (int i = LANE / span; at.channel < in.channels && i < area_of(in); i += GROUP / span) sum += PLANE(in, at.row, at.channel, i);
  sum = strided_sum(sum, span, lanes);
  if (LANE < span && at.channel < in.channels) PUT(out, at, sum / area_of(in));
}

// A sum and, with a beta of 0, each of its gradients. A term whose factor is 0 is not read.
KERNEL void add_tensors(TENSOR(out), float alpha, TENSOR(x), float beta, TENSOR(y)) {
  TAKE_CELL(at, out);
  float value = alpha != 0 ? alpha * GET(x, at) : 0;
  if (beta != 0) value += beta * GET(y, at);
  PUT(out, at, value);
}

KERNEL void multiply(TENSOR(out), TENSOR(in), TENSOR(gate)) {
  TAKE_CELL(at, out);
  PUT(out, at, GET(in, at) * AT(gate, at.row, at.channel % gate.channels, at.y % gate.height, at.x % gate.width));
}

KERNEL void multiply_back_to_gate(TENSOR(target), TENSOR(gradient), TENSOR(in)) {
  TAKE_CELL(at, target);
  float sum = 0;
  for (int c = at.channel; c < in.channels; c += target.channels) {
    for (int y = at.y; y < in.height; y += target.height) {
      for (int x = at.x; x < in.width; x += target.width) sum += AT(gradient, at.row, c, y, x) * AT(in, at.row, c, y, x);
    }
  }
  PUT(target, at, sum);
}
