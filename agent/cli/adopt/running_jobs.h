// Jobs that a switch of minion would cut short, the one that runs this command among them.
#pragma once

#include <string>
#include <vector>

namespace holdfast::adopt {

// The jids in Salt's own files, which both minions keep.
[[nodiscard]] std::vector<std::string> running_jobs(const std::string& cachedir);

// Whether this process is part of a job, or would end with either service.
[[nodiscard]] bool inside_a_job(const std::string& cachedir, const std::string& salts_unit);

}  // namespace holdfast::adopt
