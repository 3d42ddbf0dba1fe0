// master_type: func. Has Salt's Python call the function that names the masters, and tries again,
// ever more slowly, until its answer is taken.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "agent/python/python_process.h"
#include "base/backoff.h"

namespace holdfast::python {

class MasterFunction {
 public:
  // on_answer gets a list of names, and returns an error if it cannot use them.
  MasterFunction(io::Loop& loop, Options options,
                 std::function<Result<>(const Value& names)> on_answer);
  MasterFunction(const MasterFunction&) = delete;
  MasterFunction& operator=(const MasterFunction&) = delete;

 private:
  void call();
  void answered(const Value& names);
  void failed(const std::string& reason);

  io::Loop& loop_;
  Options options_;
  std::function<Result<>(const Value& names)> on_answer_;
  std::unique_ptr<PythonProcess> process_;
  std::string problem_;  // As last logged.
  Backoff backoff_;
  Random random_;
  io::Timer next_call_;
};

}  // namespace holdfast::python
