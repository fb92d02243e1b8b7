// Primitives that are written once, over those of the target.

#ifndef LOGIC3
// The plain form. Bit 4a + 2b + c of the table is the result.
#define LOGIC_ROW(table, row) spread(0U - (((table) >> (row)) & 1U))
#define LOGIC_PICK(bit, zero, one) (((bit) & (one)) | (~(bit) & (zero)))
#define LOGIC1(c, table) LOGIC_PICK(c, LOGIC_ROW(table, 0), LOGIC_ROW(table, 1))
#define LOGIC2(b, c, table) LOGIC_PICK(b, LOGIC1(c, table), LOGIC1(c, (table) >> 2))
#define LOGIC3(a, b, c, table) LOGIC_PICK(a, LOGIC2(b, c, table), LOGIC2(b, c, (table) >> 4))
#endif

// A lane is addressed through the 32-bit part of the word that holds it.
#define PARTS (LANES / 32)
typedef union {
  word whole;
  u32 parts[PARTS];
} Parts;

// Word i of a thread's memory is at [i * GROUP] from here.
FUNCTION GLOBAL word *own_memory(GLOBAL word *all, u64 words_each) {
  const u32 thread = thread_index();
  return all + (u64)(thread / GROUP) * GROUP * words_each + thread % GROUP;
}

// Circuits take plain arrays. Memory that is not interleaved is one already, and other memory
// goes through `copy`: read it with `fetch`; write to `place`, and then `keep` what was written.
#if GROUP == 1
#define fetch(copy, home, size) (home)
#define place(copy, home) (home)
#define keep(home, copy, size)
#else
FUNCTION const word *fetch(word *copy, GLOBAL const word *home, u32 size) {
  for (u32 i = 0; i < size; i++) copy[i] = home[i * GROUP];
  return copy;
}
#define place(copy, home) (copy)
FUNCTION void keep(GLOBAL word *home, const word *copy, u32 size) {
  for (u32 i = 0; i < size; i++) home[i * GROUP] = copy[i];
}
#endif
