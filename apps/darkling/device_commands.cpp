// devices and selftest.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "loading.hpp"
#include "output.hpp"

namespace darkling::cli {
namespace {

std::string details_of(const DeviceInfo& device) {
  if (!device.available) return "unavailable: " + device.description;
  const auto gigabytes = [](std::int64_t bytes) { return static_cast<double>(bytes) / 1e9; };
  if (device.compute_units == 0)
    return device.description +
           (device.memory_bytes > 0 ? fmt::format(", {:.1f} GB free", gigabytes(device.memory_bytes)) : "");
  return fmt::format("{}, {:.1f} GB in pieces of up to {:.1f}, {} units at {} MHz, work-groups of up to {}",
                     device.description, gigabytes(device.memory_bytes), gigabytes(device.largest_allocation_bytes),
                     device.compute_units, device.clock_mhz, device.largest_work_group);
}

void print_trials(const Device& device, const std::vector<SelftestResult>& trials) {
  print_line(fmt::format("{}: {}, in {}", device.name(), device.description(), precision_name(device.precision())));
  double largest = 0;
  for (const SelftestResult& trial : trials) {
    if (trial.passed()) {
      largest = std::max(largest, trial.distance);
    } else {
      print_line(fmt::format("FAILED {}: {}", trial.name,
                             trial.error.empty()
                                 ? fmt::format("off by {:.2g}, where {:g} is allowed", trial.distance, trial.tolerance)
                                 : trial.error));
    }
  }
  print_line(fmt::format("{} of {} cases agree with the reference, to within {:.2g}",
                         std::ranges::count_if(trials, &SelftestResult::passed), trials.size(), largest));
  flush_results();
}

}  // namespace

int devices_command(const Arguments& arguments) {
  Json list = Json::array();
  std::vector<std::vector<std::string>> rows;
  for (const DeviceInfo& device : list_devices()) {
    list.push_back({{"name", device.name},
                    {"description", device.description},
                    {"available", device.available},
                    {"memory_bytes", device.memory_bytes},
                    {"largest_allocation_bytes", device.largest_allocation_bytes},
                    {"clock_mhz", device.clock_mhz},
                    {"compute_units", device.compute_units},
                    {"largest_work_group", device.largest_work_group},
                    {"libraries", device.libraries}});
    rows.push_back({device.name, details_of(device)});
    for (const std::string& library : device.libraries) rows.push_back({"", library});
  }
  arguments.json ? print_json({{"devices", list}}) : print_table("ll", rows);
  return 0;
}

int selftest_command(const Arguments& arguments) {
  const Device device = open_device(arguments);
  const std::vector<SelftestResult> trials = selftest(device, {.quick = arguments.quick});
  const bool passed = std::ranges::all_of(trials, &SelftestResult::passed);
  Json report = {
      {"device", device.name()}, {"description", device.description()}, {"passed", passed}, {"timings", Json::array()}};
  for (const SelftestResult& trial : trials)
    report["trials"].push_back(
        {{"name", trial.name}, {"passed", trial.passed()}, {"distance", trial.distance}, {"error", trial.error}});
  if (!arguments.json) print_trials(device, trials);

  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, milliseconds, operations] :
       passed && !arguments.quick ? time_device(device) : std::vector<Timing>()) {
    report["timings"].push_back({{"name", name}, {"ms", milliseconds}, {"gflop", operations / 1e9}});
    rows.push_back(
        {name, fmt::format("{:.2f} ms", milliseconds), fmt::format("{:.0f} GFLOP/s", operations / milliseconds / 1e6)});
  }
  arguments.json ? print_json(report) : print_table("lrr", rows);
  return passed ? 0 : 1;
}

}  // namespace darkling::cli
