// The optimiser, as plan/update_rule.hpp defines it.

typedef struct {
  float rate, decay, limit, momentum;
  int adam;
  float beta1, beta2, epsilon, first_correction, second_correction;
  int keep_average;
  float average_alpha;
} Rule;

FUNCTION float finite_or(float value, float otherwise) { return is_finite(value) ? value : otherwise; }

KERNEL void update(Index n, Rule rule, ARRAY(values), ARRAY(deltas), ARRAY(velocity), ARRAY(second), ARRAY(average)) {
  TAKE_INDEX(i, n);
  const float value = ITEM(values, i);
  float move;
  if (rule.adam) {
    const float push = finite_or(ITEM(deltas, i) - rule.decay * value, 0);
    ITEM(velocity, i) = rule.beta1 * ITEM(velocity, i) + (1 - rule.beta1) * push;
    ITEM(second, i) = finite_or(rule.beta2 * ITEM(second, i) + (1 - rule.beta2) * push * push, ITEM(second, i));
    move = rule.rate * ITEM(velocity, i) * rule.first_correction /
           (sqrt(ITEM(second, i) * rule.second_correction) + rule.epsilon);
  } else {
    const float push = finite_or(ITEM(velocity, i) + ITEM(deltas, i) - rule.decay * value, 0);
    ITEM(velocity, i) = rule.momentum * push;
    move = rule.rate * push;
  }
  ITEM(values, i) = clamped(finite_or(value + move, value), -rule.limit, rule.limit);
  ITEM(deltas, i) = 0;
  if (rule.keep_average) ITEM(average, i) += (1 - rule.average_alpha) * (ITEM(values, i) - ITEM(average, i));
}
