#include "distributed/mpi.hpp"

#include <condition_variable>
#include <limits>
#include <mutex>
#include <numeric>
#include <thread>

#include "base/error.hpp"
#include "base/stopwatch.hpp"

namespace darkling {
namespace {

using namespace std::chrono_literals;
using MpiRequest = MpiCalls::Request;

/// No call blocks inside MPI, where a dead rank could hold it for ever. A thread of ours moves background sums along,
/// which MPI does only when called, and trades heartbeats between rank 0 and the others. So a rank may be slow for as
/// long as it likes, but not silent.
class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(Launch launch, double patience_seconds) : mpi_(load_mpi(launch.family)), patience_(patience_seconds) {
    MpiCalls::Place place;
    call(mpi_.start, &place);
    if (place.was_started)
      fail("MPI has been started in this process before; join the cluster once, and keep the result");
    if (!place.allows_threads) fail("this MPI was built without threads; one with MPI_THREAD_SERIALIZED is needed");
    if (place.size != launch.ranks)
      fail("{} ranks were launched, but MPI sees {}; the launcher and the library must be of the same installation",
           launch.ranks, place.size);
    rank_ = place.rank;
    size_ = place.size;
    for (int other = 0; other < size_; ++other) {
      if ((other == 0) != (rank_ == 0)) watched_.push_back({other});
    }
    tender_ = std::jthread([this](const std::stop_token& stop) { tend(stop); });
    meet_neighbours();
  }

