// What only a program may touch: its arguments, signals and terminal. The library leaves these alone.
#pragma once

#include <atomic>
#include <csignal>
#include <cstdio>
#include <string>
#include <vector>

namespace darkling {

/// Readies the terminal for UTF-8, and gives the arguments in that. Wildcards are expanded where the shell does not.
std::vector<std::string> start_program(int count, char** words);

bool is_terminal(std::FILE* stream);
/// Of standard error. 0 if it is unknown.
int terminal_columns();

/// The signal that has asked the program to stop, or 0.
inline std::atomic<int> stop_signal = 0;

/// The first Ctrl-C or SIGTERM only asks, and a second one ends the program at once. A lost terminal or pipe asks too.
void stop_on_signals();
void ignore_broken_pipes();

inline bool is_stopping() { return stop_signal != 0; }

/// As shells report a signal, so that a script does not take stopped work for finished work.
inline int stopped_status() { return 128 + (is_stopping() ? stop_signal.load() : SIGINT); }

/// Replaces this process with an mpirun of so many, with the same arguments.
[[noreturn]] void launch_ranks(std::int64_t ranks, const std::vector<std::string>& arguments);

}  // namespace darkling
