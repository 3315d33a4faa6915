// Turns pending nodes into data. Everything here needs the graph lock, and may leave it.
#pragma once

#include <span>
#include <vector>

#include "core/graph.h"
#include "core/support/function_ref.h"
#include "jit/plan/plan.h"
#include "jit/plan/region.h"

namespace lazyfire::detail::jit {

struct Command;
struct Hazards;
struct ProductLayouts;
struct ProductTerm;

struct Task {
  NodeRef node;
  Reason reason = Reason::Requested;
};
using Agenda = std::vector<Task>;

/// Hears of each step in place of its being run. Its commands have no addresses.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void kernel(const Region& region, const TracedPlan& planned, Reason reason) = 0;
  virtual void command(const Command& command, const Node& node, Reason reason) = 0;
};

/// Evaluation is a loop of attempts. An attempt either emits one command, or lists what has to be
/// evaluated first, or waits for another thread. No plan is trusted once the lock has been left.
class Evaluator {
 public:
  /// With an observer nothing is allocated or run, so the graph must be a throwaway copy.
  explicit Evaluator(Observer* observer = nullptr) : observer_(observer) {}

  void evaluate(Node& node, Reason reason = Reason::Requested);

  /// Values of one shape share a kernel, and sliced products share a gemm.
  void evaluate(Agenda agenda);

  /// Carries out the queued writes.
  void flush(Storage& storage);

 private:
  void evaluate_together(std::span<const Task> tasks);
  void attempt(std::span<Node* const> roots, Reason reason, Agenda& first);
  void attempt_kernel(std::span<Node* const> roots, Reason reason, Agenda& first);

  // Steps that need no kernel. Those that return false do not apply. In product_steps.cpp:
  void attempt_product(Node& node, Reason reason, Agenda& first);
  bool attempt_packed_operand(Edge& edge);
  bool attempt_product_pair(Node& node, Reason reason);
  bool attempt_scaled_stream(Node& node, Reason reason, Agenda& first);
  bool attempt_product_write(Node& write, Reason reason, Agenda& first);
  bool attempt_product_sum(Node& node, Reason reason, Agenda& first);
  bool attempt_term(const ProductTerm& term, const Layout& c, Node& node, Node& home, Reason reason,
                    Agenda& first);
  void emit_product(const Node& product, const ProductLayouts& layouts, Node& node, Node& home,
                    Reason reason);
  // In library_steps.cpp:
  void attempt_call(Node& node, Reason reason, Agenda& first);
  bool attempt_untouched_zeros(Node& fill);
  bool attempt_plain_copy(Node& node, Reason reason);
  // In write_steps.cpp:
  bool attempt_write(Node& write, Reason reason, Agenda& first);
  /// `old` has the target's present values. `heir`, a pending copy of them, gets their buffer.
  bool attempt_buffer_swap(Node& write, Node& old, Node* heir, Reason reason);

  /// False if it had to wait for another thread. Otherwise `home`, if any, now has memory.
  bool make_ready(const Hazards& hazards, Node* home);
  /// Runs or reports a command that evaluates `node`, and then calls `commit`.
  void emit(const Command& command, const Node& node, Reason reason, FunctionRef<void()> commit);

  Observer* observer_;
};

inline void settle(Storage& storage) {
  if (!storage.queue.empty()) Evaluator().flush(storage);
}

/// The storage's value, in memory and with every write done.
NodeRef evaluated_value(Storage& storage);

/// Makes the edge read a C-ordered copy of its view, and returns that pending copy. The first
/// `shareable_axes` stay broadcast if they are.
NodeRef snapshot(Edge& edge, int shareable_axes);

/// Null while the value has no memory.
inline char* address_of(const Edge& edge) {
  char* const start = edge.value->buffer.data();
  return start == nullptr ? nullptr : start + edge.byte_offset();
}

/// Whether the value that `edge` reads has a buffer of this size that nothing else can see.
inline bool may_take_buffer(std::int64_t bytes, const Edge& edge) {
  const Node& source = *edge.value;
  return source.references == 1 && source.sharers == 0 && source.bytes() == bytes;
}

/// For a Write whose source reads what it overwrites: lists the temporaries that part the two.
void separate_from_target(Node& write, Agenda& first);

}  // namespace lazyfire::detail::jit
