// The daemon's side of the log. Other commands write each line before they go on, which keeps it
// in order with what they print.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace holdfast::log {

// Of lines that wait for standard error, and again for the file.
inline constexpr size_t kMaxQueuedBytes = size_t{1} << 20U;

// From now on neither a line nor configure() blocks: standard error and the file each get a queue
// and a thread, and a file that cannot be opened is reported in the log. A line that finds its
// queue full is dropped. The threads would not survive a fork, so call this after any.
void write_in_background();

// Waits until the queues are empty, or for `limit`. An abort does so by itself.
void flush(std::chrono::milliseconds limit = std::chrono::seconds(1));

// Lines that found a queue full, or that the file did not take.
[[nodiscard]] uint64_t dropped_lines();

}  // namespace holdfast::log
