// Primitives for OpenCL 1.2.

typedef uint u32;
typedef ulong u64;
typedef u32 word;

#define KERNEL __kernel
#define FUNCTION static inline
#define CIRCUIT static __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
#define CALLED CIRCUIT
#define GLOBAL __global
#define READ_ONLY __constant
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

#define spread(part) ((word)(part))
#define count_ones(bits) ((u32)popcount(bits))
#define add_into(shared, value) atomic_add(shared, value)
#define xor_into(shared, value) atomic_xor(shared, value)
#define another_round(pool, done, each, threads) ((done) < (each))
#define thread_index() ((u32)get_global_id(0))
