// The CPU's table of library routines.
#pragma once

#include "core/routines.h"

namespace lazyfire::detail::cpu_backend {

RoutineTable host_routines();

// Its parts, in sorter.cpp and lapack.cpp.
RoutineTable sorting_routines();
RoutineTable factorisation_routines();

}  // namespace lazyfire::detail::cpu_backend
