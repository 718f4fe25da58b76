#include "Symbolic/Z3Support.h"

namespace kopt {

void setParameters(Z3_context z3, Z3_solver solver,
                   ArrayRef<std::pair<const char *, unsigned>> values) {
  Z3_params parameters = Z3_mk_params(z3);
  Z3_params_inc_ref(z3, parameters);
  for (auto [name, value] : values)
    Z3_params_set_uint(z3, parameters, Z3_mk_string_symbol(z3, name), value);
  Z3_solver_set_params(z3, solver, parameters);
  Z3_params_dec_ref(z3, parameters);
}

unsigned workOf(Z3_context z3, Z3_solver solver) {
  Z3_stats statistics = Z3_solver_get_statistics(z3, solver);
  Z3_stats_inc_ref(z3, statistics);
  unsigned work = 0;
  for (unsigned index = 0; index < Z3_stats_size(z3, statistics); ++index)
    if (StringRef(Z3_stats_get_key(z3, statistics, index)) == "rlimit count")
      work = Z3_stats_get_uint_value(z3, statistics, index);
  Z3_stats_dec_ref(z3, statistics);
  return work;
}

} // namespace kopt
