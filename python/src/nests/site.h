// One loop of the program: its translations, and whether it is worth entering them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "nests/version.h"

namespace lazyfire::python {

/// An amount of the interpreter's work.
struct Effort {
  double nanoseconds = 0;
  double operations = 0;
};

/// Of all loops with a site, so that a visit can tell how much its inner ones have done.
inline double operations_in_python = 0;

/// The GIL guards it.
class Site : public loops::LoopFacts {
 public:
  static bool is_site(PyObject* object);
  static Site& of(PyObject* object);

  const loops::Syntax& syntax();
  bool is_while() const { return !iterable.has_value(); }

  /// Whether what the loop has cost in Python, and is about to, repays these.
  bool repays_translation(const Effort& ahead) const;
  bool repays_compilation(const Effort& ahead, const loops::Translation& translation) const;

  /// Whether a loop with this iterable, or else None, should do without a visit. It costs little.
  bool is_skipped(PyObject* iterable);

  /// Leaves the loop to Python for a while, and for longer each time.
  void give_up(std::string reason, int line);

  /// Accounts for a run that stood for so many operations. Gives up if runs are too short to pay.
  void review(std::int64_t operations, const loops::Translation::Exit* exit);

  /// Accounts for the guarded iterations of inner loops that followed an exit.
  void charge_steps(std::int64_t steps);

  PyObject* self = nullptr;
  Object tree;
  int id = 0;
  std::optional<loops::Syntax> iterable;
  bool is_inner = false;
  std::vector<std::unique_ptr<Version>> versions;

  Effort spent;             ///< in Python, since the last compilation
  std::int64_t rest = 0;    ///< iterations until the next attempt
  int entries_to_skip = 0;  ///< if their lengths are not known

  struct Record {
    bool has_run = false;
    std::int64_t compiled = 0;
    std::int64_t threaded = 0;
    std::int64_t as_arrays = 0;
    std::string reason;
    int line = 0;
  } record;

 private:
  std::optional<loops::Syntax> syntax_;
  std::int64_t next_rest_ = 64;
  double balance_ = 0;
};

}  // namespace lazyfire::python
