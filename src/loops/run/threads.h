// Independent iterations of a compiled nest, on several threads.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "loops/run/frame.h"

namespace lazyfire::detail::loops {

class Crew {
 public:
  /// Whether the iterations from `first` to `end` are independent, for the inputs in this frame.
  static bool may_share(const Frame& frame, std::int64_t first, std::int64_t end);

  /// Like `Frame::run`. The host has collected all but `frame`'s own assignments. If it stops the
  /// run between two iterations, `end` becomes the second one's position.
  int run(const NestProgram& program, Frame& frame, Host& host, std::int64_t first,
          std::int64_t& end);

  /// Whether the latest run used other threads.
  bool has_shared() const { return has_shared_; }

 private:
  struct Task {
    std::unique_ptr<Frame> frame;
    std::vector<char> backup;
    bool has_begun = false;
  };

  bool try_wave(const NestProgram& program, Frame& frame, Host& host, std::int64_t first,
                std::int64_t count);

  std::vector<Task> tasks_;
  bool has_shared_ = false;
};

}  // namespace lazyfire::detail::loops
