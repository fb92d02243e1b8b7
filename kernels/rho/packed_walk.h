// The walk on one lane: starts from seeds, retracing, and the checks and hashes of ended walks.
#pragma once

#include <algorithm>
#include <bitset>
#include <utility>

#include "rho/packed_field.h"

namespace rhomill {

// As in host/rho/records.py.
struct Walker {
  u64 seed, length;
  Element x, y;
};

using Counts = std::array<u64, 8>;  // the uses of j = 3..10

class PackedWalk {
 public:
  // `points` holds x and y of Q, and then of each σ^i(P) that a start can use.
  PackedWalk(PackedField field, bool a, unsigned threshold, LinearMap to_normal,
             const std::vector<Element> &points)
      : field_(std::move(field)),
        to_normal_(std::move(to_normal)),
        residue_to_normal_(
            field_.columns([this](const Element &e) { return to_normal_(field_.leave(e)); })),
        one_(field_.enter({1})),
        a_(a ? one_ : Element{}),
        threshold_(threshold),
        target_(enter(points.at(0), points.at(1))) {
    tabulate_windows(points);
  }

  // Q + Σ cᵢσⁱ(P) for each walker's seed. The point at infinity comes out as x = y = 0.
  void start(Walker *walkers, std::size_t count) const {
    for (std::size_t first = 0; first < count; first += batch_size) {
      Walker *batch = walkers + first;
      std::vector<Point> sums(std::min(batch_size, count - first), target_), terms(sums.size());
      for (std::size_t w = 0; w < windows_.size(); w++) {
        for (std::size_t i = 0; i < sums.size(); i++) {
          const u64 bits = splitmix64(batch[i].seed + w / 8 * gamma);
          terms[i] = windows_[w][(bits >> 8 * (w % 8)) & (windows_[w].size() - 1)];
        }
        add_all(sums, terms);
      }
      for (std::size_t i = 0; i < sums.size(); i++) leave(sums[i], batch[i]);
    }
  }

  // Step until the walk ends, or is `limit` long. Whether it ended.
  bool follow(Walker &walker, u64 limit, Counts &counts) const {
    Point p = enter(walker.x, walker.y);
    unsigned weight = count_ones(residue_to_normal_(p.x));
    for (; !ends(weight) && walker.length < limit; walker.length++) {
      const unsigned choice = weight / 2 % 8;
      counts[choice]++;
      const Point q{field_.frobenius(p.x, 3 + choice), field_.frobenius(p.y, 3 + choice)};
      p = along(p, q, field_.multiply(p.y ^ q.y, field_.invert(p.x ^ q.x)));
      weight = count_ones(residue_to_normal_(p.x));
    }
    leave(p, walker);
    return ends(weight);
  }

  [[nodiscard]] unsigned weight(const Walker &walker) const {
    return count_ones(to_normal_(walker.x));
  }

  [[nodiscard]] bool on_curve(const Walker &walker) const {
    const auto [x, y] = enter(walker.x, walker.y);
    return field_.multiply(y, x ^ y) == (field_.multiply(field_.multiply(x, x), x ^ a_) ^ one_);
  }

  [[nodiscard]] u64 hash(const Walker &walker) const {
    const unsigned m = field_.degree();
    Element x = to_normal_(walker.x), least = x;
    for (unsigned i = 1; i < m; i++) {
      x = times_z(x);
      const u64 top = (x[m / 64] >> m % 64) & 1;
      x[m / 64] ^= top << m % 64;
      x[0] |= top;
      if (std::lexicographical_compare(x.rbegin(), x.rend(), least.rbegin(), least.rend())) {
        least = x;
      }
    }
    u64 digest = 0;
    for (unsigned limb = 0; limb * 64 < m; limb++) digest = splitmix64(digest ^ least[limb]);
    return digest;
  }

 private:
  // Residues. No point of odd order has x = 0, which therefore stands for infinity.
  struct Point {
    Element x, y;
  };

  static constexpr u64 gamma = 0x9E3779B97F4A7C15;
  static constexpr std::size_t batch_size = 256;  // starts that share each inversion

  static u64 splitmix64(u64 state) {
    u64 z = state + gamma;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }

  static unsigned count_ones(const Element &a) {
    std::size_t total = 0;
    for (const u64 limb : a) total += std::bitset<64>(limb).count();
    return static_cast<unsigned>(total);
  }

  [[nodiscard]] bool ends(unsigned weight) const {
    return weight <= threshold_ || weight == field_.degree();
  }

  [[nodiscard]] Point enter(const Element &x, const Element &y) const {
    return {field_.enter(x), field_.enter(y)};
  }

  void leave(const Point &p, Walker &walker) const {
    walker.x = field_.leave(p.x);
    walker.y = field_.leave(p.y);
  }

  // p + q, given the slope of the line through them.
  [[nodiscard]] Point along(const Point &p, const Point &q, const Element &slope) const {
    const Element x = field_.multiply(slope, slope) ^ slope ^ p.x ^ q.x ^ a_;
    return {x, field_.multiply(slope, p.x ^ x) ^ x ^ p.y};
  }

  // The sums that have no chord: with infinity, or with equal x.
  [[nodiscard]] Point add_exceptional(const Point &p, const Point &q) const {
    if (is_zero(p.x) || is_zero(q.x)) return is_zero(p.x) ? q : p;
    if (p.y != q.y) return {};
    return along(p, q, p.x ^ field_.multiply(p.y, field_.invert(p.x)));
  }

  // sums[i] += terms[i], with one inversion for all.
  void add_all(std::vector<Point> &sums, const std::vector<Point> &terms) const {
    std::vector<std::pair<std::size_t, Element>> chords;  // index, and the product before it
    Element running = one_;
    for (std::size_t i = 0; i < sums.size(); i++) {
      const Element dx = sums[i].x ^ terms[i].x;
      if (is_zero(dx) || is_zero(sums[i].x) || is_zero(terms[i].x)) {
        sums[i] = add_exceptional(sums[i], terms[i]);
      } else {
        chords.emplace_back(i, running);
        running = field_.multiply(running, dx);
      }
    }
    running = field_.invert(running);
    for (auto chord = chords.rbegin(); chord != chords.rend(); ++chord) {
      Point &p = sums[chord->first];
      const Point &q = terms[chord->first];
      const Element slope = field_.multiply(p.y ^ q.y, field_.multiply(running, chord->second));
      running = field_.multiply(running, p.x ^ q.x);
      p = along(p, q, slope);
    }
  }

  // windows_[w][c] is the sum of the terms 8w + i for which bit i of c is set.
  void tabulate_windows(const std::vector<Element> &points) {
    for (std::size_t i = 0; 2 * i + 3 < points.size(); i++) {
      if (i % 8 == 0) windows_.emplace_back(1);
      std::vector<Point> sums = windows_.back();
      add_all(sums, std::vector(sums.size(), enter(points[2 * i + 2], points[2 * i + 3])));
      windows_.back().insert(windows_.back().end(), sums.begin(), sums.end());
    }
  }

  PackedField field_;
  LinearMap to_normal_, residue_to_normal_;
  Element one_, a_;
  unsigned threshold_;
  Point target_;
  std::vector<std::vector<Point>> windows_;
};

}  // namespace rhomill
