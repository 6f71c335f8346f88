// The sections and keys of a .cfg file, before they mean anything.
#pragma once

#include <filesystem>
#include <vector>

#include "darkling/error.hpp"
#include "model/model_spec.hpp"

namespace darkling {

struct CfgEntry {
  std::string key;
  std::string value;
  int line = 0;
};

struct CfgSection {
  std::string name;
  int line = 0;
  std::vector<CfgEntry> entries;

  /// As in Darknet, the first of a repeated key holds. Null if there is none.
  const CfgEntry* find(std::string_view key) const;
};

struct CfgDocument {
  std::string text;
  std::vector<CfgSection> sections;  // [net] comes first.
  ModelSpec as_read;
};

std::string read_cfg_text(const std::filesystem::path& path);
std::vector<CfgSection> split_sections(std::string_view text, const std::filesystem::path& path,
                                       const MessageHandler& warn);

}  // namespace darkling
