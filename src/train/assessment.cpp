#include "train/assessment.hpp"

#include "plan/sequence.hpp"
#include "train/losses.hpp"
#include "vision/decode.hpp"

namespace darkling {
namespace {

// Those of `darknet detector map`.
constexpr float kLeastScore = 0.005f;
constexpr float kOverlap = 0.45f;

/// Small inputs need company to keep the kernels busy. The count does not depend on the machine, so nor do the results.
int batch_for(const Network& network, Index samples) {
  constexpr Index kPixels = 400'000;
  // A recurrent network starts each row of the batch from a zero state, so rows must be long.
  constexpr Index kLeastSequence = 2000;
  if (network.is_recurrent()) samples = divide_up(samples, kLeastSequence);
  return static_cast<int>(
      std::clamp<Index>(kPixels / network.graph.input_shape().area(), 1, std::min<Index>(samples, 64)));
}

class Assessor {
 public:
  Assessor(const SampleSource& source, const CocoAnnotations* annotations)
      : source_(source), network_(source.network), annotations_(annotations) {
    const Index samples = source.split.size();
    result_.summary = {.is_detector = network_.is_detector(), .samples = samples};
    const std::vector<std::string>& names = source.dataset.names;
    const Dataset::Form form = source.dataset.form;
    const bool has_classes = form == Dataset::Form::pictures ||
                             (form == Dataset::Form::arrays && (network_.is_detector() || network_.is_classifier()));
    for (int k = 0; has_classes && k < network_.classes(); ++k)
      result_.summary.classes.push_back({names.empty() ? std::to_string(k) : names[k]});
    result_.pictures.resize(network_.is_detector() ? samples : 0);
    result_.guesses.resize(network_.is_detector() ? 0 : samples);
    losses_.resize(result_.guesses.size());
  }

  /// Threads may call this for different samples.
  void judge(const Program& program, int row, Index index, const Truth& truth) {
    if (network_.is_detector()) return judge_boxes(program, row, index, truth);
    const std::size_t classes = truth.values.size();
    const std::span outputs = program.output(0).subspan(row * classes, classes);
    const std::vector<float> scores = class_probabilities(network_, outputs);
    Guess& guess = result_.guesses[index];
    guess.truth = best_classes(truth.values, 1).front();
    guess.best = best_classes(scores, 1).front();
    guess.best_score = scores[guess.best];
    guess.true_score = scores[guess.truth];
    for (int k = 0; k < std::ssize(scores); ++k)
      guess.rank += (k < guess.truth ? !(scores[k] < guess.true_score) : scores[k] > guess.true_score) ? 1 : 0;
    if (network_.heads.empty() || network_.heads.back().reads != network_.output_values().front()) return;
    std::vector<float> delta(classes);
    losses_[index] = compute_loss(network_, network_.heads.back(), outputs, truth, delta).total();
  }

  /// Visits all that judge() has found out about a sample.
  void carry(Index index, auto& visit) {
    if (network_.is_detector()) {
      visit(result_.pictures[index].size);
      visit(result_.pictures[index].found);
      visit(result_.pictures[index].truths);
    } else {
      visit(result_.guesses[index]);
      visit(losses_[index]);
    }
  }

  Assessment finish(ThreadPool& threads) && {
    if (network_.is_detector()) {
      sum_up_boxes(threads);
    } else {
      sum_up_guesses();
    }
    return std::move(result_);
  }

 private:
  void judge_boxes(const Program& program, int row, Index index, const Truth& truth) {
    const Shape input = network_.graph.input_shape();
    const Example* example = source_.split.examples.empty() ? nullptr : &source_.split.examples[index];
    JudgedPicture& picture = result_.pictures[index];
    picture.size = example != nullptr ? example->size : Size{input.width, input.height};
    const Fitting fitting = example != nullptr ? default_fitting(network_) : Fitting::stretch;
    picture.found = decode_boxes(network_, program, row, picture.size, {kLeastScore, kOverlap, fitting});
    if (annotations_ != nullptr && example != nullptr) {
      picture.truths = annotations_->entry_for(example->file).truths;
      return;
    }
    for (const LabelledBox& box : example != nullptr ? example->boxes : truth.boxes)
      picture.truths.push_back(to_coco(box, picture.size));
  }

  void sum_up_boxes(ThreadPool& threads) {
    const int classes = network_.classes();
    result_.precisions.resize(classes);
    threads.run(classes, [&](Index k, int /*worker*/) {
      result_.precisions[k] = average_precision(result_.pictures, static_cast<int>(k));
    });
    // COCO leaves out the classes that do not occur; Darknet counts them as 0.
    const double present = std::max<double>(
        1, classes - static_cast<double>(std::ranges::count(result_.precisions, 0, &ClassPrecision::truths)));
    Scores& mean = result_.summary.scores;
    for (int k = 0; k < classes; ++k) {
      const ClassPrecision& one = result_.precisions[k];
      result_.summary.classes[k].count = one.truths;
      result_.summary.classes[k].scores = {one.ap, one.ap50, one.ap75, one.darknet_ap50};
      mean.ap += one.ap / present;
      mean.ap50 += one.ap50 / present;
      mean.ap75 += one.ap75 / present;
      mean.map50 += one.darknet_ap50 / classes;
    }
  }

