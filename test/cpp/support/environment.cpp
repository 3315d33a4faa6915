// Settings for the whole test program.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

// Any report fails the run. The pool's test starts threads in a forked child.
extern "C" const char* __asan_default_options() {
  return "detect_stack_use_after_return=1:check_initialization_order=1:strict_init_order=1";
}
extern "C" const char* __ubsan_default_options() {
  return "halt_on_error=1:print_stacktrace=1";
}
extern "C" const char* __tsan_default_options() {
  return "halt_on_error=1:die_after_fork=0";
}

namespace {

/// The tests neither depend on the user's kernel cache nor add to it.
class PrivateKernelCache final : public testing::Environment {
 public:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    setenv("XDG_CACHE_HOME", folder_.c_str(), 1);
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

 private:
  std::string folder_ = testing::TempDir() + "lazyfire-tests-XXXXXX";
};

[[maybe_unused]] const testing::Environment* const private_kernel_cache =
    testing::AddGlobalTestEnvironment(new PrivateKernelCache);

}  // namespace
