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
// Offsets in a thread's memory. RUNNING is two elements, used in turns: the product of dx so far,
// and later its inverse. The circuits' stack comes next, and then the slots.
enum {
  RUNNING = 0,
  RISE = RUNNING + 2 * DEGREE,
  THRESHOLD = RISE + DEGREE,
  CHOICE = THRESHOLD + WEIGHT_BITS,
  ENDED = CHOICE + CHOICE_BITS,
  STACK
};
enum { TAKEN, ROUNDS };  // the counters that all threads share

typedef struct {
  GLOBAL word *memory;
  GLOBAL Tag *tags;
  u64 clock;
} Thread;

typedef struct {
  GLOBAL Walker *walkers;
  GLOBAL u32 *taken;
  u32 size;
} Queue;

FUNCTION Thread own_thread(GLOBAL word *memory, GLOBAL Tag *tags, GLOBAL const u64 *clocks,
                           u32 batch) {
  const Thread thread = {own_memory(memory, OWN_WORDS + (u64)batch * ELEMENTS * DEGREE),
                         tags + (u64)thread_index() * batch * LANES, clocks[thread_index()]};
  return thread;
}

FUNCTION GLOBAL word *at(Thread thread, u32 offset) { return thread.memory + AT(offset); }

FUNCTION GLOBAL word *element(Thread thread, u32 slot, u32 which) {
  return at(thread, OWN_WORDS + (slot * ELEMENTS + which) * DEGREE);
}

FUNCTION void swap(GLOBAL word **a, GLOBAL word **b) {
  GLOBAL word *first = *a;
  *a = *b;
  *b = first;
}

FUNCTION void trade_bits(GLOBAL word *sliced, u32 lane, GLOBAL u64 *packed) {
  GLOBAL u32 *part = (GLOBAL u32 *)sliced + lane / 32;
  for (u32 limb = 0; limb < LIMBS; limb++) {
    const u64 incoming = packed[limb];
    u64 outgoing = 0;
    for (u32 i = 0; i < 64 && limb * 64 + i < DEGREE; i++, part += AT(PARTS)) {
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

// Retire a slot's walks until none is at its end, and leave their choices of j in CHOICE.
FUNCTION bool settle(Thread thread, u32 slot, Queue queue) {
  for (bool settled = false; !settled;) {
    inspect(at(thread, ENDED), at(thread, CHOICE), element(thread, slot, X), at(thread, THRESHOLD),
            at(thread, STACK));
    GLOBAL const u32 *ended = (GLOBAL const u32 *)at(thread, ENDED);
    settled = true;
    for (u32 part = 0; part < PARTS; part++) {
      for (u32 lane = part * 32, rest = ended[part]; rest; lane++, rest >>= 1) {
        if ((rest & 1) && !retire(thread, slot, lane, queue)) return false;
        settled = false;
      }
    }
  }
  return true;
}

// One step of every walk, or of none if the queue has run dry.
FUNCTION bool step_all(Thread thread, u32 batch, Queue queue) {
  GLOBAL word *stack = at(thread, STACK), *choice = at(thread, CHOICE), *rise = at(thread, RISE);
  GLOBAL word *running = at(thread, RUNNING), *next = at(thread, RUNNING + DEGREE);

  for (u32 slot = 0; slot < batch; slot++) {
    if (!settle(thread, slot, queue)) return false;
    GLOBAL word *x = element(thread, slot, X), *y = element(thread, slot, Y);
    GLOBAL word *dx = element(thread, slot, DX), *numerator = element(thread, slot, NUMERATOR);
    if (slot == 0) {
      open_batch(dx, next, numerator, x, y, choice, stack);
    } else {
      join_batch(dx, element(thread, slot, DENOMINATOR), numerator, next, x, y, choice, running,
                 stack);
    }
    swap(&running, &next);
  }

  invert(next, running, stack);

  for (u32 slot = batch; slot--;) {
    swap(&running, &next);
    GLOBAL word *x = element(thread, slot, X), *y = element(thread, slot, Y), *x_new = next;
    advance(x_new, rise, x, element(thread, slot, DX), element(thread, slot, NUMERATOR), running,
            stack);
    arrive(x, y, x_new, rise, y, stack);
    if (slot > 0) multiply(next, element(thread, slot, DENOMINATOR), running, stack);
  }
  return true;
}

// Take `rounds` steps. The first min(counters[TAKEN], queued) walkers are then the ended walks.
KERNEL void walk(GLOBAL word *memory, GLOBAL Tag *tags, GLOBAL u64 *clocks, u32 threads, u32 batch,
                 GLOBAL Walker *walkers, u32 queued, GLOBAL u32 *counters, u32 rounds,
                 u32 threshold, u64 max_length) {
  if (thread_index() >= threads) return;
  Thread thread = own_thread(memory, tags, clocks, batch);
  const Queue queue = {walkers, &counters[TAKEN], queued};

  for (u32 i = 0; i < batch * LANES; i++) {
    const bool in_cycle = thread.clock - thread.tags[i].born > max_length;
    if (in_cycle && !retire(thread, i / LANES, i % LANES, queue)) return;
  }

  for (u32 i = 0; i < WEIGHT_BITS; i++) {
    *at(thread, THRESHOLD + i) = spread(0U - ((threshold >> i) & 1));
  }
  for (u32 done = 0; another_round(&counters[ROUNDS], done, rounds, threads); done++) {
    if (!step_all(thread, batch, queue)) break;
    thread.clock++;
  }
  clocks[thread_index()] = thread.clock;
}

// Trade every lane's walk for one of `walkers`, to fill the lanes or to save them.
KERNEL void trade_all(GLOBAL word *memory, GLOBAL Tag *tags, GLOBAL const u64 *clocks, u32 threads,
                      u32 batch, GLOBAL Walker *walkers) {
  if (thread_index() >= threads) return;
  const Thread thread = own_thread(memory, tags, clocks, batch);
  GLOBAL Walker *own = walkers + (u64)thread_index() * batch * LANES;
  for (u32 i = 0; i < batch * LANES; i++) trade(thread, i / LANES, i % LANES, &own[i]);
}
