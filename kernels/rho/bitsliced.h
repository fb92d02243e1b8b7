// The bitsliced walk. It follows the primitives, and the circuits of step.py.
//
// A thread owns `batch` slots of LANES walks each, which share one inversion a step. Every lane
// always holds a walk: one that ends trades places with a waiting walk in the queue.

// A walk outside the lanes, with x and y in the stored basis.
typedef struct {
  u64 seed, length, x[LIMBS], y[LIMBS];
} Walker;

// A walk's length is its thread's clock less `born`.
typedef struct {
  u64 seed, born;
} Tag;

// The field elements of a slot. Only X and Y outlast a step.
enum { X, Y, DX, DENOMINATOR, NUMERATOR };
enum { TAKEN, ROUNDS };  // the counters that all threads share

typedef struct {
  GLOBAL word *slots;
  GLOBAL Tag *tags;
  u64 clock;
} Thread;

typedef struct {
  GLOBAL Walker *walkers;
  GLOBAL u32 *taken;
  u32 size;
} Queue;

FUNCTION Thread own_thread(GLOBAL word *slots, GLOBAL Tag *tags, GLOBAL const u64 *clocks,
                           u32 batch) {
  const Thread thread = {own_memory(slots, (u64)batch * ELEMENTS * DEGREE),
                         tags + (u64)thread_index() * batch * LANES, clocks[thread_index()]};
  return thread;
}

FUNCTION GLOBAL word *element(Thread thread, u32 slot, u32 which) {
  return thread.slots + (u64)(slot * ELEMENTS + which) * DEGREE * GROUP;
}

FUNCTION void trade_bits(GLOBAL word *sliced, u32 lane, GLOBAL u64 *packed) {
  GLOBAL u32 *part = (GLOBAL u32 *)sliced + lane / 32;
  for (u32 limb = 0; limb < LIMBS; limb++) {
    const u64 incoming = packed[limb];
    u64 outgoing = 0;
    for (u32 i = 0; i < 64 && limb * 64 + i < DEGREE; i++, part += (u64)GROUP * PARTS) {
      const u32 bit = (*part >> lane % 32) & 1;
      outgoing |= (u64)bit << i;
      *part ^= (bit ^ (u32)((incoming >> i) & 1)) << lane % 32;
    }
    packed[limb] = outgoing;
  }
}

FUNCTION void trade(Thread thread, u32 slot, u32 lane, GLOBAL Walker *walker) {
  GLOBAL Tag *tag = &thread.tags[slot * LANES + lane];
  const Tag outgoing = *tag;
  tag->seed = walker->seed;
  tag->born = thread.clock - walker->length;
  walker->seed = outgoing.seed;
  walker->length = thread.clock - outgoing.born;
  trade_bits(element(thread, slot, X), lane, walker->x);
  trade_bits(element(thread, slot, Y), lane, walker->y);
}

// False if the queue has run dry. The lane then keeps its walk for the next launch.
FUNCTION bool retire(Thread thread, u32 slot, u32 lane, Queue queue) {
  const u32 index = count_up(queue.taken);
  if (index < queue.size) trade(thread, slot, lane, &queue.walkers[index]);
  return index < queue.size;
}

// Retire a slot's walks until none is at its end, and give their choices of j and their x.
// Null if the queue has run dry.
FUNCTION const word *settle(Thread thread, u32 slot, Queue queue, const word *threshold,
                            word *choice, word *copy) {
  for (;;) {
    const word *x = fetch(copy, element(thread, slot, X), DEGREE);
    Parts ended;
    inspect(&ended.whole, choice, x, threshold);
    bool settled = true;
    for (u32 part = 0; part < PARTS; part++) {
      for (u32 lane = part * 32, rest = ended.parts[part]; rest; lane++, rest >>= 1) {
        if ((rest & 1) && !retire(thread, slot, lane, queue)) return 0;
        settled = false;
      }
    }
    if (settled) return x;
  }
}

