// Compiles our kernels at run time, by NVRTC.
#include <nvrtc.h>

#include "base/text.hpp"
#include "devices/gpu/cuda/libraries.hpp"
#include "platform/cached_file.hpp"
#include "platform/files.hpp"

namespace darkling::gpu::cuda {
namespace {

struct Nvrtc {
  SharedLibrary library;
  DARKLING_IMPORT(library, nvrtcGetErrorString);
  DARKLING_IMPORT(library, nvrtcVersion);
  DARKLING_IMPORT(library, nvrtcGetNumSupportedArchs);
  DARKLING_IMPORT(library, nvrtcGetSupportedArchs);
  DARKLING_IMPORT(library, nvrtcCreateProgram);
  DARKLING_IMPORT(library, nvrtcDestroyProgram);
  DARKLING_IMPORT(library, nvrtcCompileProgram);
  DARKLING_IMPORT(library, nvrtcGetProgramLogSize);
  DARKLING_IMPORT(library, nvrtcGetProgramLog);
  DARKLING_IMPORT(library, nvrtcGetCUBINSize);
  DARKLING_IMPORT(library, nvrtcGetCUBIN);
  DARKLING_IMPORT(library, nvrtcGetPTXSize);
  DARKLING_IMPORT(library, nvrtcGetPTX);

  void call(const auto& function, auto... args) const {
    if (const nvrtcResult status = function(args...); status != NVRTC_SUCCESS)
      fail("CUDA: {} failed with {}", function.name, nvrtcGetErrorString(status));
  }

  std::string fetch(nvrtcProgram program, const auto& get_size, const auto& get) const {
    std::size_t size = 0;
    call(get_size, program, &size);
    std::string bytes(size, '\0');
    call(get, program, bytes.data());
    return bytes;
  }

  /// The newest that it knows and that the GPU can run.
  int target_for(int architecture) const {
    int count = 0;
    call(nvrtcGetNumSupportedArchs, &count);
    std::vector<int> known(count);
    call(nvrtcGetSupportedArchs, known.data());
    const auto newer = std::ranges::upper_bound(known, architecture);
    if (newer == known.begin())
      fail("this GPU is sm_{}, but {} needs sm_{} or later; install CUDA {}, or use --device opencl", architecture,
           library.path(), known.front(), kOldestCuda);
    return *std::prev(newer);
  }
};

}  // namespace

std::string compile(const std::string& source, int architecture, int newest_toolkit) {
  const Nvrtc nvrtc = {load_toolkit_library("nvrtc", kOldestCuda, newest_toolkit)};
  const int target = nvrtc.target_for(architecture);
  const bool is_exact = target == architecture;
  const std::string option = fmt::format("--gpu-architecture={}_{}", is_exact ? "sm" : "compute", target);
  int major = 0;
  int minor = 0;
  nvrtc.call(nvrtc.nvrtcVersion, &major, &minor);
  const CachedFile cached("kernels", fmt::format("{}{} {}.{}", source, option, major, minor));
  if (std::optional<std::string> binary = cached.load()) return std::move(*binary);

  // NVRTC looks for this by name alone, and so misses it outside the system's search path.
  for (const std::string& builtins : {fmt::format("libnvrtc-builtins.so.{}.{}", major, minor),
                                      fmt::format("nvrtc-builtins64_{}{}.dll", major, minor)})
    SharedLibrary::can_load(path_text(nvrtc.library.path().replace_filename(builtins)));
  nvrtcProgram program = nullptr;
  nvrtc.call(nvrtc.nvrtcCreateProgram, &program, source.c_str(), "darkling.cu", 0, nullptr, nullptr);
  const std::unique_ptr<nvrtcProgram, decltype(nvrtc.nvrtcDestroyProgram.function)> owner(
      &program, nvrtc.nvrtcDestroyProgram.function);
  const std::array options = {option.c_str()};
  if (nvrtc.nvrtcCompileProgram(program, 1, options.data()) != NVRTC_SUCCESS) {
    const std::string log = nvrtc.fetch(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
    fail("CUDA: the kernels do not compile for sm_{}:{}", target, indented(log.substr(0, log.find('\0'))));
  }
  std::string binary = is_exact ? nvrtc.fetch(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
                                : nvrtc.fetch(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX);
  cached.save(binary);
  return binary;
}

}  // namespace darkling::gpu::cuda
