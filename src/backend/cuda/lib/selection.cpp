// The key of each rank is found a byte at a time from the top, by counting the keys that begin with
// the bytes found so far. Those keys then divide a row into buckets: below the first, equal to it,
// between it and the second, and so on. Elements keep their order within a bucket.
#include "backend/cuda/lib/selection.h"

#include "backend/cuda/codegen/mapping.h"

namespace lazyfire::detail::cuda_backend {
namespace {

/// As in the kernels below, where a warp has a lane for each bucket.
constexpr std::int64_t most_ranks = 15;
constexpr std::int64_t digits = 256;

/// From here on, a sort makes more passes through memory than a selection does.
constexpr std::int64_t shortest_selected_row = 1 << 14;

// A prefix is the top bytes of a key with its sign flipped, so that it orders as an unsigned
// number.

/// A block for each segment of a row.
constexpr FixedKernel count_digits{"count_digits", R"(extern "C" __global__ void $(
    const T* keys, const u64* prefixes, u64* counts, i64 length, i64 segment_length, i32 ranks, i32 shift) {
  __shared__ u32 seen[15 * 256];
  __shared__ u64 wanted[15];
  const i64 segments = (length + segment_length - 1) / segment_length, row = blockIdx.x / segments;
  const i64 start = blockIdx.x % segments * segment_length;
  const i64 end = length - start < segment_length ? length : start + segment_length;
  for (i32 r = 0; r < ranks; ++r) seen[r * 256 + threadIdx.x] = 0;
  if (threadIdx.x < ranks) wanted[threadIdx.x] = prefixes[row * ranks + threadIdx.x];
  __syncthreads();
  #pragma unroll 4
  for (i64 i = start + threadIdx.x; i < end; i += 256) {
    const u64 top = ((u64)keys[row * length + i] + (1ull << (8 * sizeof(T) - 1))) >> shift;
    for (i32 r = 0; r < ranks; ++r) {
      if (top >> 8 == wanted[r]) atomicAdd(seen + r * 256 + top % 256, 1u);
    }
  }
  __syncthreads();
  for (i32 r = 0; r < ranks; ++r) {
    const u64 count = seen[r * 256 + threadIdx.x];
    if (count != 0) atomicAdd(counts + (row * ranks + r) * 256 + threadIdx.x, count);
  }
})"};

/// A warp for each rank of each row. `passed` counts the keys before those with the prefix.
constexpr FixedKernel pick_digits{"pick_digits", R"(extern "C" __global__ void $(
    T* counts, T* prefixes, T* passed, const T* ranks, i32 rank_count) {
  const i64 search = blockIdx.x;
  T* own = counts + search * 256 + threadIdx.x * 8;
  const T rank = ranks[search % rank_count], prefix = prefixes[search];
  T total = 0;
  for (i32 k = 0; k < 8; ++k) total += own[k];
  T before = total + (threadIdx.x == 0 ? passed[search] : 0);
  for (i32 distance = 1; distance < 32; distance *= 2) {
    const T earlier = __shfl_up_sync(~0u, before, distance, 32);
    if (threadIdx.x >= distance) before += earlier;
  }
  __syncwarp(~0u);
  before -= total;
  for (i32 k = 0; k < 8; ++k) {
    if (before <= rank && rank < before + own[k]) {
      prefixes[search] = prefix << 8 | (threadIdx.x * 8 + k);
      passed[search] = before;
    }
    before += own[k];
    own[k] = 0;
  }
})"};

/// A warp for each segment. A first launch only counts, into `places`; the second finds there where
/// its part of each bucket begins. It writes the keys, or else their positions.
constexpr FixedKernel fill_buckets{"fill_buckets", R"(extern "C" __global__ void $(
    const T* keys, const u64* prefixes, i64* places, T* moved, i64* order, i64 rows, i64 length,
    i64 segment_length, i32 ranks) {
  const i64 segments = (length + segment_length - 1) / segment_length;
  const i64 warp = (i64)blockIdx.x * blockDim.y + threadIdx.y, row = warp / segments;
  if (row >= rows) return;
  const i64 start = warp % segments * segment_length;
  const i64 end = length - start < segment_length ? length : start + segment_length;
  const i32 lane = threadIdx.x, buckets = 2 * ranks + 1;
  const bool writes = moved || order;
  const T pivot = lane < ranks ? (T)(prefixes[row * ranks + lane] - (1ull << (8 * sizeof(T) - 1))) : 0;
  i64* own = places + (row * buckets + lane) * segments + warp % segments;
  i64 next = writes && lane < buckets ? own[0] : 0;
  for (i64 first = start; first < end; first += 32) {
    const bool live = first + lane < end;
    const T key = live ? keys[row * length + first + lane] : 0;
    i32 bucket = 0;
    for (i32 r = 0; r < ranks; ++r) {
      const T limit = __shfl_sync(~0u, pivot, r, 32);
      bucket += (key > limit) + (key >= limit);
    }
    u32 fellows = __ballot_sync(~0u, live), in_own = fellows;
    for (i32 bit = 1; bit < buckets; bit *= 2) {
      const u32 votes = __ballot_sync(~0u, (bucket & bit) != 0);
      fellows &= bucket & bit ? votes : ~votes;
      in_own &= lane & bit ? votes : ~votes;
    }
    const i64 place = row * length + __shfl_sync(~0u, next, bucket, 32) + __popc(fellows & ((1u << lane) - 1));
    if (live && moved) moved[place] = key;
    if (live && order) order[place] = first + lane;
    next += __popc(in_own);
  }
  if (!writes && lane < buckets) own[0] = next;
})"};

