// What outputs may replace, and what a failed one leaves.
#include "platform/output.hpp"
#include "platform/whole_files.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

/// Hidden ones too.
std::vector<std::string> entries_of(const fs::path& folder) {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder))
    names.push_back(path_text(entry.path().filename()));
  std::ranges::sort(names);
  return names;
}

TEST(OutputFile, MakesItsFolderAndLeavesNothingElse) {
  const Folder folder;
  const OutputFile output(folder / "new/a.txt", {});
  EXPECT_THAT(entries_of(folder.path()), IsEmpty());
  output.write("text");
  EXPECT_EQ(read_file(folder / "new/a.txt"), "text");
  EXPECT_THAT(entries_of(folder / "new"), ElementsAre("a.txt"));
}

TEST(OutputFile, ReplacesTheUsersFileOnlyWhenTold) {
  const Folder folder;
  const fs::path file = folder.write("a.json", "{}");
  EXPECT_THAT(error_of([&] { OutputFile(file, {}).write("new"); }), Mentions("a.json", "--overwrite"));
  EXPECT_EQ(read_file(file), "{}");
  OutputFile(file, {.overwrite = true}).write("new");
  EXPECT_EQ(read_file(file), "new");
}

TEST(OutputFile, NeverReplacesAnInputUnderAnyName) {
  const Folder folder;
  const fs::path input = folder.write("in/a.json", output_mark::kNoCocoResults);
  fs::create_directory_symlink(folder / "in", folder / "link");
  for (const char* name : {"in/a.json", "in/../in/a.json", "link/a.json"})
    EXPECT_THAT(error_of([&] { OutputFile(folder / name, {{input}, true}).write(""); }), HasSubstr("is an input"));
}

TEST(OutputFile, NeverReplacesAFileOfAnInputFolder) {
  const Folder folder;
  const OutputPolicy policy = {{folder / "data"}, true};
  EXPECT_THAT(error_of([&] { OutputFile(folder.write("data/val/labels.json", "{}"), policy); }),
              HasSubstr("is an input"));
  EXPECT_NO_THROW(OutputFile(folder / "data/val/new.json", policy));
  EXPECT_NO_THROW(OutputFile(folder.write("data/net.cfg", "[net]"), policy));
  EXPECT_NO_THROW(OutputFile(folder.write("data2/labels.json", "{}"), policy));
}

TEST(OutputFile, KnowsEarlierOutputsByTheMarkOfTheirKind) {
  using namespace output_mark;
  const Folder folder;
  const std::string padding(10'000, ' ');
  EXPECT_TRUE(is_earlier_output(folder.write("a.html", std::string(kReviewPage) + padding)));
  EXPECT_TRUE(is_earlier_output(folder.write("a.json", std::string(kCocoResults) + padding)));
  EXPECT_TRUE(is_earlier_output(folder.write("a.jpg", kComment + padding)));
  EXPECT_TRUE(is_earlier_output(folder.write("a.mp4", padding + kComment)));
  EXPECT_FALSE(is_earlier_output(folder.write("b.html", kComment)));
  EXPECT_FALSE(is_earlier_output(folder.write("b.cfg", kComment)));
  EXPECT_FALSE(is_earlier_output(folder / "absent.jpg"));
  OutputFile(folder / "a.html", {}).write("new");
  EXPECT_EQ(read_file(folder / "a.html"), "new");
}

TEST(OutputFolder, AppearsOnlyWhenCommitted) {
  const Folder folder;
  write_file(OutputFolder(folder / "set").staging() / "a.txt", "lost");
  EXPECT_THAT(entries_of(folder.path()), IsEmpty());

  OutputFolder output(folder / "set/");
  output.require_empty();
  write_file(output.staging() / "a.txt", "kept");
  EXPECT_FALSE(is_folder(folder / "set"));
  output.commit();
  EXPECT_THAT(entries_of(folder.path()), ElementsAre("set"));
  EXPECT_EQ(read_file(folder / "set/a.txt"), "kept");
  EXPECT_THAT(error_of([&] { OutputFolder(folder / "set").require_empty(); }), HasSubstr("not empty"));
}

TEST(OutputFolder, JoinsAnExistingFolderWholeOrNotAtAll) {
  const Folder folder;
  folder.write("b.txt", "old");
  folder.write("mine.txt", "mine");
  const auto write = [&](bool overwrite) {
    OutputFolder output(folder.path(), {.overwrite = overwrite});
    for (const char* name : {"a.txt", "b.txt"}) write_file(output.staging() / name, "new");
    output.commit();
  };
  EXPECT_THAT(error_of([&] { write(false); }), Mentions("b.txt", "--overwrite"));
  EXPECT_THAT(entries_of(folder.path()), ElementsAre("b.txt", "mine.txt"));
  write(true);
  EXPECT_THAT(entries_of(folder.path()), ElementsAre("a.txt", "b.txt", "mine.txt"));
  EXPECT_EQ(read_file(folder / "b.txt"), "new");
}

TEST(OutputNames, PassOverEachOtherAndTheUsersFiles) {
  const Folder folder;
  const fs::path mine = folder.write("a.jpg", "mine");
  folder.write("a-2.jpg", output_mark::kComment);
  std::string log;
  OutputNames names(folder.path(), {}, append_to(log));
  EXPECT_EQ(names.next("a", ".jpg"), folder / "a-2.jpg");
  EXPECT_EQ(names.next("a", ".jpg"), folder / "a-3.jpg");
  EXPECT_THAT(log, Mentions("a.jpg", "kept"));
  EXPECT_EQ(names.next("фото", ".jpg"), folder / "фото.jpg");
  EXPECT_EQ(names.next("ФОТО", ".JPG"), folder / "ФОТО-2.JPG");
  EXPECT_EQ(OutputNames(folder.path(), {.overwrite = true}, {}).next("a", ".jpg"), mine);
  EXPECT_THAT(error_of([&] {
                OutputNames(folder.path(), {{mine}, true}, {}).next("b", ".jpg");
              }),
              HasSubstr("holds the input"));
}

}  // namespace
}  // namespace darkling::test
