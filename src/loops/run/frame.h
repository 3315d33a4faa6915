// The words that one run of a nest works on, and the services that it calls.
#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "jit/ir/compiler.h"
#include "loops/translation.h"

namespace lazyfire::detail::loops {

class Frame;
class Replay;

/// The interpreter's part in a run. None of these throws.
class Host {
 public:
  virtual ~Host() = default;

  /// Called some tens of thousands of times a second. False stops the nest.
  virtual bool pause(Frame& frame) noexcept = 0;

  /// False if the function raised or gave another type.
  virtual bool call(Frame& frame, const Translation::Foreign& work) noexcept = 0;

  /// Takes over the variables that this frame has assigned.
  virtual void collect(Frame& frame) noexcept = 0;
};

/// One thread may use it at a time. It keeps what makes the next run quick.
class Frame {
 public:
  /// Memory for an array that the nest has made.
  struct Temporary {
    std::vector<std::complex<double>> memory;
    std::int64_t size = 0;
    DType dtype = float64;

    char* data() { return reinterpret_cast<char*>(memory.data()); }
  };

  /// Owners from this number on are temporaries.
  static constexpr std::int64_t first_temporary = 1 << 20;

  explicit Frame(const Translation& translation);
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame();

  /// Marks every variable as unassigned. The caller fills in the inputs.
  void reset();

  /// Runs these positions of the outermost loop. Gives the exit that it took, or `ir::none`.
  int run(const NestProgram& program, Host& host, std::int64_t first, std::int64_t end);

  const Translation& translation() const { return translation_; }
  Temporary& temporary(std::uint64_t owner) { return temporaries_[owner - first_temporary]; }

  std::vector<std::uint64_t> words;

  /// The interpreter's operations that runs have stood for since the last reset.
  std::int64_t work = 0;

 private:
  struct ServiceState;

  static bool serve(void* frame, std::int64_t number) noexcept;
  bool cook(const Recipe& recipe, ServiceState& state);
  bool try_dot(const Recipe& recipe);
  Replay& replay_for(const Recipe& recipe, ServiceState& state);
  char* allocate(ServiceState& state, DType dtype, std::int64_t size, int slot);
  bool is_held(std::int64_t owner) const;

  const Translation& translation_;
  Host* host_ = nullptr;
  std::vector<int> tag_slots_;
  std::vector<int> array_slots_;
  std::vector<ServiceState> states_;
  std::vector<Temporary> temporaries_;
  std::vector<char*> places_;
  std::vector<std::complex<double>> scratch_;
};

}  // namespace lazyfire::detail::loops
