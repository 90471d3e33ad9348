#pragma once

#include <string>

#include "data/input/origin.hpp"
#include "data/reading_rules.hpp"
#include "data/text/missing.hpp"

namespace descend {

/// What holds for all the columns of a file.
struct TableTraits {
  Origin origin;
  char separator = ',';
  bool has_header = false;
  MissingValues missing;
  ReadingRules rules;
  bool training = false;
  DecimalMark decimal = DecimalMark::point;  ///< For columns that show none of their own.
  Index line_offset = 0;                     ///< What a reader of several files adds to its lines.
};

/// A column in its file, for the rules and messages of any kind.
struct ColumnContext {
  enum Role { feature, target, other };

  const TableTraits& table;
  const std::string& name;
  Index position;
  Role role;

  /// `column "age"`, or `column 3` where there is no header.
  std::string title() const {
    return "column " + (table.has_header ? shown(name) : std::to_string(position + 1));
  }
  std::string place(Index line) const { return table.origin.at(line) + ", " + title(); }

  /// As an option's argument: for a command line, and as advice its plain name.
  Message argument() const {
    if (!table.has_header || name.size() > 60 || name.starts_with('-') ||
        name.find_first_of(",\"'$`!\\\n") != name.npos)
      return say("[{}|{}]", position + 1, name);
    if (name.find_first_of(" \t()[]{}<>|&;*?#~") == name.npos) return name;
    return say("[\"{0}\"|{0}]", name);
  }

  /// Refuses a cell that is not `what` the column holds.
  [[noreturn]] void refuse_stray(Index line, std::string_view cell, const std::string& what) const {
    refuse_input(place(line),
                 "{} is not {}, which this column holds. Correct it, [list it in --missing|make it "
                 "a missing value]{}.",
                 shown(cell), what,
                 table.training && role == feature
                     ? say(", or pass --categorical={0} or --ignore={0}", argument())
                     : "");
  }
};

}  // namespace descend
