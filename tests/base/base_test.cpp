// Text, files and threads.
#include <atomic>
#include <limits>
#include <thread>

#include "base/text.hpp"
#include "platform/thread_pool.hpp"
#include "platform/whole_files.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

using namespace std::string_literals;

TEST(Text, DecodesEveryUsualEncodingToTheSameThing) {
  for (const std::string& bytes : {"a\r\né\r\n"s, "a\ré\r"s,
                                   "\xef\xbb\xbf"
                                   "a\né\n"s,
                                   "\xff\xfe"
                                   "a\0\r\0\n\0\xe9\0\n\0"s,
                                   "\xfe\xff\0a\0\n\0\xe9\0\n"s}) {
    EXPECT_EQ(decode_text(bytes, "x"), "a\né\n");
  }
  EXPECT_THAT(error_of([] { decode_text("a\0b\0"s, "list.txt"); }), Mentions("list.txt", "UTF-16"));
}

TEST(Text, DecodesSurrogatePairsAndRefusesHalfOfOne) {
  EXPECT_EQ(decode_text("\xff\xfe\x3d\xd8\x00\xde"s, "x"), "\U0001f600");
  for (const std::string& broken : {"\xfe\xff\0a\xd8\x3d\0a"s, "\xfe\xff\0a\xde\x00"s, "\xfe\xff\0a\0"s})
    EXPECT_THAT(error_of([&] { decode_text(broken, "x"); }), HasSubstr("broken UTF-16 at byte 4"));
}

TEST(Text, ReplacesBytesThatAreNotUtf8) {
  EXPECT_THAT(code_points("aé\xff\U0001f600"), ElementsAre('a', 0xe9, 0xfffd, 0x1f600));
  EXPECT_EQ(as_valid_utf8("caf\xe9 é"), "caf\ufffd é");
  EXPECT_EQ(as_valid_utf8("\xc0\xaf\xed\xa0\x80"), "\ufffd\ufffd\ufffd\ufffd\ufffd");
}

TEST(Text, FoldsCaseAndNormalFormButKeepsOtherBytesApart) {
  EXPECT_EQ(fold_case("CAFE\u0301 Straße"), "caf\u00e9 strasse");
  EXPECT_EQ(fold_case("CAF\xe9"), "caf\xe9");
  EXPECT_EQ(fold_case(""), "");
}

TEST(Text, ParsesOnlyWholeNumbers) {
  EXPECT_EQ(parse_real("+1.5e-1"), 0.15);
  EXPECT_EQ(parse_integer("3.0"), 3);
  for (const char* text : {"", "1x", "nan", "inf", "1,5", "1e999"}) EXPECT_FALSE(parse_real(text)) << text;
  EXPECT_FALSE(parse_integer("3.5"));
}

TEST(Files, AnUnfinishedWriteLeavesTheOldFile) {
  const Folder folder;
  const fs::path path = folder.write("file", "old");
  AtomicFile(path).write("new");
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, ListingSurvivesALinkInACircle) {
  const Folder folder;
  folder.write("a/file", "");
  folder.write("a/.hidden", "");
  fs::create_directory_symlink(folder.path(), folder / "a/up");
  EXPECT_THAT(list_tree(folder.path()), ElementsAre(folder / "a/file"));
}

TEST(Threads, RunEachTaskOnceForSeveralCallers) {
  ThreadPool pool(4);
  std::atomic<int> wrong = 0;
  const auto call = [&] {
    for (int tasks = 0; tasks < 300; ++tasks) {
      std::vector<int> runs(tasks);
      pool.run(tasks, [&](Index task, int /*worker*/) { ++runs[task]; });
      wrong += std::ranges::count(runs, 1) == tasks ? 0 : 1;
    }
  };
  {
    const std::jthread other(call);
    call();
  }
  EXPECT_EQ(wrong, 0);
}

TEST(Threads, PassExceptionsToTheCallerAndGoOn) {
  ThreadPool pool(3);
  EXPECT_EQ(error_of([&] { pool.run(50, [](Index task, int) { task == 40 ? fail("task {}", task) : void(); }); }),
            "task 40");
  std::atomic<Index> sum = 0;
  pool.run(5, [&](Index task, int) { sum += task; });
  EXPECT_EQ(sum, 10);
}

TEST(Threads, FlushDenormalsAndRestoreTheCallersMode) {
  volatile float tiny = std::numeric_limits<float>::min();
  ThreadPool pool(2);
  std::vector<float> halves(64, 1);
  pool.run(64, [&](Index task, int) { halves[task] = tiny / 2; });
  EXPECT_EQ(std::ranges::max(halves), 0);
  EXPECT_GT(tiny / 2, 0);
}

}  // namespace
}  // namespace darkling::test
