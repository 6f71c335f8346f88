// Cluster: joining the other ranks, and sharing out the devices.
#include "darkling/cluster.hpp"

#include "api/internals.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "distributed/launcher.hpp"
#include "distributed/mpi.hpp"
#include "platform/machine.hpp"

namespace darkling {
namespace {

/// The devices that the ranks of a host share out.
std::vector<std::string> devices_meant_by(std::string_view name) {
  std::vector<std::string> names;
  if (const std::size_t colon = name.find(':'); colon != std::string_view::npos) {
    for (const std::string_view index : split(name.substr(colon + 1), ','))
      names.push_back(fmt::format("{}:{}", name.substr(0, colon), index));
  }
  for (const std::string_view kind : {"cuda", "opencl"}) {
    if (names.empty() && (name == kind || name == "auto")) names = gpus_worth_choosing(kind);
  }
  if (names.empty()) names.emplace_back(name);
  return names;
}

}  // namespace

std::optional<Cluster> Cluster::join(double patience_seconds) {
  if (!(patience_seconds >= 1))
    fail("the patience with a silent rank is {} s, but must be at least 1", patience_seconds);
  const std::optional<Launch> launch = find_launch();
  if (!launch) return std::nullopt;
  undo_default_binding();
  Cluster cluster;
  cluster.communicator_ = connect_with_mpi(*launch, patience_seconds);
  return cluster;
}

int Cluster::rank() const { return communicator_->rank(); }
int Cluster::size() const { return communicator_->size(); }

Device Cluster::device(std::string_view name, int threads, Precision precision) const {
  const Neighbours neighbours = communicator_->neighbours();
  const std::vector<std::string> names = devices_meant_by(name);
  const Index cores = Range{0, usable_cores()}.part(neighbours.place_on_cores, neighbours.count_on_cores).size();
  return Device(names[neighbours.place_on_host % names.size()],
                threads != 0 ? threads : std::max(static_cast<int>(cores), 1), precision);
}

Communicator& communicator_of(const Cluster& cluster) { return *cluster.communicator_; }

}  // namespace darkling
