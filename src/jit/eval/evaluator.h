// Turns pending nodes into data. Everything here needs the graph lock, and may leave it.
#pragma once

#include <span>
#include <vector>

#include "core/graph.h"
#include "jit/plan/plan.h"

#include "jit/plan/region.h"

namespace lazyfire::detail::jit {

struct ProductLayouts;
struct ProductTerm;
struct Step;

struct Task {
  NodeRef node;
  Reason reason = Reason::Requested;
};
using Agenda = std::vector<Task>;

/// Hears of each step in place of its being run.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void kernel(const Region& region, const Plan& plan, Reason reason) = 0;
  virtual void call(const Node& node, const Activity& activity, Reason reason) = 0;
};

/// Evaluation is a loop of attempts. An attempt either runs one step, or lists what has to be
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

  // Steps that need no kernel, in calls.cpp. Those that return false do not apply.
  void attempt_product(Node& node, Reason reason, Agenda& first);
  bool attempt_product_write(Node& write, Reason reason, Agenda& first);
  bool attempt_product_sum(Node& node, Reason reason, Agenda& first);
  bool attempt_term(const ProductTerm& term, const Layout& c, Node& node, Node& home, Reason reason,
                    Agenda& first);
  void call_product(const Node& product, const ProductLayouts& layouts, Node& node, Node& home,
                    Reason reason);
  void attempt_positions(Node& node, Reason reason, Agenda& first);
  bool attempt_plain_copy(Node& node, Reason reason);
  bool attempt_buffer_swap(Node& write, Reason reason);
  template <class Work>
  void call(Node& node, const Step& step, const Activity& activity, Reason reason,
            const Work& work);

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

/// Whether a Write covers so much of its target that copying the rest is cheaper than copying it.
bool covers_most_of_target(const Node& write);

}  // namespace lazyfire::detail::jit
