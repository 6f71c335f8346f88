#include "platform/process.hpp"

#include "platform/windows/api.hpp"
// After windows.h.
#include <fcntl.h>
#include <io.h>
#include <shellapi.h>

#include "base/error.hpp"

namespace darkling {
namespace {

HANDLE handle_of(std::FILE* stream) { return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream))); }

/// The files that a word matches by its last part, in name order. None if it has no wildcard.
std::vector<std::string> matches_of(const std::wstring& word) {
  const std::size_t name = word.find_last_of(L"/\\:") + 1;
  std::vector<std::string> files;
  if (word.starts_with('-') || word.find_first_of(L"*?", name) == std::wstring::npos) return files;
  WIN32_FIND_DATAW found{};
  const HANDLE search = FindFirstFileW(word.c_str(), &found);
  if (search == INVALID_HANDLE_VALUE) return files;
  do {
    if (found.cFileName[0] != '.' && (found.dwFileAttributes & FILE_ATTRIBUTE_HIDDEN) == 0)
      files.push_back(to_utf8(word.substr(0, name) + found.cFileName));
  } while (FindNextFileW(search, &found) != 0);
  FindClose(search);
  std::ranges::sort(files);
  return files;
}

/// By Windows' rules, the backslash of "my folder\" escapes the quote. Shells complete names that way, so it is taken
/// as part of the path wherever all quotes pair up without it.
std::wstring with_folders_closed(const std::wstring& line) {
  std::wstring mended;
  bool is_quoted = false;
  for (const wchar_t letter : line) {
    if (letter == '"') {
      if (!is_quoted && !mended.empty() && mended.back() != ' ' && mended.back() != '=') return line;
      const std::size_t backslashes = mended.size() - (mended.find_last_not_of('\\') + 1);
      mended.append(backslashes % 2, '\\');
      is_quoted = !is_quoted;
    }
    mended += letter;
  }
  return is_quoted ? line : mended;
}

void prepare_console() {
  // The console outlives this program.
  static const UINT kFirstCodePage = GetConsoleOutputCP();
  if (SetConsoleOutputCP(CP_UTF8) != 0) std::atexit([] { SetConsoleOutputCP(kFirstCodePage); });
  for (std::FILE* stream : {stdout, stderr}) {
    if (DWORD mode = 0; GetConsoleMode(handle_of(stream), &mode) != 0)
      SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    _setmode(_fileno(stream), _O_BINARY);
    // Or a log would get its messages only at the end, and a console a letter in pieces.
    if (stream == stderr || is_terminal(stream)) std::setvbuf(stream, nullptr, _IONBF, 0);
  }
}

BOOL WINAPI ask_to_stop(DWORD event) {
  const bool is_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
  if (stop_signal.exchange(is_key ? SIGINT : SIGTERM) != 0) return FALSE;
  // When the window is closed, the program has a few seconds, but only until this returns.
  if (!is_key) Sleep(INFINITE);
  return TRUE;
}

}  // namespace

std::vector<std::string> start_program(int /*count*/, char** /*words*/) {
  prepare_console();
  int count = 0;
  wchar_t** words = CommandLineToArgvW(with_folders_closed(GetCommandLineW()).c_str(), &count);
  std::vector<std::string> arguments;
  for (int i = 1; i < count; ++i) {
    const std::vector<std::string> files = matches_of(words[i]);
    if (files.empty()) arguments.push_back(to_utf8(words[i]));
    arguments.insert(arguments.end(), files.begin(), files.end());
  }
  LocalFree(words);
  return arguments;
}

bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) != 0;
}

int terminal_columns() {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  return GetConsoleScreenBufferInfo(handle_of(stderr), &screen) != 0 ? screen.srWindow.Right - screen.srWindow.Left + 1
                                                                     : 0;
}

void stop_on_signals() { [[maybe_unused]] static const BOOL kIsSet = SetConsoleCtrlHandler(ask_to_stop, TRUE); }

// They are only errors here.
void ignore_broken_pipes() {}

void launch_ranks(std::int64_t /*ranks*/, const std::vector<std::string>& /*arguments*/) {
  fail("training on several devices needs Linux; give one device");
}

}  // namespace darkling
