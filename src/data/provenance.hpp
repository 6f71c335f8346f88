// What a model has been trained and validated on, by content. docs/formats.md gives the file.
#pragma once

#include <optional>
#include <unordered_map>

#include "data/dataset.hpp"

namespace darkling {

class Provenance {
 public:
  /// What a sample has been used for. Training counts over validation.
  enum class Use { none, validation, training };

  static Provenance parse(std::string_view text, const std::filesystem::path& origin);
  std::string text() const;

  bool empty() const { return entries_.empty(); }
  /// Records a run's two sets, whose pictures must have been inspected.
  void add_run(const Dataset& dataset);
  /// The same for its training set alone.
  void add_training_set(const Dataset& dataset);

  /// For each sample of a split. A copy of a training picture counts as that picture.
  std::vector<Use> uses_of(const Dataset& dataset, const Split& split) const;

  /// A few digests of training samples, by which a model that has been parted from this record still knows its data.
  std::vector<std::string> sketch() const;
  static bool shows_any_of(std::span<const std::string> sketch, const Dataset& dataset, const Split& split);

 private:
  struct Entry {
    Use use = Use::none;
    PerceptualHash hash = {};
  };

  void add(const Signature& signature, Use use);
  Use use_of(const Signature& signature) const;

  std::unordered_map<std::uint64_t, Entry> entries_;  // By digest.
  HashIndex trained_;
};

/// For each sample of a split, whose pictures must have been inspected. A row of a sequence stands with those before
/// it.
std::vector<Signature> signatures_of(const Dataset& dataset, const Split& split);

/// Removes the samples whose use is one of these. Returns their count.
Index leave_out(Split& split, std::span<const Provenance::Use> uses, std::initializer_list<Provenance::Use> unwanted);

}  // namespace darkling
