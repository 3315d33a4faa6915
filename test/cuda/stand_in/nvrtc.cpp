// Stands in for NVRTC. It only packs the source up; the driver compiles it when it is loaded.
// If STAND_IN_SOURCES names a folder, each source is also saved there, with its options.
#include "backend/cuda/nvrtc.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <utility>

#include "module.h"

using namespace lazyfire::detail::cuda_backend;

namespace {

constexpr std::array known_architectures = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

struct Compilation {
  std::string source;
  std::string image;
  bool is_ptx = false;
};

Compilation& compilation_of(NvrtcProgram program) {
  stand_in::require(program != nullptr, "there is no program");
  return *reinterpret_cast<Compilation*>(program);
}

NvrtcStatus nvrtc_call(const char* name, const std::function<void()>& body) {
  constexpr int invalid_input = 3;
  return NvrtcStatus{
      stand_in::guarded_call(name, body, [](stand_in::Code) { return invalid_input; })};
}

void save_source(const std::string& source, const std::string& options) {
  const char* const folder = std::getenv("STAND_IN_SOURCES");
  if (folder == nullptr) return;
  const std::string path = fmt::format("{}/{:016x}.cu", folder, std::hash<std::string>()(source));
  std::FILE* const file = std::fopen(path.c_str(), "w");
  stand_in::require(file != nullptr, "cannot write into STAND_IN_SOURCES");
  fmt::print(file, "//{}\n{}", options, source);
  std::fclose(file);
}

/// There is no cubin for a virtual architecture.
std::size_t image_size(NvrtcProgram program, bool as_ptx) {
  const Compilation& compilation = compilation_of(program);
  return compilation.is_ptx && !as_ptx ? 0 : compilation.image.size() + 1;
}

}  // namespace

extern "C" {

const char* nvrtcGetErrorString(NvrtcStatus /*status*/) {
  return "NVRTC_ERROR_IN_THE_STAND_IN";
}

NvrtcStatus nvrtcVersion(int* major, int* minor) {
  *major = static_cast<int>(stand_in::option("DRIVER", 13000) / 1000);
  *minor = 0;
  return NvrtcStatus::Success;
}

NvrtcStatus nvrtcGetNumSupportedArchs(int* count) {
  return nvrtc_call(__func__, [&] { *count = known_architectures.size(); });
}

NvrtcStatus nvrtcGetSupportedArchs(int* architectures) {
  return nvrtc_call(__func__, [&] {
    std::copy(known_architectures.begin(), known_architectures.end(), architectures);
  });
}

NvrtcStatus nvrtcCreateProgram(NvrtcProgram* program, const char* source, const char* /*name*/,
                               int headers, const char* const* /*texts*/,
                               const char* const* /*names*/) {
  return nvrtc_call(__func__, [&] {
    stand_in::require(source != nullptr && headers == 0, "a source without headers is expected");
    *program = reinterpret_cast<NvrtcProgram>(new Compilation{source, {}});
  });
}

NvrtcStatus nvrtcDestroyProgram(NvrtcProgram* program) {
  return nvrtc_call(__func__, [&] { delete &compilation_of(std::exchange(*program, nullptr)); });
}

NvrtcStatus nvrtcCompileProgram(NvrtcProgram program, int count, const char* const* options) {
  return nvrtc_call(__func__, [&] {
    Compilation& compilation = compilation_of(program);
    constexpr std::string_view flag = "--gpu-architecture=";
    std::string target = "compute_75";
    std::string others;
    for (const std::string_view option : std::span(options, count)) {
      if (option.starts_with(flag)) {
        target = option.substr(flag.size());
      } else {
        stand_in::require(option != "--minimal" || stand_in::option("DRIVER", 13000) >= 13000,
                          "12.0 lacks this option");
        others.append(" ").append(option);
      }
    }
    const int number = std::atoi(target.c_str() + target.find('_') + 1);
    stand_in::require(
        std::count(known_architectures.begin(), known_architectures.end(), number) == 1,
        "this architecture is not supported");
    compilation.is_ptx = target.starts_with("compute_");
    compilation.image = fmt::format("{}{}\n{}", stand_in::image_tag, target, compilation.source);
    save_source(compilation.source, others);
  });
}

NvrtcStatus nvrtcGetProgramLogSize(NvrtcProgram /*program*/, std::size_t* size) {
  return nvrtc_call(__func__, [&] { *size = 1; });
}

NvrtcStatus nvrtcGetProgramLog(NvrtcProgram /*program*/, char* log) {
  return nvrtc_call(__func__, [&] { *log = '\0'; });
}

NvrtcStatus nvrtcGetCUBINSize(NvrtcProgram program, std::size_t* size) {
  return nvrtc_call(__func__, [&] { *size = image_size(program, false); });
}

NvrtcStatus nvrtcGetCUBIN(NvrtcProgram program, char* cubin) {
  return nvrtc_call(__func__, [&] {
    std::memcpy(cubin, compilation_of(program).image.c_str(), image_size(program, false));
  });
}

NvrtcStatus nvrtcGetPTXSize(NvrtcProgram program, std::size_t* size) {
  return nvrtc_call(__func__, [&] { *size = image_size(program, true); });
}

NvrtcStatus nvrtcGetPTX(NvrtcProgram program, char* ptx) {
  return nvrtc_call(__func__, [&] {
    std::memcpy(ptx, compilation_of(program).image.c_str(), image_size(program, true));
  });
}
}

LAZYFIRE_NVRTC_API(STAND_IN_MATCHES)
