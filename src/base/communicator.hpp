// How the processes of one training talk. Every rank must make the same calls in the same order.
#pragma once

#include <cstring>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/numbers.hpp"

namespace darkling {

/// This rank among those that it shares a machine with.
struct Neighbours {
  int place_on_host = 0;
  int count_on_host = 1;
  int place_on_cores = 0;  // Among those that may run on the very same cores.
  int count_on_cores = 1;
};

/// As it stands, this is a process on its own. Any call that waits throws if another rank has failed or gone silent.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }
  virtual Neighbours neighbours() const { return {}; }

  /// Every rank's bytes, in order.
  virtual std::vector<std::string> gather(std::string_view own) { return {std::string(own)}; }
  /// From rank 0.
  virtual void broadcast(std::span<std::byte> /*bytes*/) {}
  virtual void sum(std::span<double> /*values*/) {}

  /// These sums go on in the background. They need to be in order only among themselves.
  virtual void start_sum(std::span<float> /*values*/) {}
  virtual void finish_sums() {}

  virtual void require_alive() {}
  /// Lets go of all memory that is being summed, and falls silent for good, which ends the others too.
  virtual void abandon() noexcept {}

  bool leads() const { return rank() == 0; }
  Range share_of(Index count) const { return Range{0, count}.part(rank(), size()); }

  /// Gives a vector or a string the contents of rank 0's.
  void broadcast_array(auto& items) {
    std::size_t count = items.size();
    broadcast(std::as_writable_bytes(std::span(&count, 1)));
    items.resize(count);
    broadcast(std::as_writable_bytes(std::span(items)));
  }
};

/// Plain values, types with fields(), and arrays of them, end to end, for another process of the same build.
class Packer {
 public:
  template <class T>
  void operator()(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
    } else if constexpr (requires { T::fields(value); }) {
      std::apply([&](const auto&... field) { ((*this)(field), ...); }, T::fields(value));
    } else {
      (*this)(value.size());
      for (const auto& item : value) (*this)(item);
    }
  }

  std::string bytes;
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : next_(bytes.data()) {}

  template <class T>
  void operator()(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      std::memcpy(&value, next_, sizeof(T));
      next_ += sizeof(T);
    } else if constexpr (requires { T::fields(value); }) {
      std::apply([&](auto&... field) { ((*this)(field), ...); }, T::fields(value));
    } else {
      std::size_t count = 0;
      (*this)(count);
      value.resize(count);
      for (auto& item : value) (*this)(item);
    }
  }

 private:
  const char* next_;
};

/// Gives all ranks what each has worked out. `carry(rank, visit)` must call visit() on every part of that rank's share.
void all_gather_shares(Communicator& communicator, const auto& carry) {
  if (communicator.size() == 1) return;
  Packer packer;
  carry(communicator.rank(), packer);
  const std::vector<std::string> shares = communicator.gather(packer.bytes);
  for (int rank = 0; rank < communicator.size(); ++rank) {
    Unpacker unpacker(shares[rank]);
    carry(rank, unpacker);
  }
}

}  // namespace darkling
