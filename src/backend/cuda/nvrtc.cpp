#include "backend/cuda/nvrtc.h"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "core/fail.h"

namespace lazyfire::detail::cuda_backend {
namespace {

struct Nvrtc {
  Library library{"libnvrtc.so.13", install_libraries};
  LAZYFIRE_NVRTC_API(LAZYFIRE_CUDA_ENTRY)
  int major = 0;
  int minor = 0;
};

const Nvrtc& nvrtc() {
  static const Nvrtc* const api = [] {
    auto loaded = std::make_unique<Nvrtc>();
    if (loaded->version.unchecked(&loaded->major, &loaded->minor) != NvrtcStatus::Success) {
      fail<DeviceError>("{} does not report its version", loaded->library.path());
    }
    // NVRTC opens this file by its bare name, which fails outside the loader's search path.
    loaded->library.preload(
        fmt::format("libnvrtc-builtins.so.{}.{}", loaded->major, loaded->minor));
    return loaded.release();
  }();
  return *api;
}

/// Contracting a * b + c would round differently from NumPy.
constexpr std::array fixed_options = {"--fmad=false", "--minimal"};

std::string architecture_option(Target target) {
  return fmt::format("--gpu-architecture={}_{}", target.as_ptx ? "compute" : "sm",
                     target.architecture);
}

std::string program_output(NvrtcProgram program,
                           const Entry<NvrtcStatus(NvrtcProgram, std::size_t*)>& measure,
                           const Entry<NvrtcStatus(NvrtcProgram, char*)>& fetch) {
  std::size_t size = 0;
  measure(program, &size);
  std::string bytes(size, '\0');
  fetch(program, bytes.data());
  return bytes;
}

}  // namespace

void throw_failure(NvrtcStatus status, const char* function) {
  fail<DeviceError>("{} failed: {}", function, nvrtc().error_text.unchecked(status));
}

Target choose_target(int capability) {
  int count = 0;
  nvrtc().architecture_count(&count);
  std::vector<int> known(count);
  nvrtc().architectures(known.data());
  int nearest = 0;
  for (const int architecture : known) {
    if (architecture <= capability) nearest = std::max(nearest, architecture);
  }
  if (nearest == 0) {
    fail<DeviceError>("its compute capability, {}.{}, is too old for CUDA {}", capability / 10,
                      capability % 10, nvrtc().major);
  }
  // Machine code also runs on later GPUs of the same major version.
  return {nearest, nearest / 10 != capability / 10};
}

std::string compile(const std::string& source, Target target) {
  const Nvrtc& api = nvrtc();
  NvrtcProgram program = nullptr;
  api.create(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const auto destroy = [&api](NvrtcProgram* owned) { api.destroy.unchecked(owned); };
  const std::unique_ptr<NvrtcProgram, decltype(destroy)> owner(&program, destroy);

  const std::string architecture = architecture_option(target);
  std::vector options = {architecture.c_str()};
  options.insert(options.end(), fixed_options.begin(), fixed_options.end());
  const NvrtcStatus status = api.compile.unchecked(program, options.size(), options.data());
  if (status != NvrtcStatus::Success) {
    std::string messages = program_output(program, api.log_size, api.log);
    std::erase(messages, '\0');
    fail<DeviceError>("NVRTC could not compile a kernel ({}):\n{}",
                      api.error_text.unchecked(status), messages);
  }
  return target.as_ptx ? program_output(program, api.ptx_size, api.ptx)
                       : program_output(program, api.cubin_size, api.cubin);
}

std::string compiler_identity(Target target) {
  std::string identity = fmt::format("NVRTC {} {}", describe_nvrtc(), architecture_option(target));
  for (const char* option : fixed_options) identity.append(" ").append(option);
  return identity + "\n";
}

std::string describe_nvrtc() {
  return fmt::format("{}.{} ({})", nvrtc().major, nvrtc().minor, nvrtc().library.path());
}

}  // namespace lazyfire::detail::cuda_backend
