#pragma once

#include "base/json_fields.hpp"
#include "descend/model.hpp"

namespace descend {

void list_fields(SeenTarget& target, auto field) {
  field("weight", target.weight);
  field("centre", target.centre);
  field("spread", target.spread);
}

void list_fields(Seen& seen, auto field) {
  field("rows", seen.rows);
  field("steps", seen.steps);
  field("target_weight", seen.target_weight);
  field("target_centre", seen.target_centre);
  field("target_spread", seen.target_spread);
  field("measured_rows", seen.measured_rows);
  field("features", seen.features);
  field("means", seen.means);
  field("deviations", seen.deviations);
  field("nonzeros", seen.nonzeros);
  field("targets", seen.targets);
}

}  // namespace descend
