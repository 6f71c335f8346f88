#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace darkling {

class Backend;

std::string_view version();

/// Where networks run. Copies share one device and its threads.
class Device {
 public:
  /// `name` is "auto", or one from list_devices(). 0 threads means one for each usable core.
  explicit Device(std::string_view name = "auto", int threads = 0);

  std::string name() const;
  std::string description() const;
  int threads() const;

 private:
  friend Backend& backend_of(const Device& device);
  std::shared_ptr<Backend> backend_;
};

struct DeviceInfo {
  std::string name;
  std::string description;
};

std::vector<DeviceInfo> list_devices();

}  // namespace darkling
