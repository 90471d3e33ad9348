// What is written here describes old files, so it must not follow later changes to the code.

#include "train/migrations.hpp"

#include <array>
#include <vector>

namespace descend {
namespace {

/// Version 1 had the rows alone, each padded to a multiple of 16 numbers.
void describe_whitening(Json& units) {
  const std::size_t size = units.at("whitened").size();
  const std::size_t stride = (size + 15) / 16 * 16;
  Json values = Json::array();
  for (std::size_t row = 0; row < size; ++row)
    for (std::size_t column = 0; column < size; ++column)
      values.push_back(units.at("whitening").at(row * stride + column));
  units["whitening"] = {{"rows", size}, {"columns", size}, {"values", values}};
}

/// Version 1 had the slots in use as one array.
void name_slots(Json& contents, std::size_t features) {
  const Json& options = contents.at("options");
  const std::vector<double> state = contents.at("state");
  const std::size_t width = contents.at("units").at("outputs").get<std::size_t>() * (features + 1);
  const bool momentum = options.at("momentum") > 0;
  const bool average = options.at("average");
  std::vector<const char*> names{"weights"};
  if (momentum) names.push_back("velocity");
  if (state.size() > (names.size() + average) * width) names.push_back("l1_applied");
  if (average) names.push_back("average");
  Json slots;
  for (std::size_t at = 0; at < state.size(); ++at)
    slots[names[std::min(at / width, names.size() - 1)]].push_back(state[at]);
  contents["state"] = std::move(slots);
}

/// Version 1 had an array for each epoch.
void name_history(Json& position) {
  constexpr std::array names{"epoch",           "step",   "lr", "loss", "objective", "score",
                             "validation_loss", "seconds"};
  for (Json& record : position.at("history")) {
    Json named;
    for (std::size_t at = 0; at < names.size(); ++at) named[names[at]] = record.at(at);
    record = std::move(named);
  }
}

}  // namespace

void migrate_checkpoint(Json& contents) {
  if (contents.at("version") != 1) return;
  describe_whitening(contents.at("units"));
  name_slots(contents, contents.at("data").at("features"));
  Json& position = contents.at("position");
  name_history(position);
  const int high_losses = position.at("strikes");
  position["high_losses"] = high_losses;
}

void migrate_online_learner(Json& contents) {
  if (contents.at("version") != 1) return;
  describe_whitening(contents.at("units"));
  const Json model = Json::parse(contents.at("model").get<std::string>());
  name_slots(contents, model.at("features").size());
}

}  // namespace descend
