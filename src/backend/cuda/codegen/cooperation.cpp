#include "backend/cuda/codegen/cooperation.h"

#include "backend/cuda/codegen/expression.h"

namespace lazyfire::detail::cuda_backend {
namespace {

/// Shuffles move at least 32 bits.
std::string_view shuffle_type(DType dtype) {
  return itemsize(dtype) < 4 ? "i32" : type_name(dtype);
}

/// An initialiser of the state `x` as another thread has it.
std::string shuffled(const DeviceFold& fold, std::string_view shuffle, std::string_view where) {
  return fold.by_field([&](const std::string& member, const Scalar& start) {
    return fmt::format("({})__{}_sync(team_mask(), ({})x{}, {})", type_name(start.dtype()), shuffle,
                       shuffle_type(start.dtype()), member, where);
  });
}

void define_team_mask(Source& source) {
  source.define("team_mask", R"(__device__ u32 $() {
  return blockDim.x >= 32 ? ~0u : ((1u << blockDim.x) - 1) << (threadIdx.y * blockDim.x % 32);
})");
}

/// The statement that does the fold in one instruction, or nothing if there is none.
std::string native_atomic(Op combine, DType dtype) {
  if (dtype == float64 && combine == Op::Add) return "atomicAdd(element, x);";
  if (!is_integer(dtype) || itemsize(dtype) < 4 || combine == Op::Multiply ||
      !is_primitive(combine))
    return {};
  const bool ordered = combine == Op::Minimum || combine == Op::Maximum;
  std::string name(info(combine).name.substr(0, 3));
  name[0] = static_cast<char>(name[0] - 'a' + 'A');
  return fmt::format("atomic{0}(({1}*)element, ({1})x);", name,
                     type_name(ordered ? dtype : unsigned_of_size(itemsize(dtype))));
}

/// Swaps the aligned word that holds the element, until nobody else has changed it in between. Only
/// one swap succeeds in each round trip to memory, so the `peers` in a warp share theirs, and those
/// who lose wait ever longer. Otherwise the time would grow with the square of the threads.
std::string swap_loop(Source& source, Op combine, DType dtype) {
  const int size = itemsize(dtype);
  const DType bits = unsigned_of_size(size);
  const std::string_view word = size == 8 ? "u64" : "u32";
  const std::string old_bits = fmt::format("({})(seen >> shift)", type_name(bits));
  return fmt::format(R"(const u32 shift = {5}, leader = __ffs(peers) - 1;
  const bool leads = threadIdx.x % 32 == leader;
  {1}* word = ({1}*)((u64)element - shift / 8);
  for (u32 pause = 64;; pause += pause < 500000 ? pause : 0) {{
    const {1} seen = __shfl_sync(peers, leads ? *(volatile {1}*)(word) : 0, leader, 32);
    {0} folded = {2};
    for (u32 rest = peers; rest != 0; rest &= rest - 1) {{
      const {0} next = ({0})__shfl_sync(peers, ({7})x, __ffs(rest) - 1, 32);
      folded = {3};
    }}
    const {1} wanted = seen ^ ({1})({4} ^ {6}) << shift;
    if (wanted == seen) return;
    if (__ballot_sync(peers, leads && atomicCAS(word, seen, wanted) == seen) != 0) return;
    __nanosleep(pause + (blockIdx.x * 1024 + threadIdx.x / 32) * 2654435761u / 8192 % pause);
  }})",
                     type_name(dtype), word, bitcast(dtype, bits, old_bits),
                     DeviceFold(source, ir::plain_fold(combine, dtype)).merge("folded", "next"),
                     old_bits, size < 4 ? "(u64)element % 4 * 8" : "0",
                     bitcast(bits, dtype, "folded"), shuffle_type(dtype));
}

}  // namespace

std::string team_barrier(Source& source) {
  define_team_mask(source);
  return source.define("team_barrier", R"(__device__ void $() {
  if (blockDim.x > 32) {
    __syncthreads();
  } else {
    __syncwarp(team_mask());
  }
})");
}

