// Runs a chip cycle by cycle. Bytes from standard input go to its rx pin a bit at a time, and what
// it puts on its tx pin goes to standard output. It sleeps while the chip has nothing to do.

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <string>

#include "Vchip.h"

namespace {

constexpr int kCyclesABit = 4;  // `tick` is held high
constexpr int kCharacterBits = 10;
constexpr int kBitsBetweenPolls = 256;
constexpr int kQuietBits = 2048;  // longer than the shell takes to write a whole frame to a core

class Wires {
 public:
  // False once the host has gone.
  bool exchange(bool may_sleep) {
    if (!heard_.empty() && write(STDOUT_FILENO, heard_.data(), heard_.size()) < 0) return false;
    heard_.clear();
    pollfd input{STDIN_FILENO, POLLIN, 0};
    if (next_ < count_ || poll(&input, 1, may_sleep ? -1 : 0) <= 0) return true;
    next_ = 0;
    count_ = read(STDIN_FILENO, waiting_.data(), waiting_.size());
    return count_ > 0;
  }

  // The level of rx for the next bit.
  bool drive() {
    if (sending_ == 0 && next_ < count_) sending_ = waiting_[next_++] << 1 | 1 << 9;
    if (sending_ == 0) return true;
    const bool level = (sending_ & 1) != 0;
    sending_ >>= 1;
    return level;
  }

  void sample(bool tx) {
    if (received_bits_ == 0 && tx) return;
    received_ |= static_cast<int>(tx) << received_bits_;
    if (++received_bits_ < kCharacterBits) return;
    if (tx) heard_.push_back(static_cast<char>(received_ >> 1));
    received_ = received_bits_ = 0;
  }

 private:
  std::array<uint8_t, 4096> waiting_{};
  ssize_t next_ = 0, count_ = 0;
  std::string heard_;
  int sending_ = 0, received_ = 0, received_bits_ = 0;
};

}  // namespace

int main() {
  Vchip chip;
  Wires wires;
  chip.tick = 1;
  for (int64_t quiet = 0; wires.exchange(quiet > kQuietBits);) {
    for (int bit = 0; bit < kBitsBetweenPolls; bit++) {
      chip.rx = static_cast<uint8_t>(wires.drive());
      for (int edge = 0; edge < 2 * kCyclesABit; edge++) {
        chip.clk = edge % 2;
        chip.eval();
      }
      wires.sample(chip.tx != 0);
      quiet = chip.rx != 0 && chip.tx != 0 && chip.busy == 0 ? quiet + 1 : 0;
    }
  }
}
