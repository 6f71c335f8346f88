// devices and selftest.
#include "command.hpp"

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

void print_results(const Device& device, const std::vector<SelftestResult>& results) {
  print_line("{}: {}, in {}", device.name(), device.description(), precision_name(device.precision()));
  double largest = 0;
  for (const SelftestResult& result : results) {
    if (result.passed()) {
      largest = std::max(largest, result.distance);
    } else {
      print_line("FAILED {}: {}", result.name,
                 result.error.empty()
                     ? fmt::format("off by {:.2g}, where {:g} is allowed", result.distance, result.tolerance)
                     : result.error);
    }
  }
  print_line("{} of {} cases agree with the reference, to within {:.2g}",
             std::ranges::count_if(results, &SelftestResult::passed), results.size(), largest);
  flush_results();
}

struct DevicesCommand : Command {
  explicit DevicesCommand(CLI::App& program) : Command(program, "devices", "List the devices", "devices") {}

  void run() override {
    Json list = Json::array();
    Table rows;
    for (const DeviceInfo& info : list_devices()) {
      list.push_back({{"name", info.name},
                      {"description", info.description},
                      {"available", info.available},
                      {"memory_bytes", info.memory_bytes},
                      {"largest_allocation_bytes", info.largest_allocation_bytes},
                      {"clock_mhz", info.clock_mhz},
                      {"compute_units", info.compute_units},
                      {"largest_work_group", info.largest_work_group},
                      {"libraries", info.libraries}});
      rows.push_back({info.name, details_of(info)});
      for (const std::string& library : info.libraries) rows.push_back({"", library});
    }
    json ? print_json({{"devices", list}}) : print_table("ll", rows);
  }
};

struct SelftestCommand : Command {
  SelftestOptions options;

  explicit SelftestCommand(CLI::App& program)
      : Command(program, "selftest", "Compare a device with the reference, and time it", "selftest --device cuda") {
    parser.add_flag("--quick", options.quick, "Only small tensors, and no timings");
  }

  void run() override {
    const Device tested = open_device();
    const std::vector<SelftestResult> results = selftest(tested, options);
    const bool passed = std::ranges::all_of(results, &SelftestResult::passed);
    Json report = {{"device", tested.name()},
                   {"description", tested.description()},
                   {"passed", passed},
                   {"timings", Json::array()}};
    for (const SelftestResult& result : results)
      report["trials"].push_back(
          {{"name", result.name}, {"passed", result.passed()}, {"distance", result.distance}, {"error", result.error}});
    if (!json) print_results(tested, results);

    Table rows;
    for (const auto& [name, milliseconds, operations] :
         passed && !options.quick ? time_device(tested) : std::vector<Timing>()) {
      report["timings"].push_back({{"name", name}, {"ms", milliseconds}, {"gflop", operations / 1e9}});
      rows.push_back({name, fmt::format("{:.2f} ms", milliseconds),
                      fmt::format("{:.0f} GFLOP/s", operations / milliseconds / 1e6)});
    }
    json ? print_json(report) : print_table("lrr", rows);
    if (!passed) exit_status = kFault;
  }
};

}  // namespace

void add_device_commands(Program& program) { program.add<DevicesCommand, SelftestCommand>(); }

}  // namespace darkling::cli
