// Stands in for the driver's launches, of single kernels and of graphs that are chains.
#include <algorithm>
#include <cstring>

#include "module.h"

using namespace lazyfire::detail::cuda_backend;
using stand_in::Code;
using stand_in::current_gpu;
using stand_in::driver_call;
using stand_in::gpu_of;
using stand_in::require;

LAZYFIRE_DRIVER_API(STAND_IN_DECLARES)

namespace {

/// It has its own copy of the parameters, as the driver's has.
struct CheckedLaunch {
  explicit CheckedLaunch(const KernelNode& node)
      : kernel(reinterpret_cast<stand_in::Kernel*>(node.function)),
        grid{node.grid[0], node.grid[1], node.grid[2]},
        block{node.block[0], node.block[1], node.block[2]},
        words(kernel->parameter_sizes.size()) {
    current_gpu(kernel->owner);
    const std::uint64_t threads = std::uint64_t{block.x} * block.y * block.z;
    require(std::min({grid.x, grid.y, grid.z}) > 0 && grid.x < 1U << 31 &&
                std::max(grid.y, grid.z) <= 65535,
            "the grid's size is invalid");
    require(threads > 0 && threads <= static_cast<unsigned>(kernel->most_threads) && block.z <= 64,
            "the block's size is invalid");
    require(node.shared_bytes == 0 && node.unused == decltype(node.unused){},
            "dynamic shared memory is not simulated");
    require(words.size() * 8 <= 32764, "there are too many parameters");
    for (std::size_t i = 0; i < words.size(); ++i) {
      std::memcpy(&words[i], node.parameters[i], kernel->parameter_sizes[i]);
    }
  }

  void enqueue(Stream stream) const {
    stand_in::Gpu& gpu = gpu_of(stream);
    current_gpu(kernel->owner);
    gpu.enqueue([*this, &gpu] {
      require(kernel->entry != nullptr, "machine code cannot run here", Code::LaunchFailed);
      try {
        stand_in::run_grid(gpu, kernel->entry, words.data(), grid, block);
      } catch (stand_in::Refusal& fault) {
        fault.reason = kernel->name + ": " + fault.reason;
        throw;
      }
    });
  }

  const stand_in::Kernel* kernel;
  stand_in::Dim3 grid;
  stand_in::Dim3 block;
  std::vector<std::uint64_t> words;
};

/// A node is the address of its launch.
using Chain = std::deque<CheckedLaunch>;

struct RunnableChain {
  const Chain* original;
  Chain launches;
};

}  // namespace

extern "C" {

DriverStatus cuLaunchKernel(Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z,
                            unsigned shared_bytes, Stream stream, void** parameters, void** extra) {
  return driver_call(__func__, [&] {
    CheckedLaunch({function,
                   {grid_x, grid_y, grid_z},
                   {block_x, block_y, block_z},
                   shared_bytes,
                   parameters,
                   {static_cast<void*>(extra)}})
        .enqueue(stream);
  });
}

DriverStatus cuGraphCreate(Graph* graph, unsigned /*flags*/) {
  return driver_call(__func__, [&] { *graph = reinterpret_cast<Graph>(new Chain); });
}

DriverStatus cuGraphDestroy(Graph graph) {
  return driver_call(__func__, [&] { delete reinterpret_cast<Chain*>(graph); });
}

DriverStatus cuGraphAddKernelNode_v2(GraphNode* added, Graph graph, const GraphNode* earlier,
                                     std::size_t count, const KernelNode* node) {
  return driver_call(__func__, [&] {
    Chain& chain = *reinterpret_cast<Chain*>(graph);
    require(chain.empty() ? count == 0
                          : count == 1 && *earlier == reinterpret_cast<GraphNode>(&chain.back()),
            "each node has to wait for the one before");
    *added = reinterpret_cast<GraphNode>(&chain.emplace_back(*node));
  });
}

DriverStatus cuGraphInstantiateWithFlags(RunnableGraph* runnable, Graph graph,
                                         unsigned long long /*flags*/) {
  return driver_call(__func__, [&] {
    const Chain* const chain = reinterpret_cast<Chain*>(graph);
    *runnable = reinterpret_cast<RunnableGraph>(new RunnableChain{chain, *chain});
  });
}

DriverStatus cuGraphExecDestroy(RunnableGraph runnable) {
  return driver_call(__func__, [&] { delete reinterpret_cast<RunnableChain*>(runnable); });
}

DriverStatus cuGraphExecKernelNodeSetParams_v2(RunnableGraph runnable, GraphNode changed,
                                               const KernelNode* node) {
  return driver_call(__func__, [&] {
    auto& [original, launches] = *reinterpret_cast<RunnableChain*>(runnable);
    const auto found = std::ranges::find_if(*original, [&](const CheckedLaunch& one) {
      return &one == reinterpret_cast<CheckedLaunch*>(changed);
    });
    require(found != original->end(), "the node is not of this graph");
    launches[found - original->begin()] = CheckedLaunch(*node);
  });
}

DriverStatus cuGraphLaunch(RunnableGraph runnable, Stream stream) {
  return driver_call(__func__, [&] {
    for (const CheckedLaunch& launch : reinterpret_cast<RunnableChain*>(runnable)->launches)
      launch.enqueue(stream);
  });
}
}