  ~MpiCommunicator() override {
    try {
      if (std::uncaught_exceptions() > 0) return;
      complete(mpi_.barrier);
      tender_ = {};
      take_last_heartbeats();
      mpi_.finalize();
    } catch (const std::exception&) {
      // Ending MPI would wait for the rank that has failed.
    }
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  Neighbours neighbours() const override { return neighbours_; }

  std::vector<std::string> gather(std::string_view own) override {
    if (own.size() > kLargestMessage / size_)
      fail("rank {} has {} bytes to share, over the limit of {}", rank_, own.size(), kLargestMessage / size_);
    const auto length = static_cast<int>(own.size());
    std::vector<int> lengths(size_);
    complete(mpi_.gather_lengths, &length, lengths.data());
    std::vector<int> starts(size_ + 1);
    std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
    std::string joined(starts.back(), '\0');
    complete(mpi_.gather_bytes, own.data(), length, joined.data(), lengths.data(), starts.data());
    std::vector<std::string> all(size_);
    for (int other = 0; other < size_; ++other) all[other] = joined.substr(starts[other], lengths[other]);
    return all;
  }

  void broadcast(std::span<std::byte> bytes) override {
    in_pieces(bytes, [&](std::byte* piece, int count) { complete(mpi_.broadcast, piece, count); });
  }

  void sum(std::span<double> values) override {
    in_pieces(values, [&](double* piece, int count) { complete(mpi_.sum, piece, count); });
  }

  void start_sum(std::span<float> values) override {
    const auto lock = lock_while_sound();
    in_pieces(values,
              [&](float* piece, int count) { call(mpi_.sum_in_background, piece, count, &sums_.emplace_back()); });
    woken_.notify_one();
  }

  void finish_sums() override {
    wait_until([&] { return advance_sums(); });
  }

  void require_alive() override { lock_while_sound(); }

  void abandon() noexcept override {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::make_exception_ptr(Error("this cluster's training has failed; start the job again"));
  }

 private:
  static constexpr std::size_t kLargestMessage = std::numeric_limits<int>::max();

  struct Watched {
    int rank;
    double silent_seconds = 0;
    Index heard = 0;
  };

  void call(const auto& function, auto... args) const {
    if (const int status = function(args...); status != 0) fail("MPI failed: {}", mpi_.explain(status));
  }

  template <class T>
  static void in_pieces(std::span<T> values, const auto& send) {
    constexpr std::size_t kPiece = 1 << 27;
    for (std::size_t first = 0; first < values.size(); first += kPiece)
      send(&values[first], static_cast<int>(std::min(kPiece, values.size() - first)));
  }

  /// After a failure MPI is never called again, so it cannot touch memory that has been freed since.
  std::unique_lock<std::mutex> lock_while_sound() {
    std::unique_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    return lock;
  }

  bool is_done(MpiRequest& request) const {
    int done = 0;
    call(mpi_.test, &request, &done);
    return done != 0;
  }

  bool advance_sums() {
    std::erase_if(sums_, [&](MpiRequest request) { return is_done(request); });
    return sums_.empty();
  }

  void wait_until(const auto& is_over) {
    constexpr double kEagerSeconds = 0.05;
    for (const Stopwatch waiting;;
         waiting.seconds() < kEagerSeconds ? std::this_thread::yield() : std::this_thread::sleep_for(100us)) {
      const auto lock = lock_while_sound();
      try {
        if (is_over()) return;
      } catch (const Error&) {
        failure_ = std::current_exception();
      }
    }
  }

  /// Starts an operation, and waits for it.
  void complete(const auto& start, auto... args) {
    std::optional<MpiRequest> request;
    wait_until([&] {
      if (!request) call(start, args..., &request.emplace());
      return is_done(*request);
    });
  }

  void meet_neighbours() {
    const std::vector<std::string> hosts = gather(host_name());
    const std::vector<std::string> masks = gather(host_name() + affinity_mask());
    const auto before = [&](const std::vector<std::string>& all) {
      return static_cast<int>(std::count(all.begin(), all.begin() + rank_, all[rank_]));
    };
    const auto alike = [&](const std::vector<std::string>& all) {
      return static_cast<int>(std::ranges::count(all, all[rank_]));
    };
    neighbours_ = {before(hosts), alike(hosts), before(masks), alike(masks)};
    const std::lock_guard lock(mutex_);
    hosts_ = hosts;
  }

  void take_heartbeats(Watched& other) const {
    for (int is_there = 0; call(mpi_.take_heartbeat, other.rank, &is_there), is_there != 0; ++other.heard)
      other.silent_seconds = 0;
  }

  /// MPI may not end while a message is on its way, and MPICH says so on standard output.
  void take_last_heartbeats() {
    const std::vector<std::string> sent = gather(std::to_string(beats_));
    for (Watched& other : watched_) {
      while (std::to_string(other.heard) != sent[other.rank]) take_heartbeats(other);
    }
  }

  void beat(double seconds) {
    ++beats_;
    for (Watched& other : watched_) {
      call(mpi_.send_heartbeat, other.rank);
      other.silent_seconds += seconds;
      take_heartbeats(other);
      if (other.silent_seconds > patience_) {
        fail(
            "rank {}{} has been silent for {} s; check it and the network, then go on from the last checkpoint with "
            "--resume",
            other.rank, hosts_.empty() ? "" : " on " + hosts_[other.rank], patience_);
      }
    }
  }

  void tend(const std::stop_token& stop) {
    constexpr double kBeatSeconds = 0.25;
    std::unique_lock lock(mutex_);
    for (Stopwatch since_beat; !stop.stop_requested() && !failure_; woken_.wait_for(lock, sums_.empty() ? 50ms : 1ms)) {
      try {
        advance_sums();
        if (since_beat.seconds() < kBeatSeconds) continue;
        // Time during which this process was itself suspended is not held against the others.
        beat(std::min(since_beat.seconds(), 2 * kBeatSeconds));
        since_beat = {};
      } catch (const Error&) {
        failure_ = std::current_exception();
      }
    }
  }

  const MpiCalls& mpi_;
  double patience_;
  int rank_ = 0;
  int size_ = 1;
  Neighbours neighbours_;

  std::mutex mutex_;  // Guards MPI and all below.
  std::condition_variable woken_;
  std::vector<std::string> hosts_;
  std::vector<Watched> watched_;
  Index beats_ = 0;
  std::vector<MpiRequest> sums_;
  std::exception_ptr failure_;
  std::jthread tender_;
};

}  // namespace

std::unique_ptr<Communicator> connect_with_mpi(Launch launch, double patience_seconds) {
  return std::make_unique<MpiCommunicator>(launch, patience_seconds);
}

}  // namespace darkling
