// The ops that move, add and multiply cells. Going backward, each thread collects the gradient of one input cell.

KERNEL void clear_tensor(Walk walk, TENSOR(out)) {
  TAKE_PACK(at);
  PUT_PACK(out, at, pack_of(0));
}

KERNEL void copy_tensor(Walk walk, TENSOR(out), TENSOR(in)) {
  TAKE_PACK(at);
  PUT_PACK(out, at, GET_PACK(in, at));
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
KERNEL void repeat_cells(Walk walk, TENSOR(out), TENSOR(in), Divisor down, Divisor across, float scale) {
  TAKE_PACK(at);
  const int y = (int)divided(cell_at(at, walk).y, down);
  const int x = (int)divided(cell_at(at, walk).x, across);
  const Place from = {at.row, at.channel, y * in.width + x};
  Pack values = is_inside(in, y, x) ? GET_PACK(in, from) : pack_of(0);
  FOR_PACK(k) values.at[k] *= scale;
  PUT_PACK(out, at, values);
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
KERNEL void add_tensors(Walk walk, TENSOR(out), float alpha, TENSOR(x), float beta, TENSOR(y)) {
  TAKE_PACK(at);
  Pack sums = alpha != 0 ? GET_PACK(x, at) : pack_of(0);
  const Pack others = beta != 0 ? GET_PACK(y, at) : pack_of(0);
  FOR_PACK(k) sums.at[k] = alpha * sums.at[k] + beta * others.at[k];
  PUT_PACK(out, at, sums);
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
