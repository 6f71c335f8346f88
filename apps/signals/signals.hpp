// Ctrl-C and its like, as a request to stop and save.
#pragma once

#include <atomic>
#include <csignal>

namespace darkling {

/// The signal that has asked the program to stop, or 0.
inline std::atomic<int> stop_signal = 0;

/// The first SIGINT or SIGTERM only asks, and a second one ends the program at once. A lost terminal or pipe asks too.
inline void stop_on_signals() {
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

inline bool is_stopping() { return stop_signal != 0; }

/// As shells report a signal, so that a script does not take stopped work for finished work.
inline int stopped_status() { return 128 + (is_stopping() ? stop_signal.load() : SIGINT); }

}  // namespace darkling
