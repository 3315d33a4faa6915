#include "backend/cpu/codegen/orc.h"

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <array>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "backend/cpu/math_library.h"
#include "core/fail.h"

namespace lazyfire::detail::cpu_backend {

// A kernel's text is already vectorised and hoisted, so little is left for the optimiser.
const char* const kernel_passes = "function(sroa,early-cse,loop-mssa(licm))";

const char* const nest_passes =
    "function(simplifycfg,sroa,early-cse<memssa>,"
#if LLVM_VERSION_MAJOR >= 18
    "instcombine<no-verify-fixpoint>,"  // or it ends the process when one round is not enough
#else
    "instcombine,"
#endif
    "jump-threading,simplifycfg<hoist-common-insts;sink-common-insts>,"
    "loop-mssa(loop-rotate,licm),loop(loop-unroll-full),early-cse<memssa>,simplifycfg,adce)";

namespace {

template <auto Dispose>
struct Disposer {
  void operator()(auto* handle) const { Dispose(handle); }
};
template <class Ref, auto Dispose>
using Owned = std::unique_ptr<std::remove_pointer_t<Ref>, Disposer<Dispose>>;

std::string take_message(char* message) {
  const Owned<char*, LLVMDisposeMessage> owner(message);
  return message != nullptr ? message : "";
}

void check_llvm(LLVMErrorRef error, std::string_view action) {
  if (error == nullptr) return;
  const Owned<char*, LLVMDisposeErrorMessage> message(LLVMGetErrorMessage(error));
  fail<DeviceError>("LLVM could not {}: {}", action, message.get());
}

struct HostMachine {
  std::string triple = take_message(LLVMGetDefaultTargetTriple());
  std::string name = take_message(LLVMGetHostCPUName());
  std::string features = take_message(LLVMGetHostCPUFeatures());
};

const HostMachine& host_machine() {
  static const auto* const machine = new HostMachine;
  return *machine;
}

// Kernels call SLEEF, and whatever C library functions LLVM sees fit to.
LLVMErrorRef define_vector_math(LLVMOrcDefinitionGeneratorRef, void*, LLVMOrcLookupStateRef*,
                                LLVMOrcLookupKind, LLVMOrcJITDylibRef library,
                                LLVMOrcJITDylibLookupFlags, LLVMOrcCLookupSet wanted,
                                std::size_t count) {
  std::vector<LLVMOrcCSymbolMapPair> found;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string name = LLVMOrcSymbolStringPoolEntryStr(wanted[i].Name);
    void* address = find_math_function(name);
    if (address == nullptr) continue;
    LLVMOrcRetainSymbolStringPoolEntry(wanted[i].Name);
    found.push_back(
        {wanted[i].Name,
         {reinterpret_cast<std::uintptr_t>(address), {LLVMJITSymbolGenericFlagsExported, 0}}});
  }
  if (found.empty()) return nullptr;
  return LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols(found.data(), found.size()));
}

// A fork waits for everything that uses this, so it never finds a mutex held.
class Toolchain {
 public:
  static Toolchain& instance() {
    static auto* const toolchain = new Toolchain;
    return *toolchain;
  }

