#include "data/signature.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "image/pixels.hpp"

namespace darkling {
namespace {

constexpr int kCells = 64;        // A side of the thumbnail that is transformed.
constexpr int kFrequencies = 16;  // A side of the hash.
constexpr int kRowsInWord = 4;

// The arithmetic is in integers, so that every machine gets the same bits.
using CellRow = std::array<std::int64_t, kCells>;

/// The mean brightness of each cell, from a lattice of its pixels.
std::vector<CellRow> cell_means(const Image& image) {
  constexpr int kSamples = 4;  // A side of the lattice.
  const auto place = [](int sample, int side) {
    return static_cast<int>((2 * Index{sample} + 1) * side / (Index{2} * kCells * kSamples));
  };
  std::vector<CellRow> cells(kCells);
  for (int y = 0; y < kCells * kSamples; ++y) {
    for (int x = 0; x < kCells * kSamples; ++x) {
      const std::uint8_t* pixel = pixel_at(image, place(x, image.width), place(y, image.height));
      cells[y / kSamples][x / kSamples] += image.channels < 3 ? 4 * pixel[0] : pixel[0] + 2 * pixel[1] + pixel[2];
    }
  }
  return cells;
}

/// The lowest frequencies of each row's DCT but the constant one, transposed.
std::vector<CellRow> transform_rows(const std::vector<CellRow>& rows) {
  static const auto kCosines = [] {
    constexpr double kScale = 4096;
    std::array<CellRow, kFrequencies> table = {};
    for (int f = 0; f < kFrequencies; ++f) {
      for (int i = 0; i < kCells; ++i)
        table[f][i] = std::llround(kScale * std::cos(std::numbers::pi * (f + 1) * (i + 0.5) / kCells));
    }
    return table;
  }();
  std::vector<CellRow> result(kFrequencies);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (int f = 0; f < kFrequencies; ++f) {
      for (int i = 0; i < kCells; ++i) result[f][row] += kCosines[f][i] * rows[row][i];
    }
  }
  return result;
}

std::uint32_t bucket_of(const PerceptualHash& hash, int row) {
  const auto bits = static_cast<std::uint16_t>(hash.bits[row / kRowsInWord] >> (row % kRowsInWord * kFrequencies));
  return static_cast<std::uint32_t>(row) << kFrequencies | bits;
}

}  // namespace

PerceptualHash PerceptualHash::of(const Image& image) {
  if (std::min(image.width, image.height) < kCells / 2) return {};
  const std::vector<CellRow> spectrum = transform_rows(transform_rows(cell_means(image)));
  PerceptualHash hash;
  int zeros = 0;
  for (int i = 0; i < square(kFrequencies); ++i) {
    const std::int64_t value = spectrum[i / kFrequencies][i % kFrequencies];
    hash.bits[i / 64] |= static_cast<std::uint64_t>(value > 0) << (i % 64);
    zeros += value == 0 ? 1 : 0;
  }
  return zeros < square(kFrequencies) / 2 ? hash : PerceptualHash();
}

int PerceptualHash::distance(const PerceptualHash& other) const {
  int count = 0;
  for (std::size_t i = 0; i < bits.size(); ++i) count += std::popcount(bits[i] ^ other.bits[i]);
  return count;
}

std::array<PerceptualHash, 4> PerceptualHash::with_mirrors() const {
  // A mirror turns the signs of the odd frequencies along its axis.
  constexpr std::uint64_t kAcross = 0x5555'5555'5555'5555;
  constexpr std::uint64_t kDown = 0x0000'ffff'0000'ffff;
  const auto turned = [hash = *this](std::uint64_t signs) {
    PerceptualHash result = hash;
    for (std::uint64_t& word : result.bits) word ^= signs;
    return result;
  };
  return {*this, turned(kAcross), turned(kDown), turned(kAcross ^ kDown)};
}

void HashIndex::add(const PerceptualHash& hash, Index id) {
  // A bucket fills only with pictures that look alike, of which some can stand for all.
  constexpr std::size_t kLargestBucket = 32;
  if (hash.empty()) return;
  for (int row = 0; row < kFrequencies; ++row) {
    std::vector<std::uint32_t>& bucket = buckets_[bucket_of(hash, row)];
    if (bucket.size() < kLargestBucket) bucket.push_back(entries_.size());
  }
  entries_.emplace_back(hash, id);
}

void HashIndex::for_each_within(int distance, const PerceptualHash& hash,
                                const std::function<void(Index id)>& visit) const {
  if (hash.empty()) return;
  for (int row = 0; row < kFrequencies; ++row) {
    const auto bucket = buckets_.find(bucket_of(hash, row));
    if (bucket == buckets_.end()) continue;
    for (const std::uint32_t entry : bucket->second) {
      if (entries_[entry].first.distance(hash) <= distance) visit(entries_[entry].second);
    }
  }
}

}  // namespace darkling
