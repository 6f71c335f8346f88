// What the training alongside has done so far. It is kept in the set's hidden folder.
#pragma once

#include "label/store.hpp"

namespace darkling::label {

/// A short training, which goes on from the one before.
struct Round {
  int number = 0;
  Index pictures = 0;  // That had been confirmed.
  Index steps = 0;     // With those of the rounds before it.
  std::optional<double> accuracy = {};
  float threshold = 0;
};

struct LearningHistory {
  std::string task;
  std::vector<Round> rounds = {};
  std::set<std::string> held_out = {};  // Pictures' ids. They are never trained on,
  std::set<std::string> trained = {};   // and these are never held out.
  std::map<std::string, int> former_names = {};
  std::string scored_on = {};  // A digest of the held-out labels that the accuracies are of.

  /// A damaged file counts as none, since all that it holds can be learnt again.
  static LearningHistory read(const fs::path& folder);
  void write(const fs::path& folder) const;

  /// What was learnt for another task is of no use.
  void restart_unless_for(std::string_view wanted) {
    if (wanted != task) *this = {std::string(wanted)};
  }
  /// Keeps the first round, the last, and those between that have far more pictures than the one before.
  void thin_out();
};

}  // namespace darkling::label
