#include "backend/cuda/graphs.h"

#include <algorithm>

#include "core/fail.h"
#include "core/settings.h"

namespace lazyfire::detail::cuda_backend {

class Graphs::Sequence {
 public:
  Sequence(Queue queue, std::span<const Dispatch> launches)
      : queue_(queue), latest_(launches.begin(), launches.end()) {}
  Sequence(const Sequence&) = delete;
  Sequence& operator=(const Sequence&) = delete;

  // The driver keeps a graph that is running until it has finished.
  ~Sequence() {
    if (runnable_ != nullptr) {
      clean_up(
          queue_.context, [&] { return driver().destroy_runnable.unchecked(runnable_); },
          "cuGraphExecDestroy");
    }
    if (graph_ != nullptr) {
      clean_up(
          queue_.context, [&] { return driver().destroy_graph.unchecked(graph_); },
          "cuGraphDestroy");
    }
  }

  bool replay(std::span<const Dispatch> launches) {
    // Making a graph costs as much as launching its kernels several times.
    constexpr int returns_before_building = 3;
    if (runnable_ == nullptr && ++returns_ < returns_before_building) return false;
    if (runnable_ == nullptr) build();
    for (std::size_t i = 0; i < launches.size(); ++i) {
      if (launches[i] == latest_[i]) continue;
      const KernelNode node = launches[i].node();
      driver().update_node(runnable_, nodes_[i], &node);  // a run that is queued keeps the old ones
      latest_[i] = launches[i];
    }
    driver().launch_graph(runnable_, queue_.stream);
    return true;
  }

 private:
  void build() {
    driver().create_graph(&graph_, 0);
    nodes_.resize(latest_.size());
    for (std::size_t i = 0; i < latest_.size(); ++i) {
      const KernelNode node = latest_[i].node();
      driver().add_node(&nodes_[i], graph_, i == 0 ? nullptr : &nodes_[i - 1], i == 0 ? 0 : 1,
                        &node);
    }
    driver().make_runnable(&runnable_, graph_, 0);
  }

  Queue queue_;
  std::vector<Dispatch> latest_;
  int returns_ = 0;
  Graph graph_ = nullptr;
  std::vector<GraphNode> nodes_;
  RunnableGraph runnable_ = nullptr;
};

bool Graphs::replay(std::span<const Dispatch> launches) {
  if (has_failed_) return false;
  std::vector<const KernelCode*> key(launches.size());
  std::ranges::transform(launches, key.begin(),
                         [](const Dispatch& launch) { return launch.code.get(); });
  const std::shared_ptr<Sequence> known = sequences_.find(key);
  if (known == nullptr) {
    sequences_.add(key, std::make_shared<Sequence>(queue_, launches), 0);
    return false;
  }
  try {
    return known->replay(launches);
  } catch (const Error& error) {
    log(LogLevel::Info, fmt::format("launching kernels singly from now on: {}", error.what()));
    has_failed_ = true;
    sequences_.clear();
    return false;
  }
}

}  // namespace lazyfire::detail::cuda_backend
