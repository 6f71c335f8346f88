#include "platform/process.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.hpp"

namespace darkling {

std::vector<std::string> start_program(int count, char** words) { return {words + 1, words + count}; }

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

int terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void stop_on_signals() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { stop_signal = signal; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGHUP, SIGPIPE}) {
    // Under nohup, for one, they are ignored, and stay so.
    if (struct sigaction before{}; sigaction(signal, nullptr, &before) == 0 && before.sa_handler != SIG_IGN)
      sigaction(signal, &action, nullptr);
  }
}

void ignore_broken_pipes() { static_cast<void>(std::signal(SIGPIPE, SIG_IGN)); }

void launch_ranks(std::int64_t ranks, const std::vector<std::string>& arguments) {
  // The user has asked for Darkling, not for mpirun, so its notices and objections are out of place. Every mpirun
  // ignores the variables of the others, but refuses their options.
  for (const char* name : {"OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
                           "OMPI_MCA_rmaps_base_oversubscribe", "OMPI_MCA_orte_execute_quiet"})
    setenv(name, "1", 0);  // NOLINT(concurrency-mt-unsafe): there are no other threads yet.
  setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe", 0);  // NOLINT(concurrency-mt-unsafe)
  std::vector<std::string> words = {"mpirun",    "-np",  std::to_string(ranks),
                                    "--bind-to", "none", path_text(std::filesystem::read_symlink("/proc/self/exe"))};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(pointers[0], pointers.data());
  throw Error(fmt::format("several devices need the mpirun of Open MPI or MPICH, which cannot be started: {}",
                          std::generic_category().message(errno)));
}

}  // namespace darkling
