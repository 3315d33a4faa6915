// What the binding needs of the engine beyond the public API. No other file here includes a private
// header, and the module can link only the names that cmake/exports.map lists for it.
#pragma once

#include "core/dispatch.h"           // dtypes as C++ types
#include "core/embedding.h"          // the GIL, Ctrl-C and warnings
#include "core/fail.h"               // messages
#include "core/lock.h"               // forks and the exit
#include "core/options.h"            // `init`
#include "core/order.h"              // NumPy's `order` argument
#include "core/trace/counters.h"     // fallbacks
#include "core/trace/origin.h"       // source lines and scopes
#include "insight/profile_report.h"  // traces
#include "jit/record/calls.h"        // NumPy's random streams
#include "jit/record/few.h"          // what is too small to record
#include "jit/record/memory.h"       // transfers
#include "jit/record/primitives.h"   // views, elements and plain arithmetic
#include "jit/record/sharing.h"      // NumPy's memory as ours, and ours as NumPy's
#include "loops/run/as_arrays.h"     // compiled loops
#include "loops/run/threads.h"       // likewise
