// The CPU's table of library routines.
#pragma once

#include "core/routines.h"

namespace lazyfire::detail::cpu_backend {

RoutineTable host_routines();

// Its parts, in the files beside this one.
void fourier_transform(const Call& call);
void running_rank(const Call& call);
void sparse_product(const Call& call);
RoutineTable sorting_routines();
RoutineTable factorisation_routines();

}  // namespace lazyfire::detail::cpu_backend
