// Binary fields of degree below 192 on 64-bit limbs, for any polynomial chosen at run time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace rhomill {

using u64 = std::uint64_t;
constexpr std::size_t limbs = 3;
using Element = std::array<u64, limbs>;
using Wide = std::array<u64, 2 * limbs>;

inline Element operator^(Element a, const Element &b) {
  for (std::size_t i = 0; i < limbs; i++) a[i] ^= b[i];
  return a;
}

inline bool is_zero(const Element &a) { return (a[0] | a[1] | a[2]) == 0; }
inline bool test_bit(const Element &a, unsigned i) { return ((a[i / 64] >> i % 64) & 1) != 0; }
inline void flip_bit(Element &a, unsigned i) { a[i / 64] ^= u64{1} << i % 64; }
inline Element times_z(const Element &a) {
  return {a[0] << 1, a[1] << 1 | a[0] >> 63, a[2] << 1 | a[1] >> 63};
}

// The comb method: b times each four bits of a, from a table.
inline Wide product_plain(const Element &a, const Element &b) {
  std::array<std::array<u64, limbs + 1>, 16> multiples{};
  multiples[1] = {b[0], b[1], b[2], 0};
  for (std::size_t k = 2; k < 16; k++) {
    for (std::size_t i = 0; i <= limbs; i++) {
      const u64 carry = i > 0 ? multiples[k / 2][i - 1] >> 63 : 0;
      multiples[k][i] = (multiples[k / 2][i] << 1 | carry) ^ multiples[k % 2][i];
    }
  }
  Wide total{};
  for (int shift = 60; shift >= 0; shift -= 4) {
    for (std::size_t i = 2 * limbs - 1; i > 0; i--) total[i] = total[i] << 4 | total[i - 1] >> 60;
    total[0] <<= 4;
    for (std::size_t i = 0; i < limbs; i++) {
      const auto &multiple = multiples[(a[i] >> shift) & 15];
      for (std::size_t j = 0; j <= limbs; j++) total[i + j] ^= multiple[j];
    }
  }
  return total;
}

#ifdef __x86_64__
__attribute__((target("pclmul"))) inline Wide product_pclmul(const Element &a, const Element &b) {
  Wide total{};
  __m128i column = _mm_setzero_si128();
  for (std::size_t k = 0; k < 2 * limbs; k++) {
    for (std::size_t i = 0; i < limbs; i++) {
      if (k - i >= limbs) continue;
      column ^= _mm_clmulepi64_si128(_mm_cvtsi64_si128(static_cast<long long>(a[i])),
                                     _mm_cvtsi64_si128(static_cast<long long>(b[k - i])), 0);
    }
    total[k] = static_cast<u64>(_mm_cvtsi128_si64(column));
    column = _mm_srli_si128(column, 8);
  }
  return total;
}
#endif

// A GF(2)-linear map, as one table for each four input bits.
class LinearMap {
 public:
  LinearMap() = default;
  explicit LinearMap(const std::vector<Element> &columns) : tables_((columns.size() + 3) / 4) {
    for (std::size_t i = 0; i < columns.size(); i++) {
      auto &table = tables_[i / 4];
      const std::size_t bit = std::size_t{1} << i % 4;
      for (std::size_t k = 0; k < bit; k++) table[bit + k] = table[k] ^ columns[i];
    }
  }

  Element operator()(const Element &a) const {
    Element image{};
    for (std::size_t i = 0; i < tables_.size(); i++) {
      image = image ^ tables_[i][(a[i / 16] >> 4 * (i % 16)) & 15];
    }
    return image;
  }

 private:
  std::vector<std::array<Element, 16>> tables_;
};

// Arithmetic on Montgomery residues a·z^192 mod f, which costs the same for every f.
class PackedField {
 public:
  PackedField(const Element &modulus, unsigned degree, [[maybe_unused]] bool use_pclmul)
      : modulus_(modulus), degree_(degree) {
#ifdef __x86_64__
    if (use_pclmul && __builtin_cpu_supports("pclmul")) product_ = product_pclmul;
#endif
    // Newton: where g·f = 1 modulo z^k, g²·f·f = 1 modulo z^2k.
    for (int i = 0; i < 8; i++) {
      modulus_inverse_ = low(product_(low(product_(modulus_inverse_, modulus_inverse_)), modulus));
    }
    for (std::size_t i = 0; i < limbs * 128; i++) {
      radix_squared_ = times_z(radix_squared_);
      if (test_bit(radix_squared_, degree)) radix_squared_ = radix_squared_ ^ modulus;
    }
    tabulate_frobenius();
  }

  [[nodiscard]] unsigned degree() const { return degree_; }
  [[nodiscard]] Element enter(const Element &a) const { return multiply(a, radix_squared_); }
  [[nodiscard]] Element leave(const Element &a) const { return multiply(a, Element{1}); }

  [[nodiscard]] Element multiply(const Element &a, const Element &b) const {
    const Wide product = product_(a, b);
    return high(product) ^ high(product_(low(product_(low(product), modulus_inverse_)), modulus_));
  }

  // For powers up to max_power, and those that `invert` uses.
  [[nodiscard]] Element frobenius(const Element &a, unsigned power) const {
    return frobenius_.at(power)(a);
  }

  // Itoh and Tsujii: build a^(2^k - 1) along the binary digits of m - 1, and square it.
  [[nodiscard]] Element invert(const Element &a) const {
    const unsigned goal = degree_ - 1;
    Element power = a;
    for (int digit = 31 - __builtin_clz(goal); digit > 0; digit--) {
      power = multiply(frobenius(power, goal >> digit), power);
      if (((goal >> (digit - 1)) & 1) != 0) power = multiply(frobenius(power, 1), a);
    }
    return frobenius(power, 1);
  }

  // The images of 1, z, z², … under a linear function.
  template <typename Function>
  [[nodiscard]] std::vector<Element> columns(Function function) const {
    std::vector<Element> images(degree_);
    for (unsigned i = 0; i < degree_; i++) {
      flip_bit(images[i], i);
      images[i] = function(images[i]);
    }
    return images;
  }

 private:
  static constexpr unsigned max_power = 10;

  static Element low(const Wide &a) { return {a[0], a[1], a[2]}; }
  static Element high(const Wide &a) { return {a[3], a[4], a[5]}; }

  void tabulate_frobenius() {
    for (unsigned k = 1; k <= max_power; k++) frobenius_[k];
    for (unsigned k = (degree_ - 1) / 2; k > 0; k /= 2) frobenius_[k];
    auto images = columns([](const Element &a) { return a; });
    unsigned reached = 0;
    for (auto &[power, map] : frobenius_) {
      for (; reached < power; reached++) {
        for (auto &image : images) image = multiply(image, image);
      }
      map = LinearMap(images);
    }
  }

  Wide (*product_)(const Element &, const Element &) = product_plain;
  Element modulus_;
  Element modulus_inverse_{1};
  Element radix_squared_{1};
  unsigned degree_;
  std::map<unsigned, LinearMap> frobenius_;
};

}  // namespace rhomill
