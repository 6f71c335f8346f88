// Objects and events as CSV files (RFC 4180), in UTF-8.
#pragma once

#include <fstream>

#include "darkling/sources.hpp"

namespace darkling {

/// Rows are added in place, so that a camera's table can be read meanwhile, and a kill loses none. An earlier table
/// stays until the first frame has come.
class Table {
 public:
  Table(const std::filesystem::path& path, const OutputPolicy& policy, std::string heading);

  void add(std::string_view rows);

 private:
  OutputFile output_;
  std::string heading_;
  std::ofstream file_;
};

std::string object_heading(const Model& model);
std::string object_rows(const DetectedFrame& frame, const Model& model);

std::string event_heading();
std::string event_rows(const DetectedFrame& frame);

}  // namespace darkling
