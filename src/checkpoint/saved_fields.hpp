#pragma once

// The names that checkpoints, saved learners and a fit's summary give to fields.

#include "base/json_fields.hpp"
#include "descend/train.hpp"
#include "model/seen_fields.hpp"
#include "prepare/units.hpp"
#include "solvers/sgd/huber_start.hpp"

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
  field("finish", choices.finish);
}

void list_fields(Stage& stage, auto field) {
  field("loss", stage.loss);
  field("epsilon", stage.epsilon);
  field("lr", stage.lr);
  field("epochs", stage.epochs);
  field("steps", stage.steps);
  field("finish", stage.finish);
}

void list_fields(HuberStage& stage, auto field) {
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
  field("batch_size", record.batch_size);
}

void list_fields(AlphaTrial& trial, auto field) {
  field("alpha", trial.alpha);
  field("loss", trial.loss);
  field("standard_error", trial.standard_error);
  field("nonzero_weights", trial.nonzero_weights);
  field("score", trial.score);
  field("penalty", trial.penalty);
}

void list_fields(TargetFit& fit, auto field) {
  field("rows", fit.rows);
  field("alpha", fit.alpha);
  field("passes", fit.passes);
  field("stop_reason", fit.stop_reason);
  field("gap", fit.gap);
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
  field("loss_parameter", targets.loss.parameter);
  field("largest_target", targets.loss.largest_target);
  field("class_values", targets.class_values);
  field("class_names", targets.class_names);
  field("text_classes", targets.text_classes);
  field("class_weights", targets.class_weights);
  field("target_offset", targets.offset);
  field("target_spread", targets.spread);
  field("weight_factor", targets.weight_factor);
  field("few_whole_values", targets.few_whole_values);
  field("several_targets", targets.loss.several_targets);
  field("each_target", targets.each);
  field("weighs_each", targets.weighs_each);
}

void list_fields(WildColumn& column, auto field) {
  field("feature", column.feature);
  field("least", column.least);
  field("most", column.most);
  field("farthest", column.farthest);
  field("cells", column.cells);
  field("spoiled_fill", column.spoiled_fill);
  field("fill", column.fill);
}

void list_fields(Units& units, auto field) {
  list_fields(units.targets, field);
  field("seen", units.seen);
  field("centres", units.scaling.centres);
  field("multipliers", units.scaling.multipliers);
  field("whitened", units.scaling.whitened);
  field("whitening", units.scaling.whitening);
  field("wild", units.wild);
  field("dead", units.dead);
}

}  // namespace descend