  void sum_up_guesses() {
    Evaluation& summary = result_.summary;
    for (const double loss : losses_) summary.loss += loss / static_cast<double>(summary.samples);
    const bool is_text = source_.dataset.form == Dataset::Form::text;
    if (summary.classes.empty() && !is_text) return;

    double bits = 0;
    for (const Guess& guess : result_.guesses) {
      const auto count_in = [&](Scores& scores) {
        scores.top1 += guess.rank < 1 ? 1 : 0;
        scores.top5 += guess.rank < 5 ? 1 : 0;
      };
      count_in(summary.scores);
      bits -= std::log2(std::max(guess.true_score, 1e-30f));
      if (is_text) continue;
      ++summary.classes[guess.truth].count;
      count_in(summary.classes[guess.truth].scores);
    }
    if (is_text) summary.bits_per_character = bits / static_cast<double>(summary.samples);
    const auto average = [](Scores& scores, Index count) {
      scores.top1 /= static_cast<double>(std::max<Index>(count, 1));
      scores.top5 /= static_cast<double>(std::max<Index>(count, 1));
    };
    average(summary.scores, summary.samples);
    for (ClassScores& one : summary.classes) average(one.scores, one.count);
  }

  const SampleSource& source_;
  const Network& network_;
  const CocoAnnotations* annotations_;
  Assessment result_;
  std::vector<double> losses_;
};

/// Boxes are matched whatever their class, so that a wrong name shows as a confusion.
float match_boxes(const JudgedPicture& picture, Mistakes& mistakes) {
  float wrong = 0;
  const auto count = [&](int truth, int answer) {
    ++mistakes.confusion[{truth, answer}];
    wrong += truth != answer ? 1.0f : 0.0f;
  };
  std::vector<CocoTruth> unclaimed = picture.truths;
  for (const ScoredBox& found : picture.found) {
    if (found.score <= Mistakes::kThreshold) break;
    const auto overlap = [&](const CocoTruth& truth) { return iou(found.box, to_fractions(truth, picture.size)); };
    const auto nearest = std::ranges::max_element(unclaimed, {}, overlap);
    const bool hits = nearest != unclaimed.end() && overlap(*nearest) > 0.5f;
    count(hits ? nearest->class_id : Mistakes::kNothing, found.class_id);
    if (hits) unclaimed.erase(nearest);
  }
  for (const CocoTruth& truth : unclaimed) count(truth.class_id, Mistakes::kNothing);
  return wrong;
}

}  // namespace

Assessment assess(Backend& backend, Communicator& team, std::span<const float> parameters, const SampleSource& source,
                  const CocoAnnotations* annotations) {
  const Index samples = source.split.size();
  if (samples == 0) fail("{}: has nothing to evaluate on", source.dataset.source);
  const Shape shape = source.network.graph.input_shape();
  const int batch = batch_for(source.network, samples);
  const Graph& graph = source.network.graph;
  const std::vector<ValueId> outputs = source.network.output_values();
  const auto program = backend.compile_inference(graph, parameters, Sequence::request(graph, batch, outputs));
  Sequence sequence(*program, graph, outputs.size());
  const auto sampler = make_sampler(source, false);

  Assessor assessor(source, annotations);
  std::vector<float> inputs(batch * shape.size());
  std::vector<Truth> truths(batch);
  // Each row of the batch goes through a stretch of consecutive samples.
  const Index rounds = divide_up(samples, batch);
  const auto rounds_of = [&](int rank) {
    // A state that is carried from round to round cannot be shared out.
    return source.network.is_recurrent() ? Range{0, rank == 0 ? rounds : 0} : Range{0, rounds}.part(rank, team.size());
  };
  for (Index round = rounds_of(team.rank()).begin; round < rounds_of(team.rank()).end; ++round) {
    const Index rows = divide_up(samples - round, rounds);
    backend.threads().run(rows, [&](Index row, int /*worker*/) {
      truths[row] = sampler->make(row * rounds + round, Random(0), Canvas(inputs.data() + row * shape.size(), shape));
    });
    sequence.step(inputs);
    backend.threads().run(rows, [&](Index row, int /*worker*/) {
      assessor.judge(*program, static_cast<int>(row), row * rounds + round, truths[row]);
    });
  }
  pool_shares(team, [&](int rank, auto& visit) {
    for (Index round = rounds_of(rank).begin; round < rounds_of(rank).end; ++round) {
      for (Index index = round; index < samples; index += rounds) assessor.carry(index, visit);
    }
  });
  return std::move(assessor).finish(backend.threads());
}

double merit(const Evaluation& evaluation) {
  if (evaluation.is_detector) return evaluation.scores.map50;
  return evaluation.classes.empty() ? -evaluation.bits_per_character.value_or(evaluation.loss) : evaluation.scores.top1;
}

Mistakes find_mistakes(const Assessment& assessment) {
  Mistakes mistakes;
  for (const JudgedPicture& picture : assessment.pictures) mistakes.badness.push_back(match_boxes(picture, mistakes));
  for (const Guess& guess : assessment.guesses) {
    ++mistakes.confusion[{guess.truth, guess.best}];
    mistakes.badness.push_back(guess.truth != guess.best ? guess.best_score : 0);
  }
  return mistakes;
}

}  // namespace darkling
