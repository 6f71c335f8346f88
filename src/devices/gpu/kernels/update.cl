// The optimiser, as runtime/update_rule.hpp defines it.

typedef struct {
  int method;
  float momentum, unscaled_decay, beta1, beta2, epsilon, average_alpha;
  float rate, decay, limit, first_correction, second_correction, gradient_scale, kept;
  int keep_average;
  int is_active;
} Rule;

FUNCTION float finite_or(float value, float otherwise) { return is_finite(value) ? value : otherwise; }

// All tensors at once. Each starts at a multiple of 64 values, and `owners` says whose rule each such stretch follows.
KERNEL void update(Index n, ARRAY(owners), ARRAY(rules), ARRAY(values), ARRAY(gradients), ARRAY(velocity), ARRAY(second),
                   ARRAY(average)) {
  TAKE_INDEX(i, n);
  const Rule rule = ((GLOBAL const Rule*)&ITEM(rules, 0))[INTEGER(owners, i >> 6)];
  if (!rule.is_active) return;
  const float value = ITEM(values, i);
  float move;
  if (rule.method != 0) {
    const float total = finite_or(rule.gradient_scale * ITEM(gradients, i) + rule.decay * value, 0);
    ITEM(velocity, i) = rule.beta1 * ITEM(velocity, i) + (1 - rule.beta1) * total;
    ITEM(second, i) = finite_or(rule.beta2 * ITEM(second, i) + (1 - rule.beta2) * total * total, ITEM(second, i));
    move = rule.rate * ITEM(velocity, i) * rule.first_correction /
           (sqrt(ITEM(second, i) * rule.second_correction) + rule.epsilon);
  } else {
    const float total = finite_or(ITEM(velocity, i) + rule.gradient_scale * ITEM(gradients, i) + rule.decay * value, 0);
    ITEM(velocity, i) = rule.momentum * total;
    move = rule.rate * total;
  }
  ITEM(values, i) = clamped(finite_or(rule.kept * value - move, value), -rule.limit, rule.limit);
  ITEM(gradients, i) = 0;
  if (rule.keep_average) ITEM(average, i) += (1 - rule.average_alpha) * (ITEM(values, i) - ITEM(average, i));
}