/// A block for each row replaces its counts by the totals before them.
constexpr FixedKernel total_counts{"total_counts",
                                   R"(extern "C" __global__ void __launch_bounds__(1024) $(
    T* counts, i64 length) {
  __shared__ T of_warp[32];
  const i64 share = (length + blockDim.x - 1) / blockDim.x, start = threadIdx.x * share;
  const i64 end = start + share < length ? start + share : length;
  T* row = counts + blockIdx.x * length;
  T total = 0;
  for (i64 i = start; i < end; ++i) total += row[i];
  T before = total;
  for (i32 distance = 1; distance < 32; distance *= 2) {
    const T earlier = __shfl_up_sync(~0u, before, distance, 32);
    if (threadIdx.x % 32 >= distance) before += earlier;
  }
  if (threadIdx.x % 32 == 31) of_warp[threadIdx.x / 32] = before;
  __syncthreads();
  before -= total;
  for (i32 warp = 0; warp < threadIdx.x / 32; ++warp) before += of_warp[warp];
  for (i64 i = start; i < end; ++i) {
    const T count = row[i];
    row[i] = before;
    before += count;
  }
})"};

constexpr FixedKernel set_word{"set_word", R"(extern "C" __global__ void $(T* word, T value) {
  word[0] = value;
})"};

class Selection {
 public:
  Selection(Gpu& gpu, FixedKernels& kernels, const Call& call)
      : gpu_(gpu),
        kernels_(kernels),
        call_(call),
        rows_(call.operands[0]),
        ranks_(std::ssize(call.attributes)),
        searches_(rows_.count * ranks_),
        prefixes_(gpu, searches_ * sizeof(std::uint64_t)) {}

  void find_keys() const {
    const std::size_t bytes = (searches_ * (digits + 1) + ranks_) * sizeof(std::uint64_t);
    const Scratch memory(gpu_, bytes);
    auto* const counts = memory.data<std::uint64_t>();
    std::uint64_t* const passed = counts + searches_ * digits;
    std::uint64_t* const ranks = passed + searches_;
    driver().fill(memory.data(), 0, bytes, gpu_.stream());
    driver().fill(prefixes_.data(), 0, searches_ * sizeof(std::uint64_t), gpu_.stream());
    for (int r = 0; r < ranks_; ++r)
      kernels_.get(set_word, uint64)({1, 1}, ranks + r, call_.attributes[r]);
    const std::int64_t length = segment_length(8, 4096);
    for (int shift = 8 * itemsize(rows_.dtype) - 8; shift >= 0; shift -= 8) {
      kernels_.get(count_digits, rows_.dtype)(
          {rows_.count * ceiling_ratio(rows_.length, length), digits}, call_.data(0),
          prefixes_.data(), counts, rows_.length, length, ranks_, shift);
      kernels_.get(pick_digits, uint64)({searches_, warp_size}, counts, prefixes_.data(), passed,
                                        ranks, ranks_);
    }
  }

  void distribute() const {
    constexpr int warps = default_block / warp_size;
    const std::int64_t length = segment_length(64, 512);
    const std::int64_t segments = ceiling_ratio(rows_.length, length);
    const std::int64_t counts = (2 * ranks_ + 1) * segments;
    void* const order = call_.operands.size() > 1 ? call_.data(1) : nullptr;
    const std::size_t moved_bytes =
        order != nullptr ? 0 : rows_.count * rows_.length * itemsize(rows_.dtype);
    const Scratch places(gpu_, rows_.count * counts * sizeof(std::int64_t));
    const Scratch moved(gpu_, moved_bytes);
    const auto fill = [&](void* keys, void* positions) {
      kernels_.get(fill_buckets, rows_.dtype)(
          {ceiling_ratio(rows_.count * segments, warps), warp_size, warps}, call_.data(0),
          prefixes_.data(), places.data(), keys, positions, rows_.count, rows_.length, length,
          ranks_);
    };
    fill(nullptr, nullptr);
    kernels_.get(total_counts, int64)({rows_.count, counts > 4096 ? 1024 : 128}, places.data(),
                                      counts);
    fill(moved.data(), order);
    if (moved_bytes != 0) driver().copy(call_.data(0), moved.data(), moved_bytes, gpu_.stream());
  }

 private:
  /// A multiple of `unit` that gives each multiprocessor about so many segments. A count of one's
  /// elements fits in 32 bits.
  std::int64_t segment_length(std::int64_t for_each_multiprocessor, std::int64_t unit) const {
    const std::int64_t segments =
        ceiling_ratio(gpu_.traits().multiprocessors * for_each_multiprocessor, rows_.count);
    return std::min<std::int64_t>(1 << 30, ceiling_ratio(rows_.length, segments * unit) * unit);
  }

  Gpu& gpu_;
  FixedKernels& kernels_;
  const Call& call_;
  Rows rows_;
  std::int64_t ranks_;
  std::int64_t searches_;
  Scratch prefixes_;
};

}  // namespace

bool try_selection(Gpu& gpu, FixedKernels& kernels, const Call& call) {
  if (Rows(call.operands[0]).length < shortest_selected_row ||
      std::ssize(call.attributes) > most_ranks)
    return false;
  const Gpu::Scope scope(gpu);
  const Selection selection(gpu, kernels, call);
  selection.find_keys();
  selection.distribute();
  return true;
}

}  // namespace lazyfire::detail::cuda_backend
