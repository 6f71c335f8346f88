// Kills, from outside the process.
#include <thread>

#include "apps/program.hpp"
#include "platform/whole_files.hpp"
#include "train/checkpoint.hpp"

namespace darkling::test {
namespace {

constexpr const char* kTrain = "train net.cfg --data squares --threads 1 ";

TEST(Survival, AHundredKillsAtRandomTimesLoseNothing) {
  const Folder folder;
  squares_project(folder);
  // Runs of two steps spend most of their time saving, which is where a kill could do harm.
  const auto arguments = [](const char* out, Index steps) {
    return fmt::format("{}--resume --out {} --steps {}", kTrain, out, steps);
  };
  Random random(0);
  Index reached = 0;
  // The delay follows the length of a run, however fast the machine is.
  double longest_delay = 0.02;
  for (int kills = 0; kills < 100;) {
    const Process process(folder, arguments("killed", reached + 2));
    std::this_thread::sleep_for(std::chrono::duration<double>(longest_delay * random.uniform()));
    process.kill();
    const Outcome outcome = process.wait();
    ASSERT_THAT(outcome.status, ::testing::AnyOf(0, kKilled)) << outcome.errors;
    kills += outcome.status == 0 ? 0 : 1;
    longest_delay *= outcome.status == 0 ? 0.85 : 1.05;
    if (reached == 0 && !fs::exists(folder / "killed/checkpoint")) continue;
    const Index saved = read_checkpoint(folder / "killed/checkpoint").state.step;
    ASSERT_GE(saved, reached);
    reached = saved;
  }
  ASSERT_GT(reached, 0);
  ASSERT_EQ(darkling(folder, arguments("killed", reached + 2)).status, 0);
  ASSERT_EQ(darkling(folder, arguments("unbroken", reached + 2)).status, 0);
  EXPECT_TRUE(read_file(folder / "killed/final.weights") == read_file(folder / "unbroken/final.weights"));
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / "killed"))
    EXPECT_FALSE(is_unfinished_write(entry.path()));
}

}  // namespace
}  // namespace darkling::test
