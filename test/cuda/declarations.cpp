// Checks our own declarations of CUDA's functions and constants against NVIDIA's headers.
// Compiling this file is the test.
#include <cublas_v2.h>
#include <cuda.h>
#include <cudaTypedefs.h>
#include <cufftXt.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <nvrtc.h>

#include <cstddef>
#include <type_traits>

#include "backend/cuda/lib/cufft.h"
#include "backend/cuda/lib/cusolver.h"
#include "backend/cuda/lib/cusparse.h"

// Drivers before 12.8 have only the first form of this function.
#undef cuEventElapsedTime
extern "C" std::remove_pointer_t<PFN_cuEventElapsedTime_v2000> cuEventElapsedTime;

namespace lazyfire::detail::cuda_backend {
namespace {

/// Whether the two are passed alike and, if they point to something of a known size, agree on it.
template <class Ours, class Theirs>
constexpr bool is_compatible() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using Target = std::remove_pointer_t<Ours>;
    if constexpr (std::is_arithmetic_v<Target> || std::is_pointer_v<Target>) {
      return is_compatible<Target, std::remove_pointer_t<Theirs>>();
    }
    return true;
  } else {
    return sizeof(Ours) == sizeof(Theirs) &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool matches(OurResult (* /*ours*/)(Ours...), TheirResult (* /*theirs*/)(Theirs...)) {
  return is_compatible<OurResult, TheirResult>() && (is_compatible<Ours, Theirs>() && ...);
}

// A bare name that is a macro for a newer version would look up the old function.
#define LAZYFIRE_EXPANDED(symbol) #symbol
#define LAZYFIRE_CHECK(member, symbol, ...)                                        \
  static_assert(matches(std::add_pointer_t<__VA_ARGS__>(), decltype (&symbol)())); \
  static_assert(std::string_view(#symbol) == LAZYFIRE_EXPANDED(symbol));

LAZYFIRE_DRIVER_API(LAZYFIRE_CHECK)
LAZYFIRE_NVRTC_API(LAZYFIRE_CHECK)
LAZYFIRE_CUBLAS_API(LAZYFIRE_CHECK)
LAZYFIRE_CUBLAS_TYPED_API(LAZYFIRE_CHECK, S, dot)
LAZYFIRE_CUBLAS_TYPED_API(LAZYFIRE_CHECK, D, dot)
LAZYFIRE_CUBLAS_TYPED_API(LAZYFIRE_CHECK, C, dotu)
LAZYFIRE_CUBLAS_TYPED_API(LAZYFIRE_CHECK, Z, dotu)
LAZYFIRE_CUSOLVER_API(LAZYFIRE_CHECK)
LAZYFIRE_CUSOLVER_TYPED_API(LAZYFIRE_CHECK, D, orgqr, syev)
LAZYFIRE_CUSOLVER_TYPED_API(LAZYFIRE_CHECK, Z, ungqr, heev)
LAZYFIRE_CUFFT_API(LAZYFIRE_CHECK)
LAZYFIRE_CUSPARSE_API(LAZYFIRE_CHECK)

template <class Ours, class Theirs>
constexpr bool same(Ours ours, Theirs theirs) {
  return static_cast<int>(ours) == static_cast<int>(theirs);
}

static_assert(same(DriverStatus::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY));
static_assert(same(DriverStatus::NotInitialized, CUDA_ERROR_NOT_INITIALIZED));
static_assert(same(DriverStatus::Deinitialized, CUDA_ERROR_DEINITIALIZED));
static_assert(same(DeviceAttribute::Multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
static_assert(same(DeviceAttribute::CapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
static_assert(same(DeviceAttribute::CapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
static_assert(same(DeviceAttribute::HasMemoryPools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED));
static_assert(same(FunctionAttribute::MostThreads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
static_assert(same(FunctionAttribute::Registers, CU_FUNC_ATTRIBUTE_NUM_REGS));
static_assert(same(PoolAttribute::ReleaseThreshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD));
static_assert(same(EventFlags::Timed, CU_EVENT_DEFAULT));
static_assert(same(EventFlags::Untimed, CU_EVENT_DISABLE_TIMING));
static_assert(sizeof(PoolProperties) == sizeof(CUmemPoolProps));
static_assert(offsetof(PoolProperties, device) == offsetof(CUmemPoolProps, location.id));
static_assert(same(PoolProperties().allocation_type, CU_MEM_ALLOCATION_TYPE_PINNED));
static_assert(same(PoolProperties().location_type, CU_MEM_LOCATION_TYPE_DEVICE));
static_assert(same(PointerAttribute::DeviceIndex, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL));
static_assert(sizeof(PoolAccess) == sizeof(CUmemAccessDesc));
static_assert(offsetof(PoolAccess, rights) == offsetof(CUmemAccessDesc, flags));
static_assert(same(PoolAccess().rights, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
static_assert(sizeof(KernelNode) == sizeof(CUDA_KERNEL_NODE_PARAMS));
static_assert(offsetof(KernelNode, block) == offsetof(CUDA_KERNEL_NODE_PARAMS, blockDimX));
static_assert(offsetof(KernelNode, parameters) == offsetof(CUDA_KERNEL_NODE_PARAMS, kernelParams));
static_assert(same(MathMode::Default, CUBLAS_DEFAULT_MATH) &&
              same(MathMode::Pedantic, CUBLAS_PEDANTIC_MATH));
static_assert(same(BlasStatus::AllocationFailed, CUBLAS_STATUS_ALLOC_FAILED));
static_assert(same(Transpose::No, CUBLAS_OP_N) && same(Transpose::Yes, CUBLAS_OP_T));
static_assert(same(PointerMode::Host, CUBLAS_POINTER_MODE_HOST));
static_assert(same(PointerMode::Device, CUBLAS_POINTER_MODE_DEVICE));
static_assert(same(SolverStatus::AllocationFailed, CUSOLVER_STATUS_ALLOC_FAILED));
static_assert(same(Fill::Lower, CUBLAS_FILL_MODE_LOWER) &&
              same(Fill::Upper, CUBLAS_FILL_MODE_UPPER));
static_assert(same(EigenMode::Values, CUSOLVER_EIG_MODE_NOVECTOR));
static_assert(same(EigenMode::Vectors, CUSOLVER_EIG_MODE_VECTOR));
static_assert(same(DataType::Float64, CUDA_R_64F) && same(DataType::Complex128, CUDA_C_64F));
static_assert(same(DataType::Float32, CUDA_R_32F) && same(DataType::Complex64, CUDA_C_32F));
static_assert(same(FourierStatus::AllocationFailed, CUFFT_ALLOC_FAILED));
static_assert(same(FourierKind::SingleComplex, CUFFT_C2C));
static_assert(same(FourierKind::SingleFromReal, CUFFT_R2C));
static_assert(same(FourierKind::SingleToReal, CUFFT_C2R));
static_assert(same(FourierKind::DoubleComplex, CUFFT_Z2Z));
static_assert(same(FourierKind::DoubleFromReal, CUFFT_D2Z));
static_assert(same(FourierKind::DoubleToReal, CUFFT_Z2D));
static_assert(same(FourierDirection::Forward, CUFFT_FORWARD));
static_assert(same(FourierDirection::Inverse, CUFFT_INVERSE));
static_assert(same(SparseStatus::AllocationFailed, CUSPARSE_STATUS_ALLOC_FAILED));
static_assert(same(Transpose::No, CUSPARSE_OPERATION_NON_TRANSPOSE));
static_assert(same(IndexType::Int32, CUSPARSE_INDEX_32I));
static_assert(same(IndexType::Int64, CUSPARSE_INDEX_64I));
static_assert(same(IndexBase::Zero, CUSPARSE_INDEX_BASE_ZERO));
static_assert(same(DenseOrder::Rows, CUSPARSE_ORDER_ROW));
static_assert(same(VectorAlgorithm::Repeatable, CUSPARSE_SPMV_CSR_ALG2));
static_assert(same(MatrixAlgorithm::Repeatable, CUSPARSE_SPMM_CSR_ALG3));

}  // namespace
}  // namespace lazyfire::detail::cuda_backend
