// Sorting, searching and mask compaction on a GPU.
//
// These are kernels of our own, because CUB is a library of headers that a machine with only
// NVIDIA's run-time libraries does not have.
#pragma once

#include "backend/cuda/binary.h"
#include "core/sorter.h"

namespace lazyfire::detail::cuda_backend {

class CudaSorter final : public Sorter {
 public:
  CudaSorter(Gpu& gpu, Routines& routines) : gpu_(gpu), routines_(routines) {}

  void sort(const Rows& rows, void* keys) override { merge_sort(rows, keys, nullptr); }
  void argsort(const Rows& rows, void* keys, std::int64_t* order) override {
    merge_sort(rows, keys, order);
  }
  void search(DType dtype, const void* sorted, std::int64_t length, const void* needles,
              std::int64_t count, Side side, std::int64_t* positions) override;
  void true_positions(const std::uint8_t* mask, std::int64_t length, std::int64_t* positions,
                      std::int64_t count) override;

 private:
  /// Stable. `order` may be null.
  void merge_sort(const Rows& rows, void* keys, std::int64_t* order);

  Gpu& gpu_;
  Routines& routines_;
};

}  // namespace lazyfire::detail::cuda_backend