std::string team_fold(const DeviceFold& fold) {
  Source& source = fold.source();
  define_team_mask(source);
  const std::string warp_fold =
      source.define("warp_" + fold.name(),
                    fmt::format(R"(__device__ {0} $({0} x, u32 width) {{
  for (u32 distance = width / 2; distance > 0; distance /= 2) {{
    const {0} other = {1};
    x = {2};
  }}
  const {0} first = {3};
  return first;
}})",
                                fold.type(), shuffled(fold, "shfl_down", "distance, width"),
                                fold.merge("x", "other"), shuffled(fold, "shfl", "0, width")));
  return source.define("team_" + fold.name(), fmt::format(R"(__device__ {0} $({0} x) {{
  __shared__ {0} of_warp[32];
  if (blockDim.x <= 32) return {1}(x, blockDim.x);
  x = {1}(x, 32);
  __syncthreads();
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = x;
  __syncthreads();
  return {1}(of_warp[threadIdx.x % (blockDim.x / 32)], blockDim.x / 32);
}})",
                                                          fold.type(), warp_fold));
}

std::string team_prefix(const DeviceFold& fold) {
  define_team_mask(fold.source());
  return fold.source().define(
      "prefix_" + fold.name(),
      fmt::format(R"(__device__ {0} $({0} x) {{
  for (u32 distance = 1; distance < blockDim.x; distance *= 2) {{
    const {0} earlier = {1};
    if (threadIdx.x >= distance) x = {2};
  }}
  x = {3};
  return threadIdx.x == 0 ? {4} : x;
}})",
                  fold.type(), shuffled(fold, "shfl_up", "distance, blockDim.x"),
                  fold.merge("earlier", "x"), shuffled(fold, "shfl_up", "1, blockDim.x"),
                  fold.start()));
}

std::string team_last(Source& source, DType dtype) {
  define_team_mask(source);
  return source.define(fmt::format("last_{}", type_name(dtype)),
                       fmt::format(R"(__device__ {0} $({0} x) {{
  return ({0})__shfl_sync(team_mask(), ({1})x, blockDim.x - 1, blockDim.x);
}})",
                                   type_name(dtype), shuffle_type(dtype)));
}

std::string atomic_fold(Source& source, Op combine, DType dtype) {
  std::string body = native_atomic(combine, dtype);
  if (body.empty()) {
    body = "const u32 peers = __match_any_sync(lanes, (u64)element);\n  " +
           swap_loop(source, combine, dtype);
    // The instruction flushes subnormals, which cannot show beside an addend above 2^-100.
    body = (dtype == float32 && combine == Op::Add ? R"(const bool is_large = fabsf(x) >= 1e-30f;
  const u32 lanes = __ballot_sync(~0u, !is_large);
  if (is_large) {
    atomicAdd(element, x);
    return;
  }
  )"
                                                   : "const u32 lanes = ~0u;\n  ") +
           body;
  }
  return source.define(fmt::format("atomic_{}_{}", info(combine).name, type_name(dtype)),
                       fmt::format("__device__ void $({}* element, {} x) {{\n  {}\n}}",
                                   memory_type_name(dtype), type_name(dtype), body));
}

std::string election(Source& source) {
  return source.define(
      "elected", R"(__device__ bool $(u64* table, u64 last, u64 address, u64 order, bool voting) {
  for (u64 entry = address * 0x9e3779b97f4a7c15ull >> 32;; ++entry) {
    u64* pair = table + 2 * (entry & last);
    if (voting) {
      const u64 owner = atomicCAS(pair, (u64)0, address);
      if (owner != 0 && owner != address) continue;
      atomicMax(pair + 1, order);
      return false;
    }
    if (pair[0] == address || pair[0] == 0) return pair[1] == order;
  }
})");
}

}  // namespace lazyfire::detail::cuda_backend
