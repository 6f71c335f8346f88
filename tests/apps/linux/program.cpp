#include "apps/program.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "platform/whole_files.hpp"

namespace darkling::test {

// NOLINTNEXTLINE(concurrency-mt-unsafe)
void ScopedVariable::set(const std::string& value) const { setenv(name_, value.c_str(), 1); }

Process::Process(const Folder& folder, const std::string& arguments, const std::string& prelude) {
  std::string commands =
      fmt::format("cd '{}'; exec >'{}' 2>'{}'; {}\nexec '{}' {}", folder.path(), streams_.write("out", ""),
                  streams_.write("errors", ""), prelude, DARKLING_PROGRAM, arguments);
  std::string shell = "/bin/sh";
  std::string option = "-c";
  const std::array<char*, 4> words = {shell.data(), option.data(), commands.data(), nullptr};
  if (posix_spawn(&id_, shell.c_str(), nullptr, nullptr, words.data(), environ) != 0) fail("cannot start {}", commands);
}

void Process::interrupt() const { ::kill(id_, SIGINT); }
void Process::kill() const { ::kill(id_, SIGKILL); }

void Process::await_message(std::string_view text) const {
  siginfo_t ended{};
  while (read_file(streams_ / "errors").find(text) == std::string::npos && ended.si_pid == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    waitid(P_PID, id_, &ended, WEXITED | WNOHANG | WNOWAIT);
  }
}

Outcome Process::wait() const {
  int status = 0;
  waitpid(id_, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(streams_ / "out"),
          read_file(streams_ / "errors")};
}

}  // namespace darkling::test
