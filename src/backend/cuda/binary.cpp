#include "backend/cuda/binary.h"

#include <limits>

#include "core/fail.h"
#include "core/support/disk_cache.h"
#include "core/support/hash.h"

namespace lazyfire::detail::cuda_backend {

Binary::Binary(Gpu& gpu, const std::string& name, const std::string& source) : gpu_(gpu) {
  const Gpu::Scope scope(gpu);
  const Driver& api = driver();
  const Target target = gpu.traits().target;
  // Reports use the kernel's own name, without the prefix of its symbol.
  const std::string label = name.starts_with("lf_") ? name.substr(3) : name;
  const std::string image =
      jit::find_or_compile(label, gpu.device(), source, digest(compiler_identity(target) + source),
                           [&] { return compile(source, target); });
  api.load_module(&module_, image.data());
  try {
    api.find_function(&function_, module_, entry_point(name).c_str());
    api.function_attribute(&registers_, FunctionAttribute::Registers, function_);
    api.function_attribute(&most_threads_, FunctionAttribute::MostThreads, function_);
  } catch (const Error&) {
    gpu_.clean_up([&] { return api.unload_module.unchecked(module_); }, "cuModuleUnload");
    throw;
  }
}

Binary::~Binary() {
  gpu_.clean_up(
      [&] {
        const DriverStatus status = driver().wait_for_stream.unchecked(gpu_.stream());
        return status == DriverStatus::Success ? driver().unload_module.unchecked(module_) : status;
      },
      "cuModuleUnload");
}

void Binary::launch(const Grid& grid, void** parameters) const {
  if (grid.blocks > std::numeric_limits<std::int32_t>::max()) {
    fail<DeviceError>("a kernel needs {} blocks, which is more than a GPU can launch", grid.blocks);
  }
  const Gpu::Scope scope(gpu_);
  driver().launch(function_, grid.blocks, 1, 1, grid.width, grid.height, 1, 0, gpu_.stream(),
                  parameters, nullptr);
}

const Binary& FixedKernels::get(const FixedKernel& kernel, DType dtype) {
  refuse_inherited_driver();
  const std::string name = fmt::format("{}_{}", kernel.name, type_name(dtype));
  const std::scoped_lock lock(mutex_);
  if (const auto found = compiled_.find(name); found != compiled_.end()) return found->second;
  Source source;
  source.define("T", fmt::format("typedef {} $;", type_name(dtype)));
  source.define(entry_point(name), kernel.text);
  return compiled_.try_emplace(name, gpu_, name, source.text()).first->second;
}

}  // namespace lazyfire::detail::cuda_backend
