// Full disks and tight limits, as a shell sets them.
#include "apps/program.hpp"
#include "platform/whole_files.hpp"

namespace darkling::test {
namespace {

constexpr const char* kTrainAlone = "train net.cfg --data squares --threads 1 ";

TEST(Survival, ResultsThatCannotBeWrittenAreAFault) { EXPECT_EQ(darkling(Folder(), "devices >/dev/full").status, 1); }

TEST(Survival, AFailedWriteLeavesTheCheckpointResumable) {
  const Folder folder;
  train(squares_project(folder));
  const std::string before = read_file(folder / "run/checkpoint");
  // A limit on file size fails a write halfway, as a full disk does. The weights fit in 32 kB, the checkpoint does not.
  const std::string resume = fmt::format("{}--out run --resume --steps 15", kTrainAlone);
  const Outcome outcome = darkling(folder, resume, "trap '' XFSZ; ulimit -f 64");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.errors, Mentions("checkpoint", "cannot write"));
  EXPECT_TRUE(read_file(folder / "run/checkpoint") == before);
  EXPECT_EQ(darkling(folder, resume).status, 0);
}

TEST(Survival, AFolderThatCannotBeWrittenFailsBeforeTheFirstStep) {
  const Folder folder;
  squares_project(folder);
  // Not even root may write there.
  const Outcome outcome = darkling(folder, fmt::format("{}--out /proc/self", kTrainAlone));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.errors, AllOf(Mentions("/proc/self", "cannot"), Not(HasSubstr("step 1"))));
}

TEST(Survival, LimitsAreRefusedWithinLittleMemoryAndTime) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "sanitizers reserve more address space than the cap allows";
#endif
  const Folder folder;
  train(squares_project(folder));
  const auto repeated = [](std::string_view text, int count) {
    std::string all;
    for (int i = 0; i < count; ++i) all += text;
    return all;
  };
  folder.write("deep.cfg", "[net]\ninputs=1\n" + repeated("[conn]\n", 10'001));
  folder.write("deepest.cfg", "[net]\ninputs=1\n" + repeated("[conn]\n", 10'000));
  fs::resize_file(folder.write("long.cfg", ""), Index{1} << 32);
  folder.write("wide.cfg", cfg_text("[net] width=8000 height=8000 channels=3 [conv] filters=32"));
  folder.write("squares/00.txt", repeated("0 .5 .5 .1 .1\n", 100'001));
  std::string huge = read_file(fs::path(DARKLING_FIXTURES) / "pictures/plain.bmp");
  folder.write("huge.bmp", huge.replace(18, 8, std::string({0, 127, 0, 0, 0, 127, 0, 0})));

  const std::string caps = "ulimit -v 500000; ulimit -t 20";
  for (const auto& [arguments, message] :
       {std::pair("info deep.cfg", "10,000 layers"), std::pair("info long.cfg", "16 MB"),
        std::pair("bench wide.cfg", "GB of memory"), std::pair("detect run huge.bmp", "500 megapixels"),
        std::pair("eval net.cfg run/final.weights --data squares", "100,000 boxes")}) {
    const Outcome outcome = darkling(folder, fmt::format("{} --threads 2", arguments), caps);
    EXPECT_EQ(outcome.status, 1) << arguments;
    EXPECT_THAT(outcome.errors, HasSubstr(message));
  }
  for (const char* arguments : {"info wide.cfg", "check wide.cfg", "info deepest.cfg"}) {
    EXPECT_EQ(darkling(folder, fmt::format("{} --threads 2", arguments), caps).status, 0) << arguments;
  }
}

}  // namespace
}  // namespace darkling::test
