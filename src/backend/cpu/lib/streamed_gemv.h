// Products of a large matrix with vectors, which read it once for both directions.
#pragma once

#include "core/blas.h"

namespace lazyfire::detail::cpu_backend {

/// As `Blas::gemv_pair`, on the calling thread. Either may be null.
void streamed_gemv(const Gemv* along, const Gemv* across);

}  // namespace lazyfire::detail::cpu_backend