  std::string compile(const std::string& source, const char* passes, const std::string& tag) {
    const std::lock_guard lock(compiler_mutex_);
    const Owned<LLVMContextRef, LLVMContextDispose> context(LLVMContextCreate());
    LLVMModuleRef parsed = nullptr;
    char* message = nullptr;
    auto* text = LLVMCreateMemoryBufferWithMemoryRange(source.data(), source.size(), "kernel", 1);
    if (LLVMParseIRInContext(context.get(), text, &parsed, &message) != 0) {
      fail<DeviceError>("LLVM could not parse a kernel: {}", take_message(message));
    }
    const Owned<LLVMModuleRef, LLVMDisposeModule> module(parsed);
    LLVMSetTarget(parsed, host_machine().triple.c_str());
    LLVMSetDataLayout(parsed, LLVMOrcLLJITGetDataLayoutStr(jit_));
    for (auto* f = LLVMGetFirstFunction(parsed); f != nullptr; f = LLVMGetNextFunction(f)) {
      if (LLVMIsDeclaration(f) != 0) continue;
      std::size_t length = 0;
      const std::string name = fmt::format("{}.{}", LLVMGetValueName2(f, &length), tag);
      LLVMSetValueName2(f, name.data(), name.size());
    }
    const Owned<LLVMPassBuilderOptionsRef, LLVMDisposePassBuilderOptions> options(
        LLVMCreatePassBuilderOptions());
    check_llvm(LLVMRunPasses(parsed, passes, machine_, options.get()), "optimise a kernel");
    LLVMMemoryBufferRef emitted = nullptr;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine_, parsed, LLVMObjectFile, &message, &emitted) !=
        0) {
      fail<DeviceError>("LLVM could not compile a kernel: {}", take_message(message));
    }
    const Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer> object(emitted);
    return {LLVMGetBufferStart(emitted), LLVMGetBufferSize(emitted)};
  }

  std::vector<StageFunction> link(const std::string& object, const std::string& tag,
                                  const std::vector<std::string>& names) {
    const std::lock_guard lock(linker_mutex_);
    Linked& linked = linked_[tag];
    ++linked.users;
    try {
      if (linked.tracker == nullptr) {
        linked.tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit_));
        auto* copy =
            LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), "kernel");
        check_llvm(LLVMOrcLLJITAddObjectFileWithRT(jit_, linked.tracker, copy), "load a kernel");
      }
      std::vector<StageFunction> functions;
      for (const std::string& name : names) {
        LLVMOrcExecutorAddress address = 0;
        check_llvm(LLVMOrcLLJITLookup(jit_, &address, (name + "." + tag).c_str()), "link a kernel");
        functions.push_back(reinterpret_cast<StageFunction>(address));
      }
      return functions;
    } catch (...) {
      forget(tag);
      throw;
    }
  }

  void unlink(const std::string& tag) {
    const std::lock_guard lock(linker_mutex_);
    forget(tag);
  }

 private:
  struct Linked {
    LLVMOrcResourceTrackerRef tracker = nullptr;
    int users = 0;
  };

  Toolchain() {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    const HostMachine& host = host_machine();
    LLVMTargetRef target = nullptr;
    char* message = nullptr;
    if (LLVMGetTargetFromTriple(host.triple.c_str(), &target, &message) != 0) {
      fail<DeviceError>("LLVM has no target {}: {}", host.triple, take_message(message));
    }
    machine_ = LLVMCreateTargetMachine(target, host.triple.c_str(), host.name.c_str(),
                                       host.features.c_str(), LLVMCodeGenLevelDefault, LLVMRelocPIC,
                                       LLVMCodeModelSmall);
    check_llvm(LLVMOrcCreateLLJIT(&jit_, nullptr), "start its JIT");
    LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(jit_);
#if LLVM_VERSION_MAJOR >= 16
    auto* math = LLVMOrcCreateCustomCAPIDefinitionGenerator(define_vector_math, nullptr, nullptr);
#else
    auto* math = LLVMOrcCreateCustomCAPIDefinitionGenerator(define_vector_math, nullptr);
#endif
    LLVMOrcJITDylibAddGenerator(library, math);
    LLVMOrcDefinitionGeneratorRef process = nullptr;
    check_llvm(LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess(&process, 0, nullptr, nullptr),
               "see the C library");
    LLVMOrcJITDylibAddGenerator(library, process);
  }

  void forget(const std::string& tag) {
    const auto found = linked_.find(tag);
    if (--found->second.users > 0) return;
    if (LLVMErrorRef error = LLVMOrcResourceTrackerRemove(found->second.tracker)) {
      LLVMConsumeError(error);  // the code merely stays in memory
    }
    LLVMOrcReleaseResourceTracker(found->second.tracker);
    linked_.erase(found);
    LLVMOrcSymbolStringPoolClearDeadEntries(
        LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(jit_)));
  }

  std::mutex compiler_mutex_;
  LLVMTargetMachineRef machine_ = nullptr;
  std::mutex linker_mutex_;
  LLVMOrcLLJITRef jit_ = nullptr;
  std::unordered_map<std::string, Linked> linked_;
};

}  // namespace

const std::string& toolchain_identity() {
  const HostMachine& host = host_machine();
  static const auto* const identity = new std::string(
      fmt::format("LLVM {} {} {} {}", LLVM_VERSION_STRING, host.triple, host.name, host.features));
  return *identity;
}

std::string compile_object(const std::string& source, const char* passes, const std::string& tag) {
  return Toolchain::instance().compile(source, passes, tag);
}

LinkedCode::LinkedCode(const std::string& object, const std::string& tag,
                       const std::vector<std::string>& functions)
    : tag_(tag), functions_(Toolchain::instance().link(object, tag, functions)) {}

LinkedCode::~LinkedCode() {
  Toolchain::instance().unlink(tag_);
}

}  // namespace lazyfire::detail::cpu_backend
