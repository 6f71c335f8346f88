// libFuzzer's entry points. DARKLING_READER names the reader; without it, the names are listed.
// The working folder is used as scratch, and its corpus/ receives a sound sample.
#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "base/error.hpp"
#include "platform/files.hpp"
#include "readers/readers.hpp"

namespace {

darkling::test::Reader choose_reader() {
  const char* name = secure_getenv("DARKLING_READER");
  for (const darkling::test::Reader& reader : darkling::test::all_readers(".")) {
    if (name == nullptr) fmt::print("{}\n", reader.name);
    if (name == nullptr || reader.name != name) continue;
    darkling::make_folder("corpus");
    darkling::write_file("corpus/sample", reader.sample);
    return reader;
  }
  static_cast<void>(std::fflush(stdout));
  std::_Exit(name == nullptr ? 0 : 2);
}

const darkling::test::Reader& chosen_reader() {
  static const darkling::test::Reader reader = choose_reader();
  return reader;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*words*/) {
  chosen_reader();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  darkling::test::feed(chosen_reader(), ".", {reinterpret_cast<const char*>(bytes), size});
  return 0;
}
