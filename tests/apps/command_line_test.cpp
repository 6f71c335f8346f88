// The darkling program, as a user at a shell sees it.
#include <nlohmann/json.hpp>

#include "apps/program.hpp"
#include "base/text.hpp"
#include "platform/whole_files.hpp"

namespace darkling::test {
namespace {

class CommandLine : public ::testing::Test {
 protected:
  CommandLine() { train(squares_project(folder_)); }

  Outcome run(const std::string& arguments) const { return darkling(folder_, arguments); }

  nlohmann::json json_of(const std::string& arguments) const {
    const Outcome outcome = run(arguments + " --json");
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    return nlohmann::json::parse(outcome.out);
  }

  Folder folder_;
};

TEST_F(CommandLine, StatusTellsUsageFromFaults) {
  for (const char* arguments : {"", "fly", "detect run", "detect run squares --nms 2", "info net.cfg --size 3by4",
                                "train --data squares", "check"}) {
    EXPECT_EQ(run(arguments).status, 2) << arguments;
  }
  EXPECT_EQ(run("train --help").status, 0);
  const Outcome missing = run("detect net.cfg gone.weights squares");
  EXPECT_EQ(missing.status, 1);
  EXPECT_EQ(missing.out, "");
  EXPECT_THAT(missing.errors, HasSubstr("gone.weights"));
}

TEST_F(CommandLine, JsonHasTheDocumentedFields) {
  const nlohmann::json detected = json_of("detect run squares/00.png --threshold 0");
  EXPECT_EQ(detected["image"], "squares/00.png");
  EXPECT_EQ(detected["width"], load_image(folder_ / "squares/00.png").width);
  EXPECT_EQ(detected["detections"][0]["box"].size(), 4U);
  EXPECT_EQ(json_of("info net.cfg")["last_outputs"], 7 * 4 * 4);
  EXPECT_EQ(json_of("info run --size 64x32")["last_outputs"], 7 * 4 * 8);
  EXPECT_EQ(json_of("eval run --data squares")["classes"][1]["name"], "green");
  EXPECT_EQ(json_of("bench net.cfg --train --batch 2 --threads 2 --seconds 0 --device cpu")["threads"], 2);
  EXPECT_EQ(json_of("devices")["devices"][0]["name"], "cpu");
  give_validation_set(folder_);
  EXPECT_EQ(json_of("check net.cfg --data squares")["validation_samples"], 4);
}

TEST_F(CommandLine, RunWritesATensorForEachHead) {
  save_npy(folder_ / "x.npy", {{2, 3, 32, 32}, std::vector<float>(std::size_t{2} * 3 * 32 * 32, 0.5f)});
  EXPECT_EQ(run("run run --input x.npy --output tensors").status, 0);
  EXPECT_THAT(load_npy(folder_ / "tensors/5.npy").shape, ElementsAre(2, 7, 4, 4));
}

TEST_F(CommandLine, ADamagedPictureFailsButTheOthersGoOn) {
  folder_.write("squares/05.png", "\x89PNG broken");
  const Outcome outcome = run("detect run squares --json --out drawn");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(split_lines(outcome.out), SizeIs(19));
  EXPECT_THAT(outcome.errors, Mentions("05.png", "1 of 20"));
  EXPECT_THAT(list_folder(folder_ / "drawn"), SizeIs(19));
}

TEST_F(CommandLine, CopiesReplaceNeitherInputsNorEachOther) {
  folder_.write("other/00.png", read_file(folder_ / "squares/01.png"));
  EXPECT_EQ(run("detect run squares/00.png other/00.png --out drawn").status, 0);
  EXPECT_THAT(list_folder(folder_ / "drawn"), SizeIs(2));
  EXPECT_THAT(run("detect run squares/00.png --out ./other/../squares/").errors, HasSubstr("could replace"));
}

TEST_F(CommandLine, NamesCannotSteerTheTerminalOrBreakJson) {
  folder_.write("odd.names", "\x1b[2J\"\\\n\x1b[2J\"\\2\n");
  const std::string arguments = "detect run squares/00.png --threshold 0 --names odd.names";
  EXPECT_THAT(run(arguments).out, AllOf(HasSubstr("\\x1b[2J"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(json_of(arguments)["detections"][0]["class"].get<std::string>(), HasSubstr("\x1b[2J\"\\"));
}

TEST_F(CommandLine, NewAndPreviewWriteTheirFilesOnce) {
  EXPECT_EQ(run("new nano --data squares --out nano.cfg --steps 50").status, 0);
  EXPECT_EQ(build_network(read_cfg(folder_ / "nano.cfg")).recipe.schedule.length, 50);
  EXPECT_THAT(run("new nano --data squares --out nano.cfg").errors, HasSubstr("--overwrite"));
  EXPECT_EQ(run("preview nano.cfg --data squares --out sheet.png --count 4").status, 0);
  const Image sheet = load_image(folder_ / "sheet.png");
  EXPECT_GT(std::max(sheet.width, sheet.height), 2 * 384);
}

TEST_F(CommandLine, TakesWildcardsAndNamesInAnyScript) {
  for (const char* name : {"细胞/б.png", "细胞/а.png", "细胞/а.txt"})
    folder_.write(name, read_file(folder_ / "squares/01.png"));
  const Outcome outcome = run("detect run 细胞/*.png --out 结果");
  EXPECT_THAT(outcome.out, Mentions("细胞/а.png", "细胞/б.png"));
  EXPECT_THAT(list_folder(folder_ / "结果"), ElementsAre(folder_ / "结果/а.png", folder_ / "结果/б.png"));
}

TEST_F(CommandLine, CtrlCSavesAndStops) {
  const Process process(folder_, "train net.cfg --data squares --out long --steps 100000000");
  process.await_message("step 1/");
  process.interrupt();
  const Outcome outcome = process.wait();
  EXPECT_EQ(outcome.status, 130);
  EXPECT_THAT(outcome.out, HasSubstr("--resume"));
  EXPECT_THAT(outcome.errors, Not(HasSubstr("\r"))) << "a log gets plain lines";
  EXPECT_EQ(run("detect long squares/00.png").status, 0);
}

}  // namespace
}  // namespace darkling::test
