// The JSON reader's numbers, and the places that its errors name.
#include "formats/json/reader.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

TEST(JsonReader, SaysWhereTheSyntaxIsWrong) {
  const auto error = [](std::string_view text) { return error_of([&] { JsonDocument(text, "a.json").root(); }); };
  EXPECT_THAT(error("{\"a\": 1,\n  oops}"), Mentions("a.json", "line 2, column 3"));
  EXPECT_THAT(error("[\"a\\nb\",\n\"unclosed,\n1]"), HasSubstr("line 2"));
  EXPECT_THAT(error("[\"caf\xe9\", 1]"), Mentions("UTF-8", "line 1, column 6"));
  EXPECT_THAT(error(""), HasSubstr("line 1, column 1"));
}

TEST(JsonReader, NamesTheFieldThatIsWrong) {
  const JsonDocument json(R"({"a":[{"b":1},{"b":[true]}],"none":null})", "a.json");
  EXPECT_EQ(error_of([&] { json.root()["a"].for_each([](const JsonValue& one) { one["b"].number(); }); }),
            "a.json: a[1].b is \"[true]\"; expected a number");
  EXPECT_FALSE(json.root().find("none"));
}

TEST(JsonReader, KeepsLongIdsExactAndRefusesLongerOnes) {
  EXPECT_THAT(JsonDocument(R"([9007199254740993, -9007199254740993, 0, 3.0, "4"])", "").root().integers(),
              ElementsAre(9007199254740993, -9007199254740993, 0, 3, 4));
  for (const char* text : {"18446744073709551615", "1e30", "1.5"})
    EXPECT_THROW(JsonDocument(text, "").root().integer(), Error) << text;
}

TEST(JsonReader, TakesAnyDepth) {
  const std::string text = std::string(200'000, '[') + std::string(200'000, ']');
  EXPECT_EQ(JsonDocument(text, "").root().json(), text);
}

}  // namespace
}  // namespace darkling::test
