#include "backend/cuda/nvrtc.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "core/fail.h"

namespace lazyfire::detail::cuda_backend {
namespace {

struct Nvrtc {
  Library library{component::nvrtc};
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

std::vector<std::string> options_for(Target target) {
  std::vector<std::string> options = {
      fmt::format("--gpu-architecture={}_{}", target.as_ptx ? "compute" : "sm",
                  target.architecture),
      "--fmad=false"};  // contracting a * b + c would round differently from NumPy
  if (std::pair(nvrtc().major, nvrtc().minor) >= std::pair(12, 4))
    options.emplace_back("--minimal");
  return options;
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

  const std::vector<std::string> texts = options_for(target);
  std::vector<const char*> options(texts.size());
  std::ranges::transform(texts, options.begin(),
                         [](const std::string& text) { return text.c_str(); });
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
  std::string identity = "NVRTC " + describe_nvrtc();
  for (const std::string& option : options_for(target)) identity.append(" ").append(option);
  return identity + "\n";
}

std::string describe_nvrtc() {
  return fmt::format("{}.{} ({})", nvrtc().major, nvrtc().minor, nvrtc().library.path());
}

}  // namespace lazyfire::detail::cuda_backend
