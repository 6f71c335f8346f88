#include "eval/scored_set.hpp"

#include "data/fingerprint.hpp"
#include "data/hold_out.hpp"
#include "data/run_data.hpp"
#include "model/run_files.hpp"

namespace darkling {
namespace {

class SetChooser {
 public:
  /// Its samples are in the validation set.
  struct Choice {
    Dataset dataset;
    Findings findings;
  };

  SetChooser(const ScoringRequest& request, PictureCache& cache, ThreadPool& threads)
      : request_(request), cache_(cache), threads_(threads), name_(request.data.name()) {}

  Choice choose() const {
    switch (request_.split) {
      case DataSplit::training: return training_set();
      case DataSplit::test: return test_set();
      case DataSplit::validation: break;
    }
    return validation_set();
  }

 private:
  using Use = Provenance::Use;

  Provenance recall() const {
    return recall_provenance(request_.folder, request_.data, request_.hints, threads_, request_.on_message);
  }

  Choice inspected(Choice choice) const {
    Communicator alone;
    choice.dataset.training = choice.dataset.test = {};
    inspect_pictures(choice.dataset, cache_, threads_, alone, choice.findings);
    return choice;
  }

  Choice open(std::set<Subset> subsets) const {
    Choice choice;
    DataHints hints = request_.hints;
    hints.subsets = std::move(subsets);
    choice.dataset = open_dataset(request_.data, hints, choice.findings);
    choice.dataset.is_read_in_order = hints.is_read_in_order;
    return choice;
  }

  static std::set<int> sets_in(const Split& split) {
    std::set<int> sets;
    for (const Example& example : split.examples) sets.insert(example.set);
    return sets;
  }

  bool has_every_set(const Choice& choice) const {
    return sets_in(choice.dataset.validation).size() == request_.data.size();
  }

  /// The validation sets, with another subset of each set that has none.
  Choice with_stand_in(Subset subset) const {
    Choice choice = open({Subset::validation, subset});
    Split& other = subset == Subset::test ? choice.dataset.test : choice.dataset.training;
    std::erase_if(other.examples,
                  [own = sets_in(choice.dataset.validation)](const Example& one) { return own.contains(one.set); });
    choice.dataset.validation.append(std::move(other));
    return choice;
  }

  /// A sequence is split by position, which can be repeated exactly as long as it has not changed.
  bool is_own_sequence(const Dataset& dataset) const {
    return dataset.is_sequence() && DataFingerprint::of(dataset).compare(DataFingerprint::of_run(request_.folder)) ==
                                        DataFingerprint::Match::same;
  }

  Choice without(Choice choice, const Provenance& provenance, std::initializer_list<Use> unwanted,
                 const char* deed) const {
    Dataset& dataset = choice.dataset;
    if (provenance.empty() && Provenance::shows_any_of(request_.network.trained_on, dataset, dataset.validation))
      fail(
          "{}: has samples that {} was trained on, but {}, which tells them from the others, is not beside its "
          "weights; "
          "give the run's folder as the model, or copy that file too",
          name_, request_.network.source, run_file::kProvenance);
    const Index all = dataset.validation.size();
    const Index left_out = leave_out(dataset.validation, provenance.uses_of(dataset, dataset.validation), unwanted);
    if (left_out == all && all > 0)
      fail(
          "{}: the model was {} all {} of these samples, so their score would flatter it; give other data, or --split "
          "train",
          name_, deed, all);
    if (left_out > 0)
      log_info(request_.on_message, "{}: scoring {} samples, and leaving out the {} that the model was {}", name_,
               all - left_out, left_out, deed);
    return choice;
  }

  Choice unseen(Choice choice, const Provenance& provenance) const {
    return without(std::move(choice), provenance, {Use::training}, "trained on");
  }

  Choice validation_set() const {
    Choice own = open({Subset::validation});
    if (has_every_set(own)) return unseen(inspected(std::move(own)), read_provenance(request_.folder));
    if (request_.hints.is_read_in_order || own.dataset.is_sequence()) {
      if (Choice whole = open({Subset::train}); is_own_sequence(whole.dataset)) {
        hold_out_by_position(whole.dataset);
        return inspected(std::move(whole));
      }
    }
    // A model that was trained on this data is scored on the part that was held out. For any other, a test set is best.
    const Provenance provenance = recall();
    Choice tested = with_stand_in(Subset::test);
    if (!has_every_set(tested) || !provenance.empty()) {
      Choice rest = inspected(with_stand_in(Subset::train));
      const std::vector<Use> uses = provenance.uses_of(rest.dataset, rest.dataset.validation);
      const bool is_known = std::ranges::count(uses, Use::training) > 0;
      if (!has_every_set(tested) && !is_known)
        log_info(request_.on_message, "{}: has no validation set, so all {} samples are scored", name_, uses.size());
      if (!has_every_set(tested) || (is_known && std::ranges::count(uses, Use::validation) > 0))
        return unseen(std::move(rest), provenance);
    }
    log_info(request_.on_message, "{}: has no validation set, so its test set is scored", name_);
    return unseen(inspected(std::move(tested)), provenance);
  }

  Choice test_set() const {
    Choice choice = open({Subset::test});
    choice.dataset.validation = std::move(choice.dataset.test);
    if (choice.dataset.validation.size() == 0)
      fail(
          "{}: has no test set; expected a folder or a COCO file called test, the key test in a .data or YAML file, or "
          "ImageSets/Main/test.txt",
          name_);
    return without(inspected(std::move(choice)), recall(), {Use::training, Use::validation}, "trained or validated on");
  }

  Choice training_set() const {
    Choice choice;
    Dataset& dataset = choice.dataset = open_to_train(request_.data, request_.hints, choice.findings);
    if (is_own_sequence(dataset)) hold_out_by_position(dataset);
    dataset.validation = std::move(dataset.training);
    choice = inspected(std::move(choice));
    const std::vector<Use> uses = recall().uses_of(dataset, dataset.validation);
    if (std::ranges::count(uses, Use::training) > 0) leave_out(dataset.validation, uses, {Use::validation});
    return choice;
  }

  const ScoringRequest& request_;
  PictureCache& cache_;
  ThreadPool& threads_;
  std::string name_;
};

}  // namespace

Dataset open_scored_set(const ScoringRequest& request, PictureCache& cache, ThreadPool& threads, Findings& findings) {
  SetChooser::Choice choice = SetChooser(request, cache, threads).choose();
  findings = std::move(choice.findings);
  return std::move(choice.dataset);
}

}  // namespace darkling
