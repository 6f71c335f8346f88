// Every reader of users' files, behind one signature, for libFuzzer and for the seeded mutation test.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace darkling::test {

struct Reader {
  std::string name;
  std::string sample;  // A sound file.
  /// Succeeds or throws darkling::Error. Anything else is a bug.
  std::function<void(const std::filesystem::path&)> read;
  std::string file_name = "input";
};

/// Fills `folder` with the files that the samples refer to.
std::vector<Reader> all_readers(const std::filesystem::path& folder);

/// Writes the bytes and reads them. Returns whether they were accepted.
bool feed(const Reader& reader, const std::filesystem::path& folder, std::string_view bytes);

}  // namespace darkling::test
