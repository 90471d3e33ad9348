#include "model/seen_json.hpp"

#include "base/json_fields.hpp"
#include "math/moments.hpp"
#include "model/seen_fields.hpp"

namespace descend {
namespace {

Moments as_indicator(const Seen& seen, std::size_t at) {
  return Moments::of_indicator(static_cast<double>(seen.measured_rows),
                               static_cast<double>(seen.nonzeros.at(at)));
}

}  // namespace

Json seen_to_json(const Seen& seen, bool brief) {
  Json json = json_of(seen);
  Json& means = json["means"];
  Json& deviations = json["deviations"];
  for (std::size_t at = 0; brief && at < seen.features.size(); ++at)
    if (const Moments implied = as_indicator(seen, at);
        seen.means[at] == implied.mean && seen.deviations[at] == implied.deviation())
      means[at] = deviations[at] = nullptr;
  return json;
}

Seen seen_from_json(const Json& json) {
  Seen seen;
  list_fields(seen, [&]<class Field>(const char* key, Field& field) {
    if constexpr (!std::is_same_v<Field, std::vector<double>>)
      if (json.contains(key)) read_json(json[key], field);
  });
  for (const Json& mean : json.at("means"))
    seen.means.push_back(mean.is_null() ? as_indicator(seen, seen.means.size()).mean
                                        : mean.get<double>());
  for (const Json& deviation : json.at("deviations"))
    seen.deviations.push_back(deviation.is_null()
                                  ? as_indicator(seen, seen.deviations.size()).deviation()
                                  : deviation.get<double>());
  return seen;
}

}  // namespace descend
