// Sampling from a character model.
#include "generate/generate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"

namespace darkling {
namespace {

int sample_symbol(std::span<const float> probabilities, float temperature, Random& random) {
  // Darknet's cut-off: symbols that the text never held keep a little probability.
  constexpr double kLeastShare = 1e-4;
  const auto likeliest = std::ranges::max_element(probabilities);
  if (temperature == 0 || !(*likeliest > 0)) return static_cast<int>(likeliest - probabilities.begin());
  std::vector<double> weights(probabilities.size());
  std::ranges::transform(probabilities, weights.begin(),
                         [&](double p) { return std::pow(p / *likeliest, 1 / temperature); });
  const double least = kLeastShare * std::reduce(weights.begin(), weights.end());
  std::ranges::replace_if(
      weights, [&](double weight) { return weight < least; }, 0);
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  return static_cast<int>(
      std::ranges::upper_bound(weights.begin(), weights.end() - 1, random.uniform() * weights.back()) -
      weights.begin());
}

}  // namespace

std::string generate_text(const Network& network, InferenceProgram& program, const GenerateOptions& options) {
  const Shape input = network.graph.input_shape();
  const int symbols = network.classes();
  if (!network.ends_in_softmax() || input.size() != symbols || symbols > 256) {
    fail(
        "{}: takes {} values and gives {}; a character model takes and gives the same count, at most 256, and ends in "
        "[softmax]",
        network.source, input.size(), symbols);
  }
  if (options.length < 0 || !(options.temperature >= 0))
    fail("the length is {} and the temperature {}, but both must be at least 0", options.length, options.temperature);

  Sequence sequence(program, network.graph, 1);
  const auto feed = [&](int symbol) {
    if (symbol >= symbols)
      fail("the prompt holds byte {}, but {} knows only 0 to {}", symbol, network.source, symbols - 1);
    std::vector<float> one_hot(symbols);
    one_hot[symbol] = 1;
    sequence.step(one_hot);
  };
  if (options.prompt.empty()) feed(symbols > '\n' ? '\n' : 0);
  for (const char byte : options.prompt) feed(static_cast<unsigned char>(byte));

  Random random(options.seed);
  std::string text;
  while (std::ssize(text) < options.length) {
    const int symbol = sample_symbol(program.output(0), options.temperature, random);
    text += static_cast<char>(symbol);
    feed(symbol);
  }
  return text;
}

}  // namespace darkling
