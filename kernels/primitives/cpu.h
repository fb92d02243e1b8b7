// Primitives for the CPU. A word is one vector register, and a thread is a system thread.

#include <stdint.h>

typedef uint32_t u32;
typedef uint64_t u64;
typedef u32 word __attribute__((vector_size(LANES / 8)));

#define KERNEL extern "C"
#define FUNCTION static inline
#define INLINED static inline __attribute__((always_inline))
#define CALLED static __attribute__((noinline))
#define GLOBAL
#define READ_ONLY alignas(64) static const
#define UNROLL _Pragma("GCC unroll 256")
#define ROLLED _Pragma("GCC unroll 1")

#ifdef __clang__
#define CIRCUIT static __attribute__((noinline))
#else
// The generator has done these passes' work. Without them gcc is quicker, and its code 3% faster.
#define CIRCUIT                                                                           \
  static __attribute__((noinline, optimize("O1", "no-tree-fre", "no-tree-dominator-opts", \
                                           "no-tree-ter", "no-tree-reassoc")))
#endif

#ifdef __AVX512F__
#include <immintrin.h>
#define LOGIC3(a, b, c, table) \
  ((word)_mm512_ternarylogic_epi32((__m512i)(a), (__m512i)(b), (__m512i)(c), table))
#endif

// Left alone, gcc reads a word again for each gate. Stopping that gains cubes 10%, and rho nothing.
#if KEEP_LOADS && ((LANES == 512 && defined __AVX512F__) || (LANES == 256 && defined __AVX2__) || \
                   (LANES == 128 && defined __SSE2__))
#define KEPT(loaded)          \
  ({                          \
    word kept = (loaded);     \
    __asm__("" : "+v"(kept)); \
    kept;                     \
  })
#endif

#define spread(part) (word{} + (u32)(part))
#define count_ones(bits) ((u32)__builtin_popcountll(bits))
#define add_into(shared, value) __atomic_fetch_add(shared, value, __ATOMIC_RELAXED)
#define xor_into(shared, value) __atomic_fetch_xor(shared, value, __ATOMIC_RELAXED)

// Cores differ and get interrupted, so threads draw their rounds from a pool and end together.
#define another_round(pool, done, each, threads) (count_up(pool) < (each) * (threads))

#if FAST_WORDS  // only to run a GPU's text
static thread_local word fast_words[FAST_WORDS * GROUP];
#define fast_memory() fast_words
#endif

static thread_local u32 this_thread;
#define thread_index() this_thread

// The launcher calls this on each of its threads, before the kernel.
KERNEL void set_thread_index(u32 index) { this_thread = index; }
