// Primitives for CUDA. NVRTC has no stdint.h.

typedef unsigned int u32;
typedef unsigned long long u64;
typedef u32 word;

#define KERNEL extern "C" __global__
#define FUNCTION static __device__ __forceinline__
#define CIRCUIT static __device__ __noinline__
#define INLINED FUNCTION
#define CALLED CIRCUIT
#define GLOBAL
#define READ_ONLY static __device__ const
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

template <u32 table>
FUNCTION word lop3(word a, word b, word c) {
  word result;
  asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(a), "r"(b), "r"(c), "n"(table));
  return result;
}
#define LOGIC3(a, b, c, table) lop3<table>(a, b, c)

#define spread(part) ((word)(part))
#define count_ones(bits) ((u32)__popcll(bits))
#define add_into(shared, value) atomicAdd(shared, value)
#define xor_into(shared, value) atomicXor(shared, value)
#define another_round(pool, done, each, threads) ((done) < (each))
#define thread_index() (blockIdx.x * blockDim.x + threadIdx.x)

// A block that uses it is one GROUP of threads.
extern __shared__ word fast_words[];
#define fast_memory() (fast_words + threadIdx.x)
