// Exact division on the host, from the lowest word up, after Jebelean (1993).

#pragma once

#include <cstddef>
#include <cstdint>

namespace rhomill {

// n becomes n/d, where the odd d divides it.
inline void divide_exactly(std::uint64_t *n, const std::uint64_t *d, std::size_t words) {
  std::uint64_t inverse = d[0];
  for (int round = 0; round < 5; round++) inverse *= 2 - inverse * d[0];
  for (std::size_t i = 0; i < words; i++) {
    const std::uint64_t digit = n[i] * inverse;
    unsigned __int128 owed = 0;
    for (std::size_t j = i; j < words; j++) {
      owed += static_cast<unsigned __int128>(digit) * d[j - i];
      const auto low = static_cast<std::uint64_t>(owed);
      owed = (owed >> 64) + (n[j] < low);
      n[j] -= low;
    }
    n[i] = digit;
  }
}

}  // namespace rhomill
