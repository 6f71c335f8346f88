#include "apps/program.hpp"

#include "platform/whole_files.hpp"
#include "platform/windows/api.hpp"

namespace darkling::test {

void ScopedVariable::set(const std::string& value) const { _wputenv_s(to_wide(name_).c_str(), to_wide(value).c_str()); }

Process::Process(const Folder& folder, const std::string& arguments, const std::string& /*prelude*/) {
  // Keys reach a program only through a console.
  AllocConsole();
  SetConsoleCtrlHandler(nullptr, FALSE);
  const auto stream = [&](const char* name) {
    Descriptor file = open_handle(streams_ / name, GENERIC_WRITE, CREATE_NEW);
    SetHandleInformation(handle_of(file), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    return file;
  };
  const Descriptor out = stream("out");
  const Descriptor errors = stream("errors");
  STARTUPINFOW start = {.cb = sizeof start,
                        .dwFlags = STARTF_USESTDHANDLES,
                        .hStdOutput = handle_of(out),
                        .hStdError = handle_of(errors)};
  std::wstring command = to_wide("darkling " + arguments);
  PROCESS_INFORMATION made{};
  if (CreateProcessW(fs::absolute(DARKLING_PROGRAM).c_str(), command.data(), nullptr, nullptr, TRUE, 0, nullptr,
                     folder.path().c_str(), &start, &made) == 0)
    fail("cannot start {}: {}", arguments, last_error());
  CloseHandle(made.hThread);
  handle_ = own_handle(made.hProcess);
}

void Process::interrupt() const {
  // It reaches every program of the console, this one too.
  SetConsoleCtrlHandler(nullptr, TRUE);
  GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
}

void Process::kill() const { TerminateProcess(handle_of(handle_), static_cast<UINT>(kKilled)); }

void Process::await_message(std::string_view text) const {
  while (read_file(streams_ / "errors").find(text) == std::string::npos &&
         WaitForSingleObject(handle_of(handle_), 1) == WAIT_TIMEOUT) {
  }
}

Outcome Process::wait() const {
  WaitForSingleObject(handle_of(handle_), INFINITE);
  DWORD status = 0;
  GetExitCodeProcess(handle_of(handle_), &status);
  return {static_cast<int>(status), read_file(streams_ / "out"), read_file(streams_ / "errors")};
}

}  // namespace darkling::test
