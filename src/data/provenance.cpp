#include "data/provenance.hpp"

#include <fmt/ranges.h>
#include <charconv>

#include "base/fingerprint.hpp"
#include "base/random.hpp"
#include "base/text.hpp"

namespace darkling {
namespace {

constexpr std::string_view kProvenanceHeader = "darkling-provenance 1";
constexpr std::string_view kTrained = "trained";
constexpr std::string_view kValidated = "validated";

/// A sequence is recorded by one row in this many, chosen by content.
constexpr std::uint64_t kAnchorSpacing = 256;

std::string hexadecimal(std::uint64_t value) { return fmt::format("{:016x}", value); }

std::uint64_t digest_of_packed(const Example& example) {
  const std::size_t size = example.pack->bytes.size() / example.pack->shape[0];
  return fingerprint_of({reinterpret_cast<const char*>(&example.pack->bytes[example.row * size]), size});
}

std::uint64_t digest_of_row(const Dataset& dataset, Index row) {
  if (dataset.form == DataForm::text) return Random(static_cast<unsigned char>(dataset.text[row])).bits();
  const Index size = std::ssize(dataset.inputs.values) / dataset.inputs.shape[0];
  return fingerprint_of({reinterpret_cast<const char*>(&dataset.inputs.values[row * size]), size * sizeof(float)});
}

/// Many pictures from a fixed camera may look alike and yet be samples of their own, so a hash that many share is no
/// sign of a copy.
void forget_common_hashes(std::vector<Signature>& signatures) {
  constexpr std::size_t kMostCopies = 8;
  HashIndex index;
  for (Index i = 0; i < std::ssize(signatures); ++i) index.add(signatures[i].hash, i);
  for (Signature& signature : signatures) {
    std::set<std::uint64_t> alike;
    index.for_each_within(PerceptualHash::kCopyDistance, signature.hash, [&](Index i) {
      if (alike.size() <= kMostCopies) alike.insert(signatures[i].digest);
    });
    if (alike.size() > kMostCopies) signature.hash = {};
  }
}

}  // namespace

std::vector<Signature> signatures_of(const Dataset& dataset, const Split& split) {
  std::vector<Signature> all;
  all.reserve(split.size());
  for (const Example& example : split.examples)
    all.push_back(example.pack ? Signature{digest_of_packed(example)} : example.signature);
  // In a sequence, a gear hash of the last 64 rows.
  for (std::uint64_t digest = 0; const Index row : split.rows) {
    digest = (dataset.is_sequence() ? digest << 1 : 0) + digest_of_row(dataset, row);
    all.push_back({Random(digest).bits()});
  }
  return all;
}

Provenance Provenance::parse(std::string_view text, const std::filesystem::path& origin) {
  const std::vector<Line> lines = split_lines(text);
  if (lines.empty() || lines.front().text != kProvenanceHeader)
    fail("{}: does not start with \"{}\"; it is damaged, or needs a newer Darkling", origin, kProvenanceHeader);
  Provenance record;
  for (const Line& line : std::span(lines).subspan(1)) {
    const std::vector<std::string_view> words = split_words(line.text, " ");
    Signature signature;
    bool is_sound = (words.size() == 2 || words.size() == 2 + signature.hash.bits.size()) &&
                    (words[0] == kTrained || words[0] == kValidated);
    for (std::size_t i = 1; is_sound && i < words.size(); ++i) {
      constexpr int kDigits = 16;
      std::uint64_t& value = i == 1 ? signature.digest : signature.hash.bits.at(i - 2);
      is_sound = words[i].size() == kDigits &&
                 std::from_chars(words[i].begin(), words[i].end(), value, 16).ptr == words[i].end();
    }
    if (!is_sound)
      fail("{}:{}: is damaged: found {}, but expected {} or {} and one or five hexadecimal numbers", origin,
           line.number, excerpt(line.text), kTrained, kValidated);
    record.add(signature, words[0] == kTrained ? Use::training : Use::validation);
  }
  return record;
}

std::string Provenance::text() const {
  std::vector<std::string> lines;
  for (const auto& [digest, entry] : entries_) {
    std::string& line = lines.emplace_back(entry.use == Use::training ? kTrained : kValidated);
    line += " " + hexadecimal(digest);
    if (!entry.hash.empty()) line += fmt::format(" {:016x}", fmt::join(entry.hash.bits, " "));
  }
  std::ranges::sort(lines);
  return fmt::format("{}\n{}\n", kProvenanceHeader, fmt::join(lines, "\n"));
}

void Provenance::add(const Signature& signature, Use use) {
  Entry& entry = entries_[signature.digest];
  if (use <= entry.use) return;
  entry = {use, use == Use::training ? signature.hash : PerceptualHash()};
  trained_.add(entry.hash, 0);
}

void Provenance::add_training_set(const Dataset& dataset) {
  std::vector<Signature> signatures = signatures_of(dataset, dataset.training);
  if (dataset.is_sequence() && !dataset.training.rows.empty())
    std::erase_if(signatures, [](const Signature& one) { return one.digest % kAnchorSpacing != 0; });
  forget_common_hashes(signatures);
  for (const Signature& signature : signatures) add(signature, Use::training);
}

void Provenance::add_run(const Dataset& dataset) {
  add_training_set(dataset);
  if (dataset.is_sequence() && !dataset.validation.rows.empty()) return;
  for (const Signature& signature : signatures_of(dataset, dataset.validation)) add(signature, Use::validation);
}

Provenance::Use Provenance::use_of(const Signature& signature) const {
  if (const auto entry = entries_.find(signature.digest); entry != entries_.end()) return entry->second.use;
  Use use = Use::none;
  trained_.for_each_within(PerceptualHash::kCopyDistance, signature.hash, [&](Index /*id*/) { use = Use::training; });
  return use;
}

std::vector<Provenance::Use> Provenance::uses_of(const Dataset& dataset, const Split& split) const {
  std::vector<Use> uses(split.size());
  if (empty()) return uses;
  std::ranges::transform(signatures_of(dataset, split), uses.begin(), std::bind_front(&Provenance::use_of, this));
  if (!dataset.is_sequence() || split.rows.empty()) return uses;
  // What lies near an anchor was trained on with it. A longer gap between two of them is very rare.
  constexpr Index kReach = 8 * kAnchorSpacing;
  const std::vector<Use> anchors = uses;
  for (Index i = 0, covered = 0; i < std::ssize(uses); ++i) {
    if (anchors[i] != Use::training) continue;
    const Index end = std::min(i + kReach, std::ssize(uses));
    std::fill(uses.begin() + std::max(covered, i - kReach), uses.begin() + end, Use::training);
    covered = end;
  }
  return uses;
}

std::vector<std::string> Provenance::sketch() const {
  constexpr std::size_t kSketchSize = 12;
  std::set<std::uint64_t> lowest;
  for (const auto& [digest, entry] : entries_) {
    if (entry.use == Use::training) lowest.insert(digest);
    if (lowest.size() > kSketchSize) lowest.erase(*lowest.rbegin());
  }
  std::vector<std::string> texts(lowest.size());
  std::ranges::transform(lowest, texts.begin(), hexadecimal);
  return texts;
}

bool Provenance::shows_any_of(std::span<const std::string> sketch, const Dataset& dataset, const Split& split) {
  return !sketch.empty() && std::ranges::any_of(signatures_of(dataset, split), [&](const Signature& one) {
    return std::ranges::count(sketch, hexadecimal(one.digest)) > 0;
  });
}

Index leave_out(Split& split, std::span<const Provenance::Use> uses, std::initializer_list<Provenance::Use> unwanted) {
  return split.extract([&](Index i) { return std::ranges::count(unwanted, uses[i]) > 0; }).size();
}

}  // namespace darkling
