// The code that does not depend on the job, built at install time. native.pyi describes it.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>

#include "ecm/quotient.h"
#include "rho/packed_walk.h"

namespace nb = nanobind;
using namespace rhomill;

namespace {

using Walkers = nb::ndarray<u64, nb::shape<-1, sizeof(Walker) / sizeof(u64)>, nb::c_contig>;
using Words = nb::ndarray<u64, nb::ndim<1>, nb::c_contig>;
using Rows = nb::ndarray<std::uint64_t, nb::ndim<2>, nb::c_contig>;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

Walker *records(const Walkers &walkers) { return reinterpret_cast<Walker *>(walkers.data()); }

// A method of one walker, as a function that fills an array from many.
template <auto method>
void for_each_walker(const PackedWalk &walk, const Walkers &walkers, const Words &out) {
  if (out.size() != walkers.shape(0)) throw nb::value_error("one word is needed for each walker");
  for (std::size_t i = 0; i < out.size(); i++) out(i) = (walk.*method)(records(walkers)[i]);
}

bool follow(const PackedWalk &walk, const Walkers &walkers, u64 limit, const Words &counts) {
  if (walkers.shape(0) != 1 || counts.size() != Counts{}.size()) {
    throw nb::value_error("one walker and eight counts are needed");
  }
  return walk.follow(*records(walkers), limit, *reinterpret_cast<Counts *>(counts.data()));
}

void change_basis(const LinearMap &map, const Walkers &walkers) {
  for (std::size_t i = 0; i < walkers.shape(0); i++) {
    Walker &walker = records(walkers)[i];
    walker.x = map(walker.x);
    walker.y = map(walker.y);
  }
}

std::vector<std::string> cpu_features() {
  std::vector<std::string> features;
#ifdef __x86_64__
#define NOTE(name) \
  if (__builtin_cpu_supports(name)) features.emplace_back(name)
  NOTE("avx2");
  NOTE("avx512bitalg");
  NOTE("avx512bw");
  NOTE("avx512f");
  NOTE("avx512ifma");
  NOTE("avx512vbmi2");
  NOTE("gfni");
  NOTE("pclmul");
  NOTE("vpclmulqdq");
#endif
  return features;
}

void divide_rows(const Rows &numbers, const Rows &divisors) {
  const std::size_t words = numbers.shape(1);
  if (divisors.shape(0) != numbers.shape(0) || divisors.shape(1) != words) {
    throw nb::value_error("one divisor of the same width is needed for each number");
  }
  for (std::size_t at = 0; at < numbers.size(); at += words) {
    divide_exactly(numbers.data() + at, divisors.data() + at, words);
  }
}

}  // namespace

NB_MODULE(native, module) {
  const auto in_place = nb::arg().noconvert();
  module.def("cpu_features", cpu_features);
  module.def("divide_exactly", divide_rows, in_place, in_place);
  nb::class_<LinearMap>(module, "LinearMap")
      .def(nb::init<const std::vector<Element> &>())
      .def("apply", change_basis, in_place, Unlocked());
  nb::class_<PackedField>(module, "PackedField").def(nb::init<const Element &, unsigned, bool>());
  nb::class_<PackedWalk>(module, "PackedWalk")
      .def(nb::init<PackedField, bool, unsigned, LinearMap, const std::vector<Element> &>())
      .def(
          "start",
          [](const PackedWalk &walk, const Walkers &walkers) {
            walk.start(records(walkers), walkers.shape(0));
          },
          in_place, Unlocked())
      .def("follow", follow, in_place, nb::arg(), in_place, Unlocked())
      .def("weights", for_each_walker<&PackedWalk::weight>, in_place, in_place, Unlocked())
      .def("on_curve", for_each_walker<&PackedWalk::on_curve>, in_place, in_place, Unlocked())
      .def("hashes", for_each_walker<&PackedWalk::hash>, in_place, in_place, Unlocked());
}
