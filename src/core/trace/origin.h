// The scopes and source lines that an `Origin` stands for.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/trace/activity.h"

namespace lazyfire::detail {

struct SourceLine {
  std::string_view file;
  std::string_view function;
  int line = 0;
};

/// Where the calling thread's interpreter is, if there is one. The text has to last until
/// `current_origin` returns. It runs under the graph lock, so it must not block, run the
/// interpreter or free an array. Set once, before any array exists.
extern SourceLine (*source_line_hook)();

/// A scope together with the scopes around it; 0 is none.
using ScopePath = std::uint32_t;

/// Moves the calling thread into a scope, and returns what `leave_scope` needs.
ScopePath enter_scope(std::string_view name);

/// Leaves that scope and any inside it. Coroutines can leave scopes out of turn, so it does nothing
/// if the thread is no longer there.
void leave_scope(ScopePath path) noexcept;

/// The names of the scopes entered since `forget_entered_scopes`, whether or not they ran anything.
std::vector<std::string> entered_scopes();
void forget_entered_scopes();

struct Place {
  std::vector<std::string> scopes;  ///< outermost first
  std::string file;                 ///< empty if unknown
  std::string function;
  int line = 0;
};

Place place_of(Origin origin);

}  // namespace lazyfire::detail
