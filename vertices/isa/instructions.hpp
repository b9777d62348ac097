// The one table from an instruction's name to what it does. `table.py` has the forms of its operands.
#pragma once

#include <map>
#include <string>

#include <isa/control.hpp>
#include <isa/floats.hpp>
#include <isa/integers.hpp>

namespace isa {

using Table = std::map<std::string, Semantics>;

// clang-format off: the rest is a table
inline Table mainPipe() {
  using namespace integers;
  using namespace transfers;
  using namespace control;
  return {
      {"add", inMain<add>}, {"sub", inMain<sub>}, {"mul", inMain<mul>}, {"abs", inMain<integers::abs>},
      {"max", inMain<max>}, {"min", inMain<min>}, {"movz", movz},
      {"cmpeq", inMain<cmpeq>}, {"cmpne", inMain<cmpne>}, {"cmpslt", inMain<cmpslt>}, {"cmpult", inMain<cmpult>},
      {"and", inMain<both>}, {"andc", inMain<without>}, {"or", inMain<either>},
      {"xor", inMain<differing>}, {"xnor", inMain<xnor>}, {"setzi", inMain<same>}, {"atom", inMain<same>},
      {"shl", inMain<shl>}, {"shr", inMain<shr>}, {"shrs", inMain<shrs>},
      {"clz", inMain<clz>}, {"cms", inMain<cms>}, {"popc", inMain<popc>}, {"bitrev8", inMain<bitrev8>},
      {"roll16", inMain<roll>}, {"roll8l", inMain<roll8l>}, {"roll8r", inMain<roll8r>},
      {"sort4x16lo", inMain<evens>}, {"sort4x16hi", inMain<odds>},
      {"sort8x8lo", inMain<sort8x8lo>}, {"sort8x8hi", inMain<sort8x8hi>}, {"sort8", inMain<sort8>},
      {"shuf8x8lo", inMain<shuf8x8lo>}, {"shuf8x8hi", inMain<shuf8x8hi>}, {"swap8", inMain<swap8>},

      {"ldz8", ld<uint8_t>}, {"ldz8step", ld<uint8_t, true>}, {"lds8", ld<int8_t>}, {"lds8step", ld<int8_t, true>},
      {"ldz16", ld<uint16_t>}, {"ldz16step", ld<uint16_t, true>}, {"lds16", ld<int16_t>}, {"lds16step", ld<int16_t, true>},
      {"ldb16", ld<Broadcast16>}, {"ldb16step", ld<Broadcast16, true>},
      {"ld32", ld<Word>}, {"ld32step", ld<Word, true>}, {"st32", st<Word>}, {"st32step", st<Word, true>},
      {"ld64", ld<Pair>}, {"ld64step", ld<Pair, true>}, {"st64", st<Pair>}, {"st64step", st<Pair, true>},
      {"ld128", ld<Quad>}, {"ld128step", ld<Quad, true>}, {"stm32", stm32}, {"stm32step", stm32step},
      {"tapack", tapack}, {"st64pace", st64pace}, {"ldst64pace", ldst64pace}, {"ld2xst64pace", ld2xst64pace},
      {"ld2x64pace", ldTwoPace<Pair>}, {"ld64a32pace", ldTwoPace<Word>}, {"ld64b16pace", ldTwoPace<Broadcast16>},
      {"ldd16a32", ldd16<Word>}, {"ldd16a64", ldd16<Pair>}, {"ldd16b16", ldd16<Broadcast16>},
      {"ldd16v2a32", ldd16<Word, Word>}, {"ld64a32", ld64a32}, {"ldb16b16", ldb16b16},
      {"ldb8", ld<Broadcast8>}, {"ldb8step", ld<Broadcast8, true>},
      {"ld64putcs", matrix::ldputcs<1>}, {"ld128putcs", matrix::ldputcs<2>}, {"putcs", matrix::putcs},

      {"br", br}, {"bri", br}, {"call", call}, {"rpt", rpt}, {"brnzdec", brnzdec}, {"trap", trap},
      {"brz", branchIf<isZero>}, {"brnz", branchIf<isNotZero>},
      {"brneg", branchIf<isNegative>}, {"brpos", branchIf<isPositive>},
      {"exitz", exitIf<isZero>}, {"exitnz", exitIf<isNotZero>},
      {"exitneg", exitIf<isNegative>}, {"exitpos", exitIf<isPositive>},
      {"run", run}, {"runall", runall}, {"sync", control::sync}, {"get", control::get}, {"put", control::put},
      {"external", external}, {"compute", computeInCpp},
  };
}

// What `f16v2`, `f16v4`, `f32` and `f32v2` all have.
template <class T, int N> void addVectorInstructions(Table &table, const std::string &prefix) {
  using namespace floats;
  const Table own = {
      {"add", arithmetic<T, N, add>}, {"sub", arithmetic<T, N, sub>}, {"mul", arithmetic<T, N, mul>},
      {"absadd", arithmetic<T, N, absadd>}, {"absmax", choice<T, N, absmax>},
      {"max", choice<T, N, max>}, {"min", choice<T, N, min>}, {"clamp", clamp<T, N>},
      {"cmpeq", compare<T, N, std::equal_to<>>}, {"cmpne", compare<T, N, std::not_equal_to<>>},
      {"cmplt", compare<T, N, std::less<>>}, {"cmple", compare<T, N, std::less_equal<>>},
      {"cmpgt", compare<T, N, std::greater<>>}, {"cmpge", compare<T, N, std::greater_equal<>>},
      {"class", classify<T, N>}, {"sufromui", sufromui<T, N>},
  };
  for (const auto &[name, semantics] : own)
    table[prefix + name] = semantics;
}

template <class T, int N> void addFunctions(Table &table, const std::string &prefix) {
  using floats::function;
  const Table own = {
      {"exp", function<T, N, floats::exp>}, {"exp2", function<T, N, floats::exp2>},
      {"ln", function<T, N, floats::ln>}, {"log2", function<T, N, floats::log2>},
      {"sigm", function<T, N, floats::sigm>}, {"tanh", function<T, N, floats::tanh>},
  };
  for (const auto &[name, semantics] : own)
    table[prefix + name] = semantics;
}

template <class In, class Partial, class Out, int Sets> void addMatrixUnit(Table &table, const std::string &prefix) {
  table[prefix + "amp"] = matrix::Unit<In, Partial, Out, Sets>::amp;
  table[prefix + "slic"] = matrix::Unit<In, Partial, Out, Sets>::slic;
}

inline Table auxPipe() {
  using namespace integers;
  using namespace accumulating;
  using floats::convert, floats::function;
  Table table = {
      {"and", inAux<both>}, {"andc", inAux<without>}, {"or", inAux<either>}, {"not", inAux<inverted>},
      {"and64", onPairs<both>}, {"andc64", onPairs<without>}, {"or64", onPairs<either>}, {"not64", onPairs<inverted>},
      {"roll16", inAux<roll>}, {"sort4x16lo", inAux<evens>}, {"sort4x16hi", inAux<odds>},
      {"roll32", onPairs<roll>}, {"sort4x32lo", onPairs<evens>}, {"sort4x32hi", onPairs<odds>},
      {"roll8l", inAux<roll8l>}, {"roll8r", inAux<roll8r>}, {"sort8", inAux<sort8>}, {"swap8", inAux<swap8>},
      {"sort8x8lo", inAux<sort8x8lo>}, {"sort8x8hi", inAux<sort8x8hi>},
      {"shuf8x8lo", inAux<shuf8x8lo>}, {"shuf8x8hi", inAux<shuf8x8hi>},
      {"setzi", inAux<same>}, {"uget", control::uget}, {"uput", control::uput},

      {"f32div", floats::arithmetic<Single, 1, floats::div>}, {"f32sqrt", function<Single, 1, floats::sqrt>},
      {"f32oorx", function<Single, 1, floats::oorx>}, {"f32oox", function<Single, 1, floats::oox>},
      {"f16v2maxc", floats::maxc<2>}, {"f16v4maxc", floats::maxc<4>},
      {"f16v2sum", floats::sum<2>}, {"f16v4sum", floats::sum<4>},
      {"f16tof32", convert<Half, Single, 1>}, {"f16v2tof32", convert<Half, Single, 2>},
      {"f32tof16", floats::f32tof16}, {"f32v2tof16", convert<Single, Half, 2>}, {"f32v4tof16", floats::f32v4tof16},
      {"f32fromi32", floats::fromInteger<int32_t>}, {"f32fromui32", floats::fromInteger<Word>},
      {"f32toi32", floats::toInteger<int32_t>}, {"f32toui32", floats::toInteger<Word>}, {"f32int", floats::f32int},
      {"urand32", floats::urand}, {"urand64", floats::urand},
      {"f16v2grand", floats::grand<Half>}, {"f32v2grand", floats::grand<Single>},
      {"f16v4rmask", floats::rmask<Half, 4>}, {"f32v2rmask", floats::rmask<Single, 2>},

      {"f16v4acc", acc<Half, 4, itself>}, {"f16v4absacc", acc<Half, 4, magnitude>},
      {"f16v8acc", acc<Half, 8, itself>}, {"f16v8absacc", acc<Half, 8, magnitude>}, {"f16v8sqacc", acc<Half, 8, square>},
      {"f32v4acc", acc<Single, 4, itself>}, {"f32v4absacc", acc<Single, 4, magnitude>}, {"f32v4sqacc", acc<Single, 4, square>},
      {"f32mac", mac<1>}, {"f32v2mac", mac<2>}, {"f16v2cmac", cmac<2>}, {"f16v4cmac", cmac<4>}, {"f32v2aop", aop},
      {"f16v4mix", mix}, {"f32v2axpy", axpy}, {"f16v2gina", gina<Half>}, {"f32v2gina", gina<Single>},
      {"f16v4gacc", gacc}, {"f16v4istacc", istacc}, {"f16v4stacc", stacc},

      {"f8v2tof16", quarters::widen<2>}, {"f8v4tof16", quarters::widen<4>}, {"f8v4class", quarters::classify},
      {"f16v2tof8", quarters::narrow<2>}, {"f16v8tof8", quarters::narrow<8>},
  };
  addMatrixUnit<Half, Single, Single, 1>(table, "f16v4siso");
  addMatrixUnit<Half, Single, Half, 1>(table, "f16v4siho");
  addMatrixUnit<Half, Half, Half, 1>(table, "f16v4hiho");
  addMatrixUnit<Half, Half, Half, 2>(table, "f16v4hihov4");
  addMatrixUnit<matrix::Quarter, Half, Half, 2>(table, "f8v8hihov4");
  addMatrixUnit<Single, Single, Single, 1>(table, "f32siso");
  addMatrixUnit<Single, Single, Single, 2>(table, "f32sisov2");
  addVectorInstructions<Half, 2>(table, "f16v2");
  addVectorInstructions<Half, 4>(table, "f16v4");
  addVectorInstructions<Single, 1>(table, "f32");
  addVectorInstructions<Single, 2>(table, "f32v2");
  addFunctions<Half, 2>(table, "f16v2");
  addFunctions<Single, 1>(table, "f32");
  return table;
}

} // namespace isa
