// The engines that were added by `engines.add`, in a file that outlasts the daemon.
#pragma once

#include <deque>
#include <functional>
#include <string>

#include "base/io/loop.h"
#include "base/io/mailbox.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast::python {

class AddedEngines {
 public:
  static constexpr int kFormatVersion = 1;
  static constexpr size_t kMaxBytes = size_t{1} << 20U;

  // A file that cannot be read is logged and left as it is, and every change is then refused.
  AddedEngines(io::Loop& loop, std::string path);

  // A map of options by name.
  [[nodiscard]] const Value& all() const { return engines_; }
  // Nil options remove the engine. all() changes once the file is synced, just before `done`.
  void put(std::string name, Value options, std::function<void(Result<>)> done);

 private:
  struct Change {
    std::string name;
    Value options;
    std::function<void(Result<>)> done;
  };

  [[nodiscard]] Result<> load();
  void write_next();

  std::string path_;
  Value engines_ = Value::map();
  Result<> usable_;
  std::deque<Change> changes_;  // The first is being written.
  io::Mailbox mailbox_;
};

}  // namespace holdfast::python
