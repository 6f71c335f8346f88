// Every reader, on seeded mutations of a sound file.
#include "platform/shared_library.hpp"
#include "readers/readers.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

std::string mutated(std::string bytes, Random& random) {
  constexpr auto kPieces = std::to_array<const char*>(
      {"0", "-1", "9", "99999", "2147483647", "1e38", ",", "\n", "=", "[", "\xff\xfe", "nan"});
  for (int edits = random.between(1, 3); edits > 0 && !bytes.empty(); --edits) {
    const Index at = random.below(std::ssize(bytes));
    switch (random.below(4)) {
      case 0: bytes[at] = static_cast<char>(random.bits()); break;
      case 1: bytes.erase(at, random.between(1, 12)); break;
      case 2: bytes.insert(at, bytes.substr(random.below(std::ssize(bytes)), 20)); break;
      default: bytes.replace(at, random.between(0, 1), kPieces[random.below(kPieces.size())]);
    }
  }
  return bytes;
}

TEST(Readers, AcceptOrRefuseEveryMutationWithAnError) {
  const Folder folder;
  for (const Reader& reader : all_readers(folder.path())) {
    const bool needs_heif = reader.name == "heic" || reader.name == "avif";
    if (needs_heif && !SharedLibrary::can_load(library_file("heif", 1))) continue;
    EXPECT_TRUE(feed(reader, folder.path(), reader.sample)) << reader.name;
    for (int seed = 0; seed < 400; ++seed) {
      Random random(seed);
      EXPECT_NO_THROW(feed(reader, folder.path(), mutated(reader.sample, random))) << reader.name << ", seed " << seed;
    }
  }
}

}  // namespace
}  // namespace darkling::test
