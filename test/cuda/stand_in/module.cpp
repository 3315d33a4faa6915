#include "module.h"

#include <fmt/core.h>
#include <libtcc.h>

#include <cstdio>

#include "intrinsics.h"
#include "translation.h"

// Debian builds libtcc for executables, so it cannot refer to the C library's variables from inside
// a shared library. The linker points it at these copies instead.
extern "C" {
extern std::FILE* __real_stdout;
extern std::FILE* __real_stderr;
[[gnu::visibility("hidden")]] std::FILE* __wrap_stdout = __real_stdout;
[[gnu::visibility("hidden")]] std::FILE* __wrap_stderr = __real_stderr;
[[gnu::visibility("hidden")]] char** __wrap_environ = nullptr;
}

namespace stand_in {
namespace {

int relocate(TCCState* code) {
#ifdef TCC_RELOCATE_AUTO
  return tcc_relocate(code, TCC_RELOCATE_AUTO);
#else
  return tcc_relocate(code);
#endif
}

}  // namespace

Module::Module(const Gpu& owner, std::string_view source) : code_(tcc_new(), &tcc_delete) {
  const Translation translation = translate(source);
  TCCState* const code = code_.get();
  std::string messages;
  tcc_set_error_func(code, &messages, [](void* text, const char* message) {
    static_cast<std::string*>(text)->append(message).push_back('\n');
  });
  tcc_set_options(code, "-nostdlib -nostdinc -Wimplicit-function-declaration -Werror");
  tcc_set_output_type(code, TCC_OUTPUT_MEMORY);

  std::string text(c_prelude);
  for (const Intrinsic& intrinsic : intrinsics()) {
    if (intrinsic.declaration != nullptr) {
      if (!translation.names.contains(intrinsic.name)) continue;
      text += fmt::format(fmt::runtime(intrinsic.declaration), intrinsic.name);
    }
    tcc_add_symbol(code, intrinsic.name, intrinsic.address);
  }
  text += "\n#line 1\n" + translation.text;
  if (tcc_compile_string(code, text.c_str()) != 0 || relocate(code) != 0) {
    throw Refusal{Code::InvalidImage, fmt::format("{}{}", messages, source)};
  }

  for (const KernelSignature& signature : translation.kernels) {
    const auto symbol = [&](const char* suffix) {
      return tcc_get_symbol(code, (signature.name + suffix).c_str());
    };
    const int* const sizes = static_cast<const int*>(symbol("_sizes"));
    kernels_.push_back({signature.name, &owner, reinterpret_cast<KernelEntry>(symbol("_entry")),
                        std::vector(sizes, sizes + signature.parameter_types.size()),
                        signature.most_threads});
  }
}

Kernel* Module::find(std::string_view name) {
  for (Kernel& kernel : kernels_) {
    if (kernel.name == name) return &kernel;
  }
  return nullptr;
}

}  // namespace stand_in