// One step of every walk, or of none if the queue has run dry.
FUNCTION bool step(Thread thread, u32 batch, Queue queue, const word *threshold) {
  word copies[ELEMENTS][DEGREE], choice[CHOICE_BITS];
  word running[2][DEGREE];  // in turns: the product of dx so far, and later its inverse

  for (u32 slot = 0; slot < batch; slot++) {
    const word *x = settle(thread, slot, queue, threshold, choice, copies[X]);
    if (!x) return false;
    const word *y = fetch(copies[Y], element(thread, slot, Y), DEGREE);
    word *dx = place(copies[DX], element(thread, slot, DX));
    word *denominator = place(copies[DENOMINATOR], element(thread, slot, DENOMINATOR));
    word *numerator = place(copies[NUMERATOR], element(thread, slot, NUMERATOR));
    if (slot == 0) {
      open_batch(dx, running[0], numerator, x, y, choice);
    } else {
      join_batch(dx, denominator, numerator, running[slot % 2], x, y, choice,
                 running[(slot - 1) % 2]);
      keep(element(thread, slot, DENOMINATOR), denominator, DEGREE);
    }
    keep(element(thread, slot, DX), dx, DEGREE);
    keep(element(thread, slot, NUMERATOR), numerator, DEGREE);
  }

  word *inverse = running[batch % 2], *spare = running[(batch - 1) % 2];
  invert(inverse, spare);

  for (u32 slot = batch; slot--;) {
    GLOBAL word *x = element(thread, slot, X), *y = element(thread, slot, Y);
    word *x_new = spare, *rise = copies[Y];
    advance(x_new, rise, fetch(copies[X], x, DEGREE),
            fetch(copies[DX], element(thread, slot, DX), DEGREE),
            fetch(copies[NUMERATOR], element(thread, slot, NUMERATOR), DEGREE), inverse);
    for (u64 i = 0; i < DEGREE; i++) {
      x[i * GROUP] = x_new[i];
      y[i * GROUP] ^= x_new[i] ^ rise[i];
    }
    if (slot == 0) break;
    word *earlier = spare;
    multiply(earlier, fetch(copies[DENOMINATOR], element(thread, slot, DENOMINATOR), DEGREE),
             inverse);
    spare = inverse;
    inverse = earlier;
  }
  return true;
}

// Take `rounds` steps. The first min(counters[TAKEN], queued) walkers are then the ended walks.
KERNEL void walk(GLOBAL word *slots, GLOBAL Tag *tags, GLOBAL u64 *clocks, u32 threads, u32 batch,
                 GLOBAL Walker *walkers, u32 queued, GLOBAL u32 *counters, u32 rounds,
                 u32 threshold, u64 max_length) {
  if (thread_index() >= threads) return;
  Thread thread = own_thread(slots, tags, clocks, batch);
  const Queue queue = {walkers, &counters[TAKEN], queued};

  for (u32 i = 0; i < batch * LANES; i++) {
    const bool in_cycle = thread.clock - thread.tags[i].born > max_length;
    if (in_cycle && !retire(thread, i / LANES, i % LANES, queue)) return;
  }

  word limit[WEIGHT_BITS];
  for (u32 i = 0; i < WEIGHT_BITS; i++) limit[i] = spread(0U - ((threshold >> i) & 1));
  for (u32 done = 0; another_round(&counters[ROUNDS], done, rounds, threads); done++) {
    if (!step(thread, batch, queue, limit)) break;
    thread.clock++;
  }
  clocks[thread_index()] = thread.clock;
}

// Trade every lane's walk for one of `walkers`, to fill the lanes or to save them.
KERNEL void trade_all(GLOBAL word *slots, GLOBAL Tag *tags, GLOBAL const u64 *clocks, u32 threads,
                      u32 batch, GLOBAL Walker *walkers) {
  if (thread_index() >= threads) return;
  const Thread thread = own_thread(slots, tags, clocks, batch);
  GLOBAL Walker *own = walkers + (u64)thread_index() * batch * LANES;
  for (u32 i = 0; i < batch * LANES; i++) trade(thread, i / LANES, i % LANES, &own[i]);
}
