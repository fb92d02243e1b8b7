// The ECM kernel for one instruction set and limb count. CMake builds each at install time.

#define LANES 128
#define GROUP 1
#define FAST_WORDS 0

// clang-format off
#include "primitives/cpu.h"
#include "primitives/shared.h"
#include LIMB_HEADER
#include "ecm/residue.h"
#include "ecm/lazy.h"
#include "ecm/euclid.h"
#include "ecm/curves.h"
#include "ecm/machine.h"
#include "ecm/multiply_rate.h"
// clang-format on
