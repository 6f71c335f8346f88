#include "formats/arrays/safetensors.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

using namespace std::string_view_literals;

TEST(Safetensors, ReadsEachKindOfFloat) {
  const Folder folder;
  const Safetensors file(folder.write(
      "a", safetensors_of(R"({"__metadata__":{"format":"pt"},"f":{"dtype":"F32","shape":[1],"data_offsets":[0,4]},
    "h":{"dtype":"F16","shape":[2,1],"data_offsets":[4,8]},"b":{"dtype":"BF16","shape":[],"data_offsets":[8,10]}}  )",
                          "\x00\x00\xc0\x3f\x00\xc1\x01\x00\x40\x40"sv)));
  EXPECT_THAT(file.read("f"), ElementsAre(1.5f));
  EXPECT_THAT(file.read("h"), ElementsAre(-2.5f, 0x1p-24f));
  EXPECT_THAT(file.read("b"), ElementsAre(3));
}

TEST(Safetensors, NamesWhatIsWrong) {
  const Folder folder;
  const auto error = [&](const std::string& bytes) {
    return error_of([&] { Safetensors(folder.write("a", bytes)).read("t"); });
  };
  const auto with = [](std::string_view type, int count, std::string_view data) {
    return safetensors_of(fmt::format(R"({{"t":{{"dtype":"{}","shape":[{}],"data_offsets":[0,4]}}}})", type, count),
                          data);
  };
  EXPECT_THAT(error("<html>Not found</html>"), Mentions("not a safetensors file", "<html>"));
  EXPECT_THAT(error(with("F32", 1, "abc")), HasSubstr("cut short"));
  EXPECT_THAT(error(with("F32", 1, "abcd").substr(0, 20)), HasSubstr("cut short"));
  EXPECT_THAT(error(with("F32", 2, "abcd")), HasSubstr("do not fit its shape"));
  EXPECT_THAT(error(with("I32", 1, "abcd")), HasSubstr("I32"));
  EXPECT_THAT(error(with("F32", 1, "\xff\xff\xff\xff")), HasSubstr("NaN"));
  EXPECT_THAT(error(safetensors_of("{\"t\":" + std::string(200'000, '[') + std::string(200'000, ']') + "}", "")),
              HasSubstr("damaged header"));
}

}  // namespace
}  // namespace darkling::test
