// Primitives that are written once, over those of the target.

#ifndef LOGIC3
// The plain form. Bit 4a + 2b + c of the table is the result.
#define LOGIC_ROW(table, row) spread(0U - (((table) >> (row)) & 1U))
#define LOGIC_PICK(bit, zero, one) (((bit) & (one)) | (~(bit) & (zero)))
#define LOGIC1(c, table) LOGIC_PICK(c, LOGIC_ROW(table, 0), LOGIC_ROW(table, 1))
#define LOGIC2(b, c, table) LOGIC_PICK(b, LOGIC1(c, table), LOGIC1(c, (table) >> 2))
#define LOGIC3(a, b, c, table) LOGIC_PICK(a, LOGIC2(b, c, table), LOGIC2(b, c, (table) >> 4))
#endif

#ifndef KEPT
#define KEPT(loaded) (loaded)
#endif

#define count_up(counter) add_into(counter, 1U)

#define PARTS (LANES / 32)  // a lane is addressed through the 32 bits of the word that hold it

// Every array is interleaved among GROUP threads: its word i is at AT(i).
#define AT(i) ((u64)(i) * GROUP)

// This thread's share of a buffer.
#define OWN(all, each) ((all) + AT(thread_index() / GROUP * (u64)(each)) + thread_index() % GROUP)
