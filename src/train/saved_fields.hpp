#pragma once

// The names that checkpoints, saved learners and a fit's summary give to fields.

#include <string>

#include "base/json_fields.hpp"
#include "descend/train.hpp"
#include "model/seen_fields.hpp"
#include "prepare/units.hpp"
#include "train/opening.hpp"
#include "train/position.hpp"

namespace descend {

void list_fields(Choices& choices, auto field) {
  field("penalty", choices.penalty);
  field("alpha", choices.alpha);
  field("epsilon", choices.epsilon);
  field("batch_size", choices.batch_size);
  field("lr", choices.lr);
  field("planned_steps", choices.planned_steps);
  field("precision", choices.precision);
  field("whitened", choices.whitened);
  field("block_rows", choices.block_rows);
  field("buffer_blocks", choices.buffer_blocks);
  field("may_fall_short", choices.may_fall_short);
}

void list_fields(Stage& stage, auto field) {
  field("loss", stage.loss);
  field("epsilon", stage.epsilon);
  field("lr", stage.lr);
  field("epochs", stage.epochs);
  field("steps", stage.steps);
}

void list_fields(OpeningStage& stage, auto field) {
  field("epsilon", stage.epsilon);
  field("lr", stage.lr);
  field("steps", stage.steps);
}

void list_fields(EpochRecord& record, auto field) {
  field("epoch", record.epoch);
  field("step", record.step);
  field("lr", record.lr);
  field("loss", record.loss);
  field("objective", record.objective);
  field("score", record.score);
  field("validation_loss", record.validation_loss);
  field("seconds", record.seconds);
  field("stage", record.stage);
}

void list_fields(Position& position, auto field) {
  field("stage", position.stage);
  field("step", position.step);
  field("l1_total", position.l1_total);
  field("rate_factor", position.rate_factor);
  field("best_objective", position.best_objective);
  field("stalls", position.stalls);
  field("high_losses", position.high_losses);
  field("converged", position.converged);
  field("history", position.history);
}

void list_fields(Matrix& matrix, auto field) {
  field("rows", matrix.rows);
  field("columns", matrix.columns);
  field("values", matrix.values);
}

void list_fields(TargetCoding& targets, auto field) {
  field("loss", targets.loss.kind);
  field("epsilon", targets.loss.epsilon);
  field("outputs", targets.loss.outputs);
  field("class_values", targets.class_values);
  field("class_names", targets.class_names);
  field("text_classes", targets.text_classes);
  field("class_weights", targets.class_weights);
  field("target_offset", targets.offset);
  field("target_spread", targets.spread);
  field("weight_factor", targets.weight_factor);
  field("few_whole_values", targets.few_whole_values);
}

void list_fields(Units& units, auto field) {
  list_fields(units.targets, field);
  field("seen", units.seen);
  field("centres", units.scaling.centres);
  field("multipliers", units.scaling.multipliers);
  field("whitened", units.scaling.whitened);
  field("whitening", units.scaling.whitening);
}

/// An object with an array for each slot that the job's rule uses.
Json state_to_json(const State& state, const Job& job);

/// Throws InputError, naming `origin`, if a slot is missing or of another size.
State state_from_json(const Json& slots, const Job& job, const std::string& origin);

}  // namespace descend
